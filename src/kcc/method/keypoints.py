"""From tokens to keypoints: everything about a photo that the decision may use."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from kcc.method.arrays import ABSENT, Array, namespace, patch_centres, shares, to_numpy, unit
from kcc.method.foreground import foreground, salience
from kcc.method.segments import by_appearance, by_slic
from kcc.method.tokens import Tokens


class Features(NamedTuple):
    summary: Array
    """(B, 2, D) the unit class token and the object's unit mean token. For the shortlist only."""
    points: Array
    """(B, K, 2) x and y in 0..1."""
    descriptors: Array
    """(B, K, D) the direction of each segment's mean token."""
    present: Array
    """(B, K) False where a small object has fewer than K segments."""
    segments: Array
    """(B, N) the keypoint that each patch belongs to, or ABSENT."""

    def take(self, photos: Array | slice) -> Self:
        return type(self)(*(array[photos] for array in self))

    @classmethod
    def join(cls, batches: Sequence[Self]) -> Self:
        return cls._make(np.concatenate(arrays) for arrays in zip(*batches, strict=True))

    def packed(self) -> Self:
        """The form in which a model keeps its training photos: a quarter of the size."""
        peak = np.abs(self.descriptors).max(axis=-1, keepdims=True) + 1e-9
        return self._replace(
            summary=self.summary.astype(np.float16),
            descriptors=np.rint(self.descriptors * (127 / peak)).astype(np.int8),
        )


def describe(
    tokens: Tokens,
    count: int,
    *,
    published: bool = False,
    mask: Array | None = None,
    parts: Array | None = None,
) -> Features:
    """Find up to `count` keypoints in each photo.

    `mask` (B, N) bool replaces the backbone's foreground, and must not be empty. `parts` (B, N)
    replaces the segments: it gives each patch a number below `count`, or ABSENT.
    """
    xp, patches = namespace(tokens.patches), unit(tokens.patches)
    salient = salience(tokens.attention)
    if mask is None:
        mask, looked_at = foreground(patches, salient), salient
    else:
        looked_at = salient * mask

    if parts is not None:
        numbers = xp.arange(count, device=parts.device)[:, None]
        segments = shares((parts[:, None] == numbers) * xp.sqrt(salient)[:, None])
    elif published:
        segments = xp.asarray(by_slic(to_numpy(mask), count), device=mask.device)
    else:
        segments = by_appearance(patches, mask * xp.sqrt(salient), count)

    size = xp.sum(segments, axis=-1)
    owner = xp.argmax(segments, axis=1)
    if parts is None:
        owner = xp.where(mask, owner, ABSENT)
    else:
        owner = xp.where(xp.max(segments, axis=1) > 0, owner, ABSENT)
    return Features(
        summary=xp.stack([unit(tokens.whole), unit(looked_at[:, None] @ patches)[:, 0]], axis=1),
        points=_centroids(segments),
        descriptors=unit(segments @ patches),
        present=size > 0,
        segments=xp.astype(owner, xp.int8),
    )


def _centroids(segments: Array) -> Array:
    """(B, K, 2) each segment's centroid, moved into the segment if that is bent or in pieces."""
    xp, centres = namespace(segments), patch_centres(segments)
    centroids = segments @ centres
    # Slightly biased, or rounding would choose between the two middle patches of an even segment.
    distance = xp.vecdot(centres, centres + 1e-4) - 2 * (centroids @ centres.mT)
    solid = segments > 0.1 * xp.max(segments, axis=-1, keepdims=True)
    nearest = centres[xp.argmin(xp.where(solid, distance, 9.0), axis=-1)]
    reach = 0.45 * segments.shape[-1] ** -0.5
    return nearest + xp.clip(centroids - nearest, -reach, reach)
