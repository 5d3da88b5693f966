"""Which weights a model was fitted with, and where they are on this machine."""

from __future__ import annotations

import hashlib
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path
from typing import Any, Literal

from kcc.cache import Cache
from kcc.errors import InputError

# Model files hold no paths, so the folders that were used are remembered here.
_folders = Cache("backbones", 1 << 20)


@dataclass(frozen=True)
class Backbone:
    id: str
    """A hub id, a folder's name or a module's class name."""
    revision: str
    """The hub's commit, or a digest of the weights."""
    digest: str
    """Of the weights, so that a copy in a folder can stand in for the hub."""
    family: str
    """The `model_type` of its configuration."""
    kind: Literal["hub", "folder", "module"]
    origin: Any = field(default=None, repr=False, compare=False)
    """The folder or the module itself. Never stored."""

    def folder(self) -> Path:
        """Where the configuration and the weights are, downloading them if need be."""
        if self.origin is not None and Path(self.origin).is_dir():
            return Path(self.origin)
        if self.kind == "hub":
            return download(self.id, self.revision)
        remembered = _folders.get(self.revision)
        for place in (os.fsdecode(remembered.read_bytes()) if remembered else self.id, self.id):
            if Path(place).is_dir() and resolve(place).revision == self.revision:
                return Path(place)
        raise InputError(
            f"the model was fitted with your own backbone {self.id!r}: "
            "give it again with --backbone, or backbone= in Python"
        )

    def found_at(self, given: Any) -> Backbone:
        """This backbone, from a folder or a module that must hold the same weights."""
        found = resolve(given)
        if found.digest != self.digest:
            raise InputError(f"{found.id} has other weights than {self.id}, the model's backbone")
        return replace(self, origin=found.origin)


def resolve(given: Any) -> Backbone:
    """Identify a hub id (with an optional @revision), a folder or a torch module."""
    if not isinstance(given, str | os.PathLike):
        if not hasattr(given, "state_dict"):
            raise InputError("backbone must be a hub id, a folder or a torch module")
        from kcc.engines.torch_backbone import module_digest

        digest = module_digest(given)
        return Backbone(type(given).__name__, digest, digest, "module", "module", given)
    path = Path(given).expanduser()
    if path.is_dir():
        folder = path.resolve()
        digest = _digest(folder)
        _folders.put(digest, os.fsencode(folder))
        return Backbone(folder.name, digest, digest, _family(folder), "folder", folder)
    if not isinstance(given, str) or given.startswith((".", "/", "~")) or given.count("/") > 1:
        raise InputError(f"{given}: no such backbone folder")
    name, _, revision = given.partition("@")
    folder = download(name, revision or None)
    return Backbone(name, folder.name, _digest(folder), _family(folder), "hub", folder)


@contextmanager
def quiet_hub() -> Iterator[None]:
    """Keep details of this machine out of hub requests, and the user's settings as they were."""
    from huggingface_hub import constants

    before, constants.HF_HUB_DISABLE_TELEMETRY = constants.HF_HUB_DISABLE_TELEMETRY, True
    try:
        yield
    finally:
        constants.HF_HUB_DISABLE_TELEMETRY = before


def download(name: str, revision: str | None = None) -> Path:
    """The folder of a hub model. The network is used only if it is not on this machine yet."""
    from huggingface_hub import errors, snapshot_download

    options: dict[str, Any] = {
        "revision": revision,
        "allow_patterns": ["*.json", "*.txt", "*.model", "model*.safetensors"],
    }
    with suppress(OSError, ValueError):
        folder = Path(snapshot_download(name, local_files_only=True, **options))
        if (folder / "config.json").exists() and any(folder.glob("*.safetensors")):
            return folder
    try:
        with quiet_hub():
            return Path(snapshot_download(name, **options))
    except (errors.HfHubHTTPError, errors.HFValidationError) as error:
        raise InputError(f"{name}: no such folder, and the hub does not serve it") from error
    except Exception as error:  # the hub's HTTP client has its own family of errors
        if isinstance(error, OSError) and error.errno:
            raise
        raise InputError(
            f"cannot download {name}: the hub cannot be reached or does not serve it. "
            "Connect once, or give a folder that holds it as the backbone"
        ) from error


def _family(folder: Path) -> str:
    try:
        return json.loads((folder / "config.json").read_bytes())["model_type"]
    except (FileNotFoundError, ValueError, KeyError):
        raise InputError(f"{folder}: a backbone needs a config.json with a model_type") from None


def _digest(folder: Path) -> str:
    weights = sorted(folder.glob("model*.safetensors"))
    if not weights:
        raise InputError(f"{folder}: a backbone needs its weights as model.safetensors")
    digests = (_file_digest(path, path.stat().st_ctime_ns) for path in weights)
    return hashlib.sha256(b"".join(digests)).hexdigest()


@lru_cache(maxsize=64)
def _file_digest(path: Path, changed: int) -> bytes:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()
