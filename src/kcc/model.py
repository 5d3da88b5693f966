"""A fitted model: what the estimator, the command and the server all call."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence, Sized
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from kcc.collection import Collection, Entry, read_entries
from kcc.cores import single_threaded_blas
from kcc.datasets import load_dataset
from kcc.datasets.dataset import clean_text
from kcc.describer import Describer, Job, Seen
from kcc.engines.backbone import resolve
from kcc.engines.base import Engine
from kcc.engines.token_cache import CAPACITY, pixel_digest
from kcc.errors import InputError, PhotoError
from kcc.explaining import Subject, explanations, keypoints
from kcc.explanation import Explanation, Keypoint, Prototype
from kcc.files import PathLike
from kcc.masks import with_masks
from kcc.method.arrays import ABSENT, Array, to_numpy
from kcc.method.bank import Bank, bank_fitter
from kcc.method.decide import Decision, count, decide
from kcc.method.doubt import Calibration, calibrate
from kcc.method.keypoints import Features
from kcc.method.leave_out import leave_out
from kcc.naming.names import Names
from kcc.photos import Source, as_sources
from kcc.progress import Progress, silent
from kcc.settings import DEFAULT_BACKBONE, Runtime, Settings
from kcc.training import Reader, Report, read_dataset

CALIBRATION_PHOTOS = 2000  # plenty for two weights and one quantile


@dataclass(frozen=True, eq=False)
class Model:
    """Never changes: `add`, `remove` and `with_names` give a new one. Threads may share it."""

    describer: Describer
    collection: Collection
    bank: Bank
    calibration: Calibration
    names: Names = field(default_factory=Names)
    report: Report = field(default_factory=Report)
    """On the photos of the `fit` or `add` that made this model. Not stored."""
    _deciders: dict[str, partial[Decision]] = field(default_factory=dict, init=False, repr=False)

    @classmethod
    def fit(
        cls,
        data: Any,
        labels: Any = None,
        *,
        settings: Settings | None = None,
        backbone: Any = DEFAULT_BACKBONE,
        runtime: Runtime | None = None,
        masks: Any = None,
        segmenter: Any = None,
        progress: Progress = silent,
        reader: Reader = read_entries,
    ) -> Model:
        """Fit on whatever `load_dataset` takes. `report` names the photos that were left out."""
        dataset = load_dataset(data, labels)
        if len(set(dataset.labels)) < 2:
            raise InputError(f"a model needs at least two classes, not only {dataset.labels[0]!r}")
        describer = Describer(settings or Settings.of(), resolve(backbone), runtime or Runtime())
        names = Names()
        if segmenter is not None:
            from kcc.naming.segmenting import by_parts

            describer, names = by_parts(describer, segmenter)
        entries, report = read_dataset(
            _for_many(describer, dataset.photos), dataset, masks, progress, reader
        )
        return cls.of(describer, entries, names, report)

    @classmethod
    def of(cls, describer: Describer, entries: list[Entry], names: Names, report: Report) -> Model:
        """The closed-form part of fitting. It empties `entries`, to free their memory early."""
        try:
            collection, notes = Collection.of(entries)
        except InputError as error:
            cause = f" ({report.left_out[0]})" if report.left_out else ""
            raise InputError(f"{error}{cause}") from None
        entries.clear()
        classes, rules = collection.classes, describer.settings.rules
        with single_threaded_blas():  # so that the number of cores cannot change the rounding
            fit = bank_fitter(collection.features, classes, rules)
            bank = fit(np.ones(len(collection), bool))
            calibration = calibrate(leave_out(fit, classes, rules, CALIBRATION_PHOTOS), classes)
        report = replace(report, notes=(*report.notes, *notes))
        return cls(describer, collection, bank, calibration, names.within(collection), report)

    @classmethod
    def load(
        cls,
        path: PathLike,
        *,
        runtime: Runtime | None = None,
        backbone: Any = None,
        segmenter: Any = None,
    ) -> Model:
        """`backbone` and `segmenter` hand back a folder, module or function of your own."""
        from kcc.model_file import read_model

        return read_model(path, runtime or Runtime(), backbone, segmenter)

    def save(self, path: PathLike) -> None:
        from kcc.model_file import write_model

        write_model(self, path)

    @property
    def settings(self) -> Settings:
        return self.describer.settings

    @property
    def labels(self) -> tuple[Any, ...]:
        """The classes, sorted."""
        return self.collection.labels

    def label_like(self, label: Any) -> Any:
        """The model's class of this name, or None. A folder "7" names the class 7."""
        if label in self.labels:
            return self.labels[self.labels.index(label)]
        return next((own for own in self.labels if str(own) == clean_text(str(label))), None)

    def explain(
        self, photo: Source, mask: Source | None = None, *, rival: Any = None
    ) -> Explanation:
        """Explain one photo. With `rival`, its label is set against that class: "why not X?"."""
        if len(photos := as_sources(photo if isinstance(photo, list) else [photo])) != 1:
            raise InputError("explain takes one photo; explain_each takes many")
        (result,) = self.explain_each(photos, None if mask is None else [mask], rival=rival)
        if isinstance(result, PhotoError):
            raise result
        return result

    def explain_each(
        self, photos: Iterable[Source], masks: Any = None, *, rival: Any = None, images: bool = True
    ) -> Iterator[Explanation | PhotoError]:
        """An explanation or an error for each photo, in order, as it is ready.

        Without `images` the explanations cannot be drawn, and take little memory.
        """
        describer = _for_many(self.describer, photos)
        against = None if rival is None else self.labels.index(self._known(rival))

        def finish(seen: Seen) -> list[Explanation]:
            features = describer.features(seen)
            decision = self._decide(seen.engine, features)
            if against is not None:
                winners = count(decision, self.collection.classes)[1]
                scores = np.where(np.arange(len(self.labels)) == against, -np.inf, decision.scores)
                others = np.where(winners == against, scores.argmax(axis=1), against)
                pairs = seen.engine.move(np.stack([winners, others], axis=1))
                decision = self._decide(seen.engine, features, pairs)
            rows = zip(
                seen.photos, *map(to_numpy, (features.points, features.segments)), strict=True
            )
            subjects = [
                Subject(
                    photo.name,
                    photo.width,
                    photo.height,
                    photo.image if images else None,
                    pixel_digest(photo.pixels) if images else None,
                    points,
                    segments,
                )
                for photo, points, segments in rows
            ]
            return explanations(self, subjects, decision)

        pairs = enumerate(with_masks(photos, masks))
        jobs = (Job(photo, f"#{number}", mask) for number, (photo, mask) in pairs)
        return describer.map(jobs, finish, images=images)

    def add(
        self, data: Any, labels: Any = None, *, masks: Any = None, progress: Progress = silent
    ) -> Model:
        """The model that a fresh fit on the old and the new photos would give."""
        dataset = load_dataset(data, labels)
        own = {label: self._of_own_type(label) for label in set(dataset.labels)}
        dataset = replace(dataset, labels=[own[label] for label in dataset.labels])
        entries, report = read_dataset(self.describer, dataset, masks, progress)
        return self.of(self.describer, [*self.collection.entries(), *entries], self.names, report)

    def remove(self, *, labels: Iterable[Any] = (), prototypes: Iterable[int] = ()) -> Model:
        """The model that a fresh fit without these classes and photos would give."""
        classes = {self._known(label) for label in labels}
        photos = {self.collection.index(prototype) for prototype in prototypes}
        entries = [
            entry
            for index, entry in enumerate(self.collection.entries())
            if index not in photos and entry.record.label not in classes
        ]
        return self.of(self.describer, entries, self.names, Report())

    def relabel(self, prototype: int, label: Any) -> Model:
        """The model that a fresh fit with this photo under another label would give."""
        entries, index = list(self.collection.entries()), self.collection.index(prototype)
        record = entries[index].record._replace(label=self._of_own_type(label))
        entries[index] = entries[index]._replace(record=record)
        return self.of(self.describer, entries, self.names, Report())

    def with_names(self, names: Names) -> Model:
        return replace(self, names=names)

    def prototypes(self, label: Any = None) -> Sequence[Prototype]:
        """The training photos that can be shortlisted, of one class or of all."""
        members = self.bank.members
        if label is not None:
            members = members[self.labels.index(self._known(label))]
        return [self.collection.prototype(index) for index in members[members != ABSENT]]

    def keypoints(self, prototype: int) -> list[Keypoint]:
        index = self.collection.index(prototype)
        numbers = np.flatnonzero(self.collection.features.present[index])
        return keypoints(self, index, numbers)

    def _decide(self, engine: Engine, features: Features, classes: Array | None = None) -> Decision:
        if engine.key not in self._deciders:
            decider = partial(decide, bank=self.bank.moved(engine.move), rules=self.settings.rules)
            self._deciders.setdefault(engine.key, decider)
        decision = engine.run(self._deciders[engine.key], features, classes=classes)
        return Decision._make(map(to_numpy, decision))

    def _known(self, label: Any) -> Any:
        if (own := self.label_like(label)) is None:
            raise InputError(f"the model has no class {label!r}")
        return own

    def _of_own_type(self, label: Any) -> Any:
        if (own := self.label_like(label)) is not None:
            return own
        kind = type(self.labels[0])
        try:
            if kind is type(label) or (kind is not bool and str(kind(label)) == str(label)):
                return kind(label)
        except ValueError:
            pass
        raise InputError(f"the model's labels are of type {kind.__name__}, but {label!r} is not")


def _for_many(describer: Describer, photos: Iterable[Source]) -> Describer:
    """Skip the token cache for a job that would only push its own photos out of it."""
    if isinstance(photos, Sized) and len(photos) <= CAPACITY:
        return describer
    return replace(describer, runtime=replace(describer.runtime, cache=False))
