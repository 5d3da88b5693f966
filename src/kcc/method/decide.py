"""From a photo's keypoints to its matches and their count."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from kcc.method import matches, shortlist
from kcc.method.arrays import ABSENT, Array
from kcc.method.bank import Bank, Rules
from kcc.method.keypoints import Features


class Decision(NamedTuple):
    """A `Shortlist` and its `Matches`."""

    prototypes: Array
    scores: Array
    familiarity: Array
    slots: Array
    partners: Array

    def take(self, photos: Array) -> Self:
        return type(self)(*(array[photos] for array in self))

    @classmethod
    def join(cls, batches: Sequence[Self]) -> Self:
        return cls._make(map(np.concatenate, zip(*batches, strict=True)))


def decide(photo: Features, bank: Bank, rules: Rules, classes: Array | None = None) -> Decision:
    """Shortlist and match a batch. `classes` (B, 2) overrides which two classes stand."""
    if bank.photo_measure is None or bank.part_measure is None:
        listed = shortlist.nearest(photo.summary, bank, rules.shortlist, classes)
        matched = matches.mutual(photo, bank, listed.prototypes)
    else:
        listed = shortlist.rivals(photo.summary, bank, bank.photo_measure, rules.shortlist, classes)
        matched = matches.contrast(photo, bank, bank.part_measure, listed.prototypes, rules.votes)
    return Decision(*listed, *matched)


def count(decision: Decision, classes: Array) -> tuple[Array, Array]:
    """(B, C) votes and (B,) the winner. A tie goes to the class of the nearest prototype."""
    listed = classes[decision.prototypes]
    photos, keypoints = np.nonzero(decision.slots != ABSENT)
    votes = np.zeros(decision.scores.shape, int)
    np.add.at(votes, (photos, listed[photos, decision.slots[photos, keypoints]]), 1)
    standing = np.where(decision.prototypes == ABSENT, -1, np.take_along_axis(votes, listed, 1))
    return votes, listed[np.arange(len(listed)), standing.argmax(axis=1)]
