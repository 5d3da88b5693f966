"""From the method's arrays to `Explanation` values."""

from collections.abc import Sequence
from functools import cache, partial
from typing import TYPE_CHECKING, Any, NamedTuple, cast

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
    probabilities, verdicts = judge(decision, model.collection.classes, model.calibration)
    # The photos of a batch share many prototypes.
    prototype = cache(model.collection.prototype)
    stored = cache(partial(stored_subject, model))
    names = cache(partial(model.names.of, model.collection))

    def match(subject: Subject, number: int, index: int, partner: int) -> Match:
        name = names(index)[partner]
        here, there = keypoint(subject, number, name), keypoint(stored(index), partner, name)
        ends = prototype(index).id, there.x, there.y, here.segment, there.segment
        return Match(here.x, here.y, name, *ends, partner)

    rows: Any = zip(
        subjects,
        decision.prototypes.tolist(),
        decision.slots.tolist(),
        decision.partners.tolist(),
        probabilities,
        verdicts.tolist(),
        strict=True,
    )
    return [
        Explanation(
            image=subject.name,
            width=subject.width,
            height=subject.height,
            shortlist=tuple(prototype(i) for i in listed if i != ABSENT),
            matches=tuple(
                match(subject, number, listed[slot], partner)
                for number, (slot, partner) in enumerate(zip(slots, partners, strict=True))
                if slot != ABSENT
            ),
            verdict=cast(Verdict, VERDICTS[verdict]),
            probabilities=chances,
            photo=subject.image,
            digest=subject.digest,
        )
        for subject, listed, slots, partners, chances, verdict in rows
    ]


def stored_subject(model: Model, index: int) -> Subject:
    """A training photo, without an image."""
    _, digest, source, width, height = model.collection.records[index]
    features = model.collection.features
    return Subject(
        source, width, height, None, digest, features.points[index], features.segments[index]
    )


def keypoint(subject: Subject, number: int, name: str | None) -> Keypoint:
    x, y = subject.points[number].tolist()
    side = round(len(subject.segments) ** 0.5)
    cells = (subject.segments == number).reshape(side, side)
    segment = Segment((0, 0, subject.width, subject.height), cells)
    return Keypoint(
        number, round(x * subject.width, 1), round(y * subject.height, 1), name, segment
    )
