"""From the method's arrays to `Explanation` values."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple, cast

import numpy as np
from PIL import Image

from kcc.explanation import Explanation, Keypoint, Match, Segment, Verdict
from kcc.method.arrays import ABSENT, Array
from kcc.method.decide import Decision
from kcc.method.doubt import VERDICTS, judge

if TYPE_CHECKING:
    from kcc.model import Model


class Subject(NamedTuple):
    """The photo that is explained."""

    name: str
    width: int
    height: int
    image: Image.Image | None
    digest: str | None
    points: Array
    """(K, 2) its keypoints, in 0..1."""
    segments: Array
    """(N,) the keypoint of each patch."""


def explanations(
    model: Model, subjects: Sequence[Subject], decision: Decision
) -> list[Explanation]:
    """Worked out for the whole batch at once: on a GPU, this is what limits the rate."""
    probabilities, verdicts = judge(decision, model.collection.classes, model.calibration)
    photos, numbers = np.nonzero(decision.slots != ABSENT)
    owners = decision.prototypes[photos, decision.slots[photos, numbers]].tolist()
    partners = decision.partners[photos, numbers]

    # The photos of a batch share many prototypes.
    shortlisted = np.unique(decision.prototypes[decision.prototypes != ABSENT]).tolist()
    known = {index: model.collection.prototype(index) for index in shortlisted}
    names = {index: model.names.of(model.collection, index) for index in set(owners)}
    places = {index: place for place, index in enumerate(names)}
    stored = [stored_subject(model, index) for index in names]
    ends = zip(
        photos.tolist(),
        _located(subjects, photos.tolist(), numbers),
        owners,
        partners.tolist(),
        _located(stored, [places[index] for index in owners], partners),
        strict=True,
    )
    matches: list[list[Match]] = [[] for _ in subjects]
    for photo, (x, y, here), index, partner, (to_x, to_y, there) in ends:
        name, owner = names[index][partner], known[index].id
        matches[photo].append(Match(x, y, name, owner, to_x, to_y, here, there, partner))

    shortlists = decision.prototypes.tolist()
    rows = zip(subjects, shortlists, matches, probabilities, verdicts.tolist(), strict=True)
    return [
        Explanation(
            image=subject.name,
            width=subject.width,
            height=subject.height,
            shortlist=tuple([known[index] for index in listed if index != ABSENT]),
            matches=tuple(votes),
            verdict=cast(Verdict, VERDICTS[verdict]),
            probabilities=chances,
            photo=subject.image,
            digest=subject.digest,
        )
        for subject, listed, votes, chances, verdict in rows
    ]


def stored_subject(model: Model, index: int) -> Subject:
    """A training photo, without an image."""
    _, digest, source, width, height = model.collection.records[index]
    features = model.collection.features
    return Subject(
        source, width, height, None, digest, features.points[index], features.segments[index]
    )


def keypoints(model: Model, index: int, numbers: Array) -> list[Keypoint]:
    """Some of a training photo's keypoints."""
    names = model.names.of(model.collection, index)
    located = _located([stored_subject(model, index)], [0] * len(numbers), numbers)
    return [
        Keypoint(number, x, y, names[number], segment)
        for number, (x, y, segment) in zip(numbers.tolist(), located, strict=True)
    ]


def _located(
    subjects: Sequence[Subject], which: list[int], numbers: Array
) -> Iterator[tuple[float, float, Segment]]:
    """x, y and the segment of keypoint `numbers[i]` of `subjects[which[i]]`."""
    if not which:
        return iter(())
    boxes = [(0, 0, subject.width, subject.height) for subject in subjects]
    points = np.array([subject.points for subject in subjects])[which, numbers]
    xs, ys = (points * np.array(boxes, float)[which, 2:]).round(1).T.tolist()
    cells = np.array([subject.segments for subject in subjects])[which] == numbers[:, None]
    side = math.isqrt(cells.shape[1])
    segments = map(Segment, [boxes[place] for place in which], cells.reshape(-1, side, side))
    return zip(xs, ys, segments, strict=True)
