"""Labelled photos after the backbone, which every method then reads instead of the photos."""

import io
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from PIL import Image

from kcc.cache import Cache
from kcc.collection import Record, make_thumbnail
from kcc.datasets import Dataset, load_dataset
from kcc.datasets.dataset import some
from kcc.describer import Describer, Job, Seen
from kcc.engines.backbone import resolve
from kcc.engines.token_cache import pixel_digest
from kcc.errors import InputError, PhotoError
from kcc.method.arrays import Array, floats, to_numpy, unit
from kcc.method.tokens import Tokens
from kcc.photos import Source, read_photo
from kcc.progress import Progress, silent
from kcc.settings import DEFAULT_BACKBONE, Runtime, Settings
from kcc.training import Report

BATCH = 32


def scratch_array(shape: tuple[int, ...], dtype: type) -> Array:
    """Zeros on the disk, in a file with no name: it goes with the array, or with the process."""
    folder = Cache("scratch", 0).folder  # not /tmp, which many systems keep in memory
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    with tempfile.TemporaryFile(dir=folder) as file:
        # Written out, so that a full disk is an error here and not a crash at a later store.
        row = np.zeros(shape[1:], dtype).tobytes()
        file.writelines(row for _ in range(shape[0]))
        file.flush()
        return np.memmap(file, dtype, "r+", shape=shape)


@dataclass(frozen=True, eq=False)
class Store:
    """One row for each photo that was given. Only the rows of readable photos are filled."""

    describer: Describer
    sources: dict[int, Source]
    records: dict[int, Record]
    thumbnails: dict[int, bytes]
    tokens: Tokens
    """Class and patch tokens are unit vectors; patch tokens are half precision, on the disk."""
    masks: Array | None
    seconds: float
    """To read the photos and run the backbone."""
    memo: dict[str, Any] = field(default_factory=dict)
    """For what a method works out from the tokens and can use again."""


@dataclass(frozen=True, eq=False)
class Tokenised:
    store: Store
    rows: Array
    report: Report

    def __len__(self) -> int:
        return len(self.rows)

    def take(self, photos: Array | slice) -> Self:
        return replace(self, rows=self.rows[photos])

    @cached_property
    def records(self) -> list[Record]:
        return [self.store.records[row] for row in self.rows]

    @cached_property
    def labels(self) -> list[Any]:
        return [record.label for record in self.records]

    @cached_property
    def names(self) -> list[str]:
        return [record.source for record in self.records]

    @cached_property
    def class_labels(self) -> list[Any]:
        return sorted(set(self.labels))

    @cached_property
    def classes(self) -> Array:
        """(P,) each photo's place in `class_labels`."""
        numbers = {label: number for number, label in enumerate(self.class_labels)}
        return np.array([numbers[label] for label in self.labels])

    @property
    def whole(self) -> Array:
        """(P, D) unit class tokens."""
        return self.store.tokens.whole[self.rows]

    def tokens(self) -> Tokens:
        """All of them in memory: for a few photos, as from `take` or `batches`."""
        return Tokens(*(floats(np.asarray(array[self.rows])) for array in self.store.tokens))

    def shuffled(self, seed: int) -> Array:
        """(P,) the photos class by class, in a random order within each."""
        return np.lexsort((np.random.default_rng(seed).random(len(self)), self.classes))

    def batches(self) -> Iterator[Self]:
        return (self.take(slice(start, start + BATCH)) for start in range(0, len(self), BATCH))

    def image(self, index: int) -> Image.Image:
        """The upright photo, read again."""
        source = self.store.sources[self.rows[index]]
        return read_photo(source, self.store.describer.settings.size, self.names[index]).image

    def thumbnail(self, index: int) -> Image.Image:
        return Image.open(io.BytesIO(self.store.thumbnails[self.rows[index]])).convert("RGB")


