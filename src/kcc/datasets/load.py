"""The one way in, for every form of labelled photos."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

from kcc.datasets.dataset import (
    Dataset,
    Split,
    bare_names,
    choose_split,
    clean_labels,
    relative_name,
)
from kcc.datasets.folders import load_folder
from kcc.datasets.listed import load_table
from kcc.datasets.objects import load_hugging_face, load_torch
from kcc.errors import InputError
from kcc.photos import as_sources
from kcc.photos.find import may_be_photo, require_path
from kcc.photos.rows import is_a, is_hugging_face


def load_dataset(data: Any, labels: Any = None, *, split: Split = "train") -> Dataset:
    """Labelled photos from a folder, a table, a dataset object, or photos and `labels`.

    `split` matters where `data` is itself divided into training and test photos. One string as
    `labels` is the label of every photo.
    """
    if split not in ("train", "test"):
        raise InputError(f"split must be 'train' or 'test', not {split!r}")
    if isinstance(data, Dataset) and labels is None:
        return data
    dataset = _unlabelled(data, split) if labels is None else _labelled(data, labels)
    if not dataset.photos:
        raise InputError("there are no photos")
    return replace(dataset, notes=[*dataset.notes, *_near_twins(dataset)])


def _labelled(data: Any, labels: Any) -> Dataset:
    is_path = isinstance(data, str | os.PathLike)
    if is_path:
        require_path(data)
    photos = as_sources(data)
    cleaned = clean_labels([labels] * len(photos) if isinstance(labels, str) else labels)
    if len(cleaned) != len(photos):
        raise InputError(
            f"the numbers of photos ({len(photos)}) and labels ({len(cleaned)}) differ"
        )
    if is_path and Path(data).is_dir():
        names = [relative_name(photo, Path(data)) for photo in photos if isinstance(photo, Path)]
        return Dataset(photos, cleaned, names)
    return Dataset(photos, cleaned, bare_names(photos))


def _unlabelled(data: Any, split: Split) -> Dataset:
    if isinstance(data, str | os.PathLike):
        require_path(data)
        if (path := Path(data)).is_dir():
            return load_folder(path, split)
        if may_be_photo(path):
            raise InputError(f"{path} is one photo: give a folder of class folders, or a table")
        if path.suffix.lower() in (".zip", ".tar", ".tgz", ".gz", ".7z", ".rar"):
            raise InputError(f"{path} is an archive: unpack it and give the folder")
        return load_table(path, split)
    if is_a(data, "datasets", "DatasetDict", "IterableDatasetDict"):
        name = choose_split(map(str, data), split, "the dataset")[0]
        return replace(load_hugging_face(data[name]), notes=[f"using the dataset's {name} split"])
    if is_hugging_face(data):
        return load_hugging_face(data)
    if is_a(data, "torch", "Dataset"):
        return load_torch(data)
    if is_a(data, "torch", "DataLoader"):
        return load_torch(data.dataset)
    raise InputError("the photos have no labels: pass labels too, a folder of classes, or a table")


def _near_twins(dataset: Dataset) -> list[str]:
    """A note for each set of labels that look like one label typed in several ways."""
    spellings: dict[str, list[str]] = {}
    for label in dict.fromkeys(dataset.labels):
        if isinstance(label, str):
            key = "".join(label.casefold().replace("_", " ").split())
            spellings.setdefault(key, []).append(repr(label))
    return [
        f"{' and '.join(twins)} are separate classes: spell them alike if they are one"
        for twins in spellings.values()
        if len(twins) > 1
    ]
