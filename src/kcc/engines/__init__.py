"""Engines turn pixels into tokens, and do nothing else."""

import os
import shutil
import sys
import threading
from functools import lru_cache
from weakref import WeakSet

from kcc.engines.backbone import Backbone
from kcc.engines.base import Engine
from kcc.errors import InputError
from kcc.extras import has_extra, require_extra
from kcc.settings import Runtime

DINOV2 = ("dinov2", "dinov2_with_registers")

_building = threading.Lock()
_opened: WeakSet[Engine] = WeakSet()
_inherited: list[Engine] = []


def open_engine(backbone: Backbone, size: int, merge: bool, runtime: Runtime) -> Engine:
    """The engine for photos of `size` px a side. With `merge`, it may merge background tokens."""
    with _building:
        _opened.add(engine := _open(backbone, size, merge, runtime.engine, runtime.device))
        return engine


@lru_cache(maxsize=3)
def _open(backbone: Backbone, size: int, merge: bool, engine: str, device: str) -> Engine:
    suits_openvino = backbone.family in DINOV2 and device in ("auto", "cpu")
    if engine == "openvino" and not suits_openvino:
        raise InputError("the openvino engine runs only DINOv2 backbones, and only on the CPU")
    if engine == "auto" and suits_openvino and not (device == "auto" and _has_cuda()):
        engine = "openvino"
    if engine == "openvino":
        from kcc.engines.openvino_engine import OpenVinoEngine

        return OpenVinoEngine(backbone, size, merge)
    require_extra("torch", f"running {backbone.id} with torch (device {device})")
    from kcc.engines.torch_engine import TorchEngine

    return TorchEngine(backbone, size, device)


def _has_cuda() -> bool:
    # Importing torch takes seconds, so look for the driver first.
    if not (shutil.which("nvidia-smi") and has_extra("torch")):
        return False
    import torch

    return torch.cuda.is_available()


def _after_fork() -> None:
    """An engine's threads do not survive a fork, and freeing it would wait for them for ever."""
    _inherited.extend(_opened)
    _open.cache_clear()


if sys.platform != "win32":
    os.register_at_fork(after_in_child=_after_fork)
