"""Cut the foreground into segments. Each function gives (B, K, N) weights of patches in them."""

import numpy as np

from kcc.method.arrays import Array, indices, namespace, patch_centres, shares, unit

# Chosen on validation splits; accuracy barely depends on any of them.
POSITION_WEIGHT = 0.7
CHANNELS = 128

SLIC_SIDE = 64


def by_appearance(patches: Array, weights: Array, count: int) -> Array:
    """Each patch joins the nearest seed in look and position, so segments follow the parts.

    `patches` (B, N, D) are unit tokens; `weights` (B, N) are 0 off the object. Seeds are picked
    farthest first, which needs no random numbers and treats a mirrored photo alike. Rounds of
    k-means after that made neither the labels nor the matches truer.
    """
    xp, weights = namespace(patches), shares(weights)
    look = patches[..., :CHANNELS]
    look = unit(look - weights[:, None] @ look)
    place = patch_centres(weights)
    place = place - weights[:, None] @ place
    spread = xp.sqrt(xp.vecdot(weights, xp.vecdot(place, place)))[:, None, None] + 0.02
    items = xp.concat([look, POSITION_WEIGHT * place / spread], axis=-1)
    lengths = xp.vecdot(items, items)

    photos, distances, gap = indices(len(items), items), [], xp.full_like(weights, 100.0)
    for _ in range(count):
        seeds = xp.argmax(gap * weights, axis=-1)
        along = (items @ items[photos, seeds][..., None])[..., 0]
        distances.append(lengths[photos, seeds][:, None] - 2 * along + lengths)
        gap = xp.minimum(gap, distances[-1])
    owner = xp.argmin(xp.stack(distances, axis=1), axis=1)[:, None]
    return shares((owner == indices(count, items)[:, None]) * weights[:, None])


def by_slic(mask: Array, count: int) -> Array:
    """The published segments: masked SLIC on the grid upsampled to 64 x 64. NumPy only.

    A mean of upsampled tokens is a weighted mean of the tokens, so the upsampling is applied to
    the segments, backwards, instead of to every channel.
    """
    from skimage.segmentation import slic

    side = round(mask.shape[-1] ** 0.5)
    source = np.clip((np.arange(SLIC_SIDE) + 0.5) * side / SLIC_SIDE - 0.5, 0, side - 1)
    upsample = np.maximum(1 - np.abs(source[:, None] - np.arange(side)), 0).astype(np.float32)
    segments = []
    for large in upsample @ mask.reshape(-1, side, side) @ upsample.T > 0.5:
        labels = slic(large.astype(float), count, mask=large, channel_axis=None)
        if not labels.any():  # SLIC finds no step size for a single seed
            labels = large
        members = labels == np.arange(1, count + 1)[:, None, None]
        segments.append((upsample.T @ members @ upsample).reshape(count, -1))
    return shares(np.stack(segments))