def read_splits(
    train: Any,
    test: Any,
    *,
    backbone: Any = DEFAULT_BACKBONE,
    settings: Settings | None = None,
    runtime: Runtime | None = None,
    progress: Progress = silent,
) -> tuple[Tokenised, Tokenised]:
    """The training and the test photos of whatever `load_dataset` takes.

    Of `settings`, only the quality and the foreground count. Training photos come sorted by class
    and pixels, each once, so that their order cannot matter; test photos keep their order.
    """
    known, new = load_dataset(train), load_dataset(test, split="test")
    own = {str(label): label for label in known.labels}
    if len(own) < 2:
        raise InputError(f"a comparison needs at least two classes, not only {known.labels[0]!r}")
    if own.keys().isdisjoint(map(str, new.labels)):
        raise InputError(
            f"the test photos' classes ({new.labels[0]}, ...) "
            f"are not the training photos' ({known.labels[0]}, ...)"
        )
    new = replace(new, labels=[own.get(str(label), label) for label in new.labels])
    # The published method never merges background tokens, so its settings give the whole grid.
    unmerged = replace(settings or Settings.of(), method="paper")
    describer = Describer(unmerged, resolve(backbone), runtime or Runtime())

    training = _read(describer, known, progress, "Reading training photos")
    ordered = sorted(enumerate(training.records), key=lambda pair: pair[1], reverse=True)
    first = {record[:2]: index for index, record in ordered}
    training = training.take(np.array([*reversed(first.values())]))
    if len(training.class_labels) < 2:
        raise InputError(f"only {training.labels[0]!r} has training photos that can be read")
    testing = _read(describer, new, progress, "Reading test photos")
    notes = (*testing.report.notes, *_overlap(training, testing))
    return training, replace(testing, report=replace(testing.report, notes=notes))


def _overlap(train: Tokenised, test: Tokenised) -> Iterator[str]:
    if unknown := sorted(map(str, set(test.labels) - set(train.labels))):
        yield f"no training photo is of {some(unknown)}: their test photos count as wrong"
    digests = {record.digest for record in train.records}
    if seen := [record.source for record in test.records if record.digest in digests]:
        yield (
            f"{len(seen)} of the test photos are also training photos, which flatters every "
            f"method; the first is {seen[0]}"
        )


def _read(describer: Describer, dataset: Dataset, progress: Progress, what: str) -> Tokenised:
    def finish(seen: Seen) -> list[Any]:
        whole, patches, attention = seen.tokens
        columns = map(to_numpy, (unit(whole), unit(patches), floats(attention)))
        masks = [None] * len(seen.jobs) if seen.mask is None else to_numpy(seen.mask)
        return [
            (
                Record(None, pixel_digest(photo.pixels), job.name, photo.width, photo.height),
                make_thumbnail(photo.image),
                Tokens(*tokens),
                mask,
            )
            for job, photo, mask, *tokens in zip(
                seen.jobs, seen.photos, masks, *columns, strict=True
            )
            if photo.image
        ]

    describer.engine().warm_up()  # before the clock starts
    total, start = len(dataset.labels), time.perf_counter()
    results = describer.map(map(Job, dataset.photos, dataset.names, strict=True), finish)
    records, thumbnails, left_out, stored, masks = {}, {}, [], None, []
    for row, result in enumerate(progress(results, total, what)):
        if isinstance(result, PhotoError):
            left_out.append(result)
            continue
        record, thumbnails[row], tokens, mask = result
        records[row] = record._replace(label=dataset.labels[row])
        stored = stored or Tokens(
            np.zeros((total, *tokens.whole.shape), np.float32),
            scratch_array((total, *tokens.patches.shape), np.float16),
            np.zeros((total, *tokens.attention.shape), np.float32),
        )
        for array, value in zip(stored, tokens, strict=True):
            array[row] = value
        masks += [] if mask is None else [mask]
    if stored is None:
        raise InputError(f"no photo could be read ({left_out[0]})")

    rows, foreground = np.array([*records]), None
    if masks:
        foreground = np.zeros(stored.attention.shape, bool)
        foreground[rows] = masks
    sources = {row: dataset.photos[row] for row in records}
    seconds = time.perf_counter() - start
    store = Store(describer, sources, records, thumbnails, stored, foreground, seconds)
    return Tokenised(store, rows, Report(tuple(left_out), tuple(dataset.notes)))
