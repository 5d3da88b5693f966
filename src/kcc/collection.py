"""The training photos as a model keeps them: keypoints, a thumbnail and a few facts for each."""

from __future__ import annotations

import hashlib
import io
from collections import defaultdict
from collections.abc import Buffer, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from kcc.describer import Describer, Job, Seen
from kcc.engines.token_cache import pixel_digest
from kcc.errors import InputError, PhotoError
from kcc.explanation import Prototype
from kcc.method.arrays import Array, to_numpy
from kcc.method.keypoints import Features

THUMBNAIL_SIDE = 320
ID_RANGE = 10**9


class Record(NamedTuple):
    label: Any
    digest: str
    """Of the pixels that the backbone saw. It orders the photos, so their order cannot matter."""
    source: str
    width: int
    height: int


class Entry(NamedTuple):
    record: Record
    thumbnail: Buffer
    features: Features
    """Packed, for a batch of one."""


@dataclass(frozen=True, eq=False)
class Collection:
    """Sorted by label and digest, with no photo twice under one label."""

    records: Sequence[Record]
    thumbnails: Sequence[Buffer]
    features: Features

    @classmethod
    def of(cls, entries: Iterable[Entry]) -> tuple[Collection, list[str]]:
        """The collection, and a note on each photo that came more than once."""
        kept: dict[tuple[Any, str], Entry] = {}
        labelled, notes = defaultdict(list), []
        for entry in sorted(entries, key=lambda entry: entry.record):
            label, digest, source, *_ = entry.record
            if twin := kept.get((label, digest)):
                notes.append(f"{source} is the same photo as {twin.record.source}; kept once")
            else:
                kept[label, digest] = entry
                labelled[digest].append(f"{source} ({label})")
        notes += [
            f"one photo has several labels: {' and '.join(sources)}"
            for sources in labelled.values()
            if len(sources) > 1
        ]
        if len(labels := {label for label, _ in kept}) < 2:
            have = f"only {labels.pop()!r} has any" if labels else "there are none"
            raise InputError(f"a model needs readable photos of at least two classes, but {have}")
        records, thumbnails, features = zip(*kept.values(), strict=True)
        return cls(records, thumbnails, Features.join(features)), notes

    def __len__(self) -> int:
        return len(self.records)

    def entries(self) -> Iterator[Entry]:
        for index, record in enumerate(self.records):
            yield Entry(record, self.thumbnails[index], self.features.take(slice(index, index + 1)))

    @cached_property
    def labels(self) -> tuple[Any, ...]:
        return tuple(dict.fromkeys(record.label for record in self.records))

    @cached_property
    def classes(self) -> Array:
        """(P,) each photo's place in `labels`."""
        numbers = {label: number for number, label in enumerate(self.labels)}
        return np.array([numbers[record.label] for record in self.records])

    @cached_property
    def ids(self) -> list[int]:
        """Ids come from a photo's pixels and label, so they stay as other photos come and go."""
        ids: dict[int, None] = {}
        for record in self.records:
            digest = hashlib.sha256(f"{record.digest}{record.label}".encode()).digest()
            number = int.from_bytes(digest[:8]) % ID_RANGE
            while number in ids:
                number += 1
            ids[number] = None
        return list(ids)

    def index(self, prototype: int) -> int:
        if prototype not in self._indices:
            raise InputError(f"the model has no prototype {prototype}")
        return self._indices[prototype]

    def prototype(self, index: int) -> Prototype:
        label, _, source, width, height = self.records[index]
        thumbnail = bytes(self.thumbnails[index])
        return Prototype(self.ids[index], label, source, width, height, thumbnail)

    @cached_property
    def _indices(self) -> dict[int, int]:
        return {prototype: index for index, prototype in enumerate(self.ids)}


def read_entries(describer: Describer, jobs: Iterable[Job]) -> Iterator[Entry | PhotoError]:
    """An entry for each job, in order, with the job's name as its source and no label yet."""

    def finish(seen: Seen) -> list[Entry]:
        features = Features._make(map(to_numpy, describer.features(seen))).packed()
        return [
            Entry(
                Record(None, pixel_digest(photo.pixels), job.name, photo.width, photo.height),
                make_thumbnail(photo.image),
                features.take(slice(row, row + 1)),
            )
            for row, (job, photo) in enumerate(zip(seen.jobs, seen.photos, strict=True))
            if photo.image
        ]

    return describer.map(jobs, finish)


def make_thumbnail(image: Image.Image) -> bytes:
    scale = min(THUMBNAIL_SIDE / max(image.size), 1)
    size = max(round(image.width * scale), 1), max(round(image.height * scale), 1)
    content = io.BytesIO()
    image.resize(size, Image.Resampling.HAMMING).save(content, "JPEG", quality=75)
    return content.getvalue()
