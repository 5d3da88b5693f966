"""A model as one safetensors file: arrays, and JSON in the header. Nothing in it can run."""

import json
import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, replace
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save_file

from kcc.collection import Collection, Record
from kcc.describer import Describer
from kcc.engines.backbone import Backbone
from kcc.errors import InputError, KccError
from kcc.files import PathLike, atomic
from kcc.method.arrays import Array
from kcc.method.bank import Bank
from kcc.method.doubt import Calibration
from kcc.method.keypoints import Features
from kcc.method.measure import Measure
from kcc.method.parts import PartClassifier
from kcc.model import Model
from kcc.naming.names import Names
from kcc.settings import Runtime, Settings

FORMAT = 1
VALUES_AT_ONCE = 1 << 20


def write_model(model: Model, path: PathLike) -> None:
    collection, bank, names = model.collection, model.bank, model.names
    backbone = asdict(replace(model.describer.backbone, origin=None))
    del backbone["origin"]
    header = {
        "format": FORMAT,
        "settings": asdict(model.settings),
        "backbone": backbone,
        "calibration": model.calibration._asdict(),
        "parts": names.parts,
        "parts_as_segments": names.as_segments,
        "corrections": [[*key, name] for key, name in sorted(names.corrections.items())],
    }
    thumbnails = [np.frombuffer(thumbnail, np.uint8) for thumbnail in collection.thumbnails]
    arrays = {
        "records": np.frombuffer(json.dumps(collection.records).encode(), np.uint8),
        "thumbnails": np.concatenate(thumbnails),
        "thumbnail_ends": np.cumsum([len(thumbnail) for thumbnail in thumbnails]),
        "members": bank.members,
    }
    groups: dict[str, Any] = {
        "features": collection.features,
        "photo_measure": bank.photo_measure,
        "part_measure": bank.part_measure,
        "part_classifier": names.classifier,
    }
    for prefix, group in groups.items():
        for name, array in group._asdict().items() if group else ():
            arrays[f"{prefix}.{name}"] = np.asarray(array, order="C")
    with atomic(path) as scratch:
        try:
            save_file(arrays, scratch, {"kcc": json.dumps(header)})
        except SafetensorError as error:
            raise KccError(f"cannot write {path}: {error}") from error


def read_model(path: PathLike, runtime: Runtime, backbone: Any, segmenter: Any) -> Model:
    Path(path).open("rb").close()  # for the system's own words on a missing or locked file
    try:
        with safe_open(path, "np") as file:
            header = json.loads((file.metadata() or {})["kcc"])
            if header["format"] > FORMAT:
                raise InputError(f"{path} was written by a newer kcc: upgrade to open it")
            arrays = {name: _array(file, name) for name in file.keys()}  # noqa: SIM118
        model = _assemble(header, arrays, runtime)
    except InputError:
        raise
    except (SafetensorError, LookupError, TypeError, ValueError) as error:
        raise InputError(f"{path} is not a kcc model, or it is damaged") from error

    describer = model.describer
    if backbone is not None:
        describer = replace(describer, backbone=describer.backbone.found_at(backbone))
    if model.names.as_segments:
        from kcc.naming.segmenting import stored_segmenter

        describer = replace(describer, segmenter=stored_segmenter(model.names, segmenter))
    return replace(model, describer=describer)


@contextmanager
def editing(path: PathLike) -> Iterator[None]:
    """Hold this from loading a model to saving it again, so that no other edit is lost."""
    from filelock import FileLock

    Path(path).open("rb").close()
    target = Path(path).resolve()
    with FileLock(target.with_name(f".{target.name}.lock")):
        yield


def _array(file: Any, name: str) -> Array:
    """A large one goes piece by piece into NumPy's own memory, which is three times as fast."""
    stored = file.get_slice(name)
    shape = stored.get_shape()
    if math.prod(shape) <= VALUES_AT_ONCE:
        return file.get_tensor(name)
    array, rows = np.empty(shape, stored[:1].dtype), -(-VALUES_AT_ONCE // math.prod(shape[1:]))
    for start in range(0, len(array), rows):
        piece = slice(start, min(start + rows, len(array)))
        array[piece] = stored[piece]
    return array


def _assemble(header: dict[str, Any], arrays: dict[str, Array], runtime: Runtime) -> Model:
    def group(prefix: str, kind: Any) -> Any:
        found = {n.partition(".")[2]: a for n, a in arrays.items() if n.startswith(f"{prefix}.")}
        return kind(**found) if found else None

    records = [Record(*record) for record in json.loads(arrays["records"].tobytes())]
    blob = arrays["thumbnails"]
    thumbnails = [blob[a:b] for a, b in pairwise([0, *arrays["thumbnail_ends"].tolist()])]
    features = group("features", Features)
    if {len(array) for array in (*features, thumbnails)} != {len(records)}:
        raise ValueError("the arrays do not match the photos")
    collection = Collection(records, thumbnails, features)
    measures = group("photo_measure", Measure), group("part_measure", Measure)
    return Model(
        Describer(Settings(**header["settings"]), Backbone(**header["backbone"]), runtime),
        collection,
        Bank(features, collection.classes, arrays["members"], *measures),
        Calibration(**header["calibration"]),
        Names(
            tuple(header["parts"]),
            group("part_classifier", PartClassifier),
            header["parts_as_segments"],
            {(digest, number): name for digest, number, name in header["corrections"]},
        ),
    )
