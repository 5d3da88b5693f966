"""A measure of likeness that stresses what tells classes apart: shrunk linear discriminants.

This is where the labels enter the method. Fitting is one linear solve.
"""

from typing import NamedTuple

import numpy as np

from kcc.method.arrays import Array, floats, shares, unit

# Chosen on validation splits.
SOFTNESS = 0.25
PART_SCATTER = 0.3
SHRINKAGE_WITHOUT_EVIDENCE = 5.0

SCATTER_PHOTOS = 4096  # more barely change a covariance of D channels


class Measure(NamedTuple):
    origin: Array
    """(D,) the mean of the class means."""
    projection: Array
    """(D, R) whitens within classes, then keeps the span of the class means."""
    centres: Array
    """(C, R) the unit direction of each class."""

    def place(self, vectors: Array) -> Array:
        """(..., D) to (..., R), where the class means lie about 1 from the origin."""
        flat = (floats(vectors) - self.origin).reshape(-1, vectors.shape[-1])
        return (flat @ self.projection).reshape(*vectors.shape[:-1], -1)

    def __call__(self, vectors: Array) -> Array:
        """(..., D) to (..., R), where a dot product is the likeness.

        A vector near the origin stays short: with two classes R is 1, and a plain cosine would
        be only a sign.
        """
        return unit(self.place(vectors), SOFTNESS)


def fit_measure(
    vectors: Array, classes: Array, shrinkage: float, noise: Array = 0.0, aims: Array | None = None
) -> Measure:
    """Fit on one vector (P, D) for each photo; `classes` (P,) is sorted and has no gap.

    `noise` (D, D) is variation to discount besides that within classes. Where there is none at all,
    as with one photo in every class, the measure is the cosine about the origin. `aims` (C, D)
    stand in for the class means as the directions that the measure keeps.
    """
    means = class_means(vectors, classes)
    residuals = means[classes]
    residuals -= vectors
    scatter = (residuals.T @ residuals / len(vectors) + noise).astype(np.float64)
    shrinkage += SHRINKAGE_WITHOUT_EVIDENCE / (1 + len(vectors) - len(means))
    scatter[np.diag_indices_from(scatter)] += shrinkage * np.diag(scatter).mean() + 1e-9

    origin = means.mean(axis=0)
    means -= origin
    aims = means if aims is None else aims - aims.mean(axis=0)
    directions = np.linalg.solve(scatter, aims.T)
    spread, axes = np.linalg.eigh(aims @ directions)
    keep = slice(-min(len(means) - 1, len(origin)), None)
    projection = (
        directions @ axes[:, keep] / np.sqrt(np.maximum(spread[keep], 1e-6 * spread[-1] + 1e-9))
    )
    projection /= np.linalg.norm(means @ projection, axis=1).mean() + 1e-9
    return Measure(origin, np.ascontiguousarray(projection, np.float32), unit(means @ projection))


def class_means(vectors: Array, classes: Array) -> Array:
    """(C, ...) from (P, ...) and their sorted `classes`."""
    starts = np.unique(classes, return_index=True)[1]
    return np.stack([some.mean(axis=0, dtype=np.float32) for some in np.split(vectors, starts[1:])])


def mean_descriptors(descriptors: Array, present: Array) -> Array:
    """(P, D) each photo's mean unit descriptor."""
    steps = [slice(start, start + 256) for start in range(0, len(present), 256)]
    return np.concatenate(
        [(shares(present[step])[:, None] @ unit(descriptors[step]))[:, 0] for step in steps]
    )


def part_noise(descriptors: Array, present: Array) -> Array:
    """(D, D) how keypoints vary within a photo. It counts less, as several votes average it out."""
    step = -(-len(present) // SCATTER_PHOTOS)
    descriptors, present = descriptors[::step], present[::step]
    residuals = (unit(descriptors) - mean_descriptors(descriptors, present)[:, None])[present]
    return PART_SCATTER * (residuals.T @ residuals) / max(len(residuals), 1)
