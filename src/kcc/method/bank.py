"""Fitting: all that is worked out from the training photos before a new photo comes."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from kcc.method.arrays import ABSENT, Array
from kcc.method.keypoints import Features
from kcc.method.measure import Measure, class_means, fit_measure, mean_descriptors, part_noise
from kcc.method.prototypes import choose_prototypes

# Chosen on validation splits, as multiples of the mean variance.
PHOTO_SHRINKAGE = 0.3
PART_SHRINKAGE = 0.2

# Chosen on validation splits: always this much, and this much more with one photo a class.
LEAN, LEAN_WHEN_SCARCE = 0.6, 12.0


class Rules(NamedTuple):
    """The settings that the decision depends on."""

    published: bool
    prototypes: int
    shortlist: int
    votes: int
    seed: int


class Bank(NamedTuple):
    features: Features
    """Of the P training photos, sorted by class."""
    classes: Array
    """(P,) each photo's class."""
    members: Array
    """(C, M) each class's prototypes, padded with ABSENT."""
    photo_measure: Measure | None
    """On summaries. The published method has no measures."""
    part_measure: Measure | None
    """On keypoint descriptors."""

    def moved(self, move: Callable[[Array], Array]) -> Bank:
        """The same bank with every array passed through `move`, as to a GPU."""
        return Bank(
            Features._make(map(move, self.features)),
            move(self.classes),
            move(self.members),
            self.photo_measure and Measure._make(map(move, self.photo_measure)),
            self.part_measure and Measure._make(map(move, self.part_measure)),
        )


def bank_fitter(features: Features, classes: Array, rules: Rules) -> Callable[[Array], Bank]:
    """A function that fits a bank on the chosen photos (P,) bool, which must cover every class.

    Calibration fits several, so what does not depend on the choice is worked out once.
    """
    width = min(rules.prototypes, int(np.bincount(classes).max()))
    if not rules.published:
        means = mean_descriptors(features.descriptors, features.present)
        noise = part_noise(features.descriptors, features.present)

    def fit(chosen: Array) -> Bank:
        summary, labels = features.summary[chosen], classes[chosen]
        members = choose_prototypes(summary[:, 0], labels, width, rules.seed)
        members = np.where(members == ABSENT, ABSENT, np.flatnonzero(chosen)[members])
        if rules.published:
            return Bank(features, classes, members, None, None)
        photo_aims, part_aims = _aims(summary, means[chosen], labels)
        summary = summary.reshape(len(labels), -1)
        photo_measure = fit_measure(summary, labels, PHOTO_SHRINKAGE, aims=photo_aims)
        part_measure = fit_measure(means[chosen], labels, PART_SHRINKAGE, noise, part_aims)
        return Bank(features, classes, members, photo_measure, part_measure)

    return fit


def _aims(summary: Array, means: Array, classes: Array) -> tuple[Array, Array]:
    """The directions of the classes, for the photo measure and for the part measure.

    The patches of a few photos tell as much of their poses as of their class. Class tokens do not,
    so both measures lean on those: most with one photo a class, and little with ten.
    """
    whole, pooled = class_means(summary, classes).swapaxes(0, 1)
    local, scarcity = class_means(means, classes), len(whole) / len(classes)
    # Near 0 for a backbone whose class token lies in another space than its patches, as SigLIP's.
    centred = whole - whole.mean(axis=0)
    slope = max(np.vdot(local, centred) / (np.vdot(centred, centred) + 1e-9), 0)
    lean = slope * (LEAN + LEAN_WHEN_SCARCE * scarcity**2)
    return np.hstack([whole, (1 - scarcity) * pooled]), local + lean * whole
