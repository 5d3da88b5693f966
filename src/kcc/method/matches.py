"""Match a photo's keypoints with those of its shortlist. Only keypoint descriptors enter here."""

from typing import NamedTuple

from kcc.method.arrays import ABSENT, WORST, Array, floats, indices, namespace, ranks, shares, unit
from kcc.method.bank import Bank
from kcc.method.keypoints import Features
from kcc.method.measure import Measure

# Chosen on validation splits.
STRETCH = 5.0
SOFTNESS = 1.0
PART_CENTRING = 0.5
RAW_WEIGHT = 0.2
CLOSENESS_POWER = 8
REACH_WEIGHT = 0.7


class Matches(NamedTuple):
    slots: Array
    """(B, K) the place in the shortlist of each keypoint's prototype, or ABSENT for no match."""
    partners: Array
    """(B, K) the keypoint of that prototype."""


def mutual(photo: Features, bank: Bank, shortlist: Array) -> Matches:
    """As published: pool the shortlist's keypoints, and keep mutual nearest neighbours."""
    cosine = _cosines(photo, bank, shortlist)[0]
    xp, (count, _, keypoints, partners) = namespace(cosine), cosine.shape
    pooled = xp.reshape(xp.permute_dims(cosine, (0, 2, 1, 3)), (count, keypoints, -1))
    nearest, _, agreed = _nearest(pooled)
    return Matches(xp.where(agreed, nearest // partners, ABSENT), nearest % partners)


def contrast(
    photo: Features, bank: Bank, measure: Measure, shortlist: Array, votes: int
) -> Matches:
    """Correspond, then compare; the `votes` keypoints that best tell the two rivals apart vote."""
    xp, photos = namespace(shortlist), indices(len(shortlist), shortlist)[:, None]

    # Correspond with raw descriptors: the measure would pair a head with a tail of its class.
    cosine, descriptors = _cosines(photo, bank, shortlist)
    partners, closeness, agreed = _nearest(cosine)  # (B, S, K)
    paired = (photos[..., None], indices(shortlist.shape[1], shortlist)[:, None], partners)

    # Compare each keypoint with its partner in each prototype.
    classes = bank.classes[shortlist]
    first = classes == classes[:, :1]
    rival = xp.max(xp.where(first | (shortlist == ABSENT), ABSENT, classes), axis=1)
    axis = unit(measure.centres[classes[:, 0]] - measure.centres[rival])
    here, there = measure.place(unit(photo.descriptors)), measure.place(descriptors[paired])
    # What all its partners share belongs to the part, such as being a wing, and not to a class.
    shared = PART_CENTRING * xp.sum(shares(closeness.mT > WORST).mT[..., None] * there, axis=1)
    likeness = _stretched((here - shared)[:, None], there - shared[:, None], axis)
    likeness = xp.where(closeness > WORST, likeness + RAW_WEIGHT * closeness, WORST)
    slots = xp.argmax(likeness, axis=1)
    won = (photos, slots, indices(slots.shape[1], slots))

    # A keypoint is telling if one rival is much more like it than the other, in a true match.
    ours = xp.max(xp.where(first[..., None], likeness, -1.0), axis=1)
    theirs = xp.max(xp.where(first[..., None], -1.0, likeness), axis=1)
    reach = _reach(photo.points, photo.present)[:, None]
    reach = (
        reach + _reach(bank.features.points[shortlist], bank.features.present[shortlist])[paired]
    )
    trust = _trust(cosine, partners, agreed) * xp.exp(REACH_WEIGHT * reach)
    telling = xp.abs(ours - theirs) * trust[won]
    voting = agreed[won] & (ranks(xp.where(agreed[won], telling, WORST)) < votes)
    return Matches(xp.where(voting, slots, ABSENT), partners[won])


def _cosines(photo: Features, bank: Bank, shortlist: Array) -> tuple[Array, Array]:
    """(B, S, K, K) photo keypoint against prototype keypoint, and the latter's descriptors."""
    descriptors = unit(bank.features.descriptors[shortlist])
    present = bank.features.present[shortlist] & (shortlist != ABSENT)[..., None]
    cosine = unit(photo.descriptors)[:, None] @ descriptors.mT
    both = photo.present[:, None, :, None] & present[:, :, None, :]
    return namespace(cosine).where(both, cosine, WORST), descriptors


def _nearest(cosine: Array) -> tuple[Array, Array, Array]:
    """For each row: its nearest column, their cosine, and whether the row is that column's too."""
    xp = namespace(cosine)
    column, closeness = xp.argmax(cosine, axis=-1), xp.max(cosine, axis=-1)
    row = xp.take_along_axis(xp.argmax(cosine, axis=-2), column, axis=-1)
    return column, closeness, (row == indices(cosine.shape[-2], cosine)) & (closeness > WORST)


def _trust(cosine: Array, partners: Array, agreed: Array) -> Array:
    """(B, S, K) high for a close pair that has no near runner-up and recurs in the shortlist."""
    xp = namespace(cosine)
    padded = xp.concat([xp.zeros_like(cosine[..., :1]), xp.clip(cosine, 0.0, 1.0)], axis=-1)
    rows = xp.sort(padded, axis=-1)
    columns = xp.sort(xp.concat([padded[..., :1], padded[..., 1:].mT], axis=-1), axis=-1)
    runner_up = (rows[..., -2] + xp.take_along_axis(columns[..., -2], partners, axis=-1)) / 2
    lead = xp.clip(rows[..., -1] - runner_up, 1e-3, 1.0)
    recurrence = xp.mean(floats(agreed), axis=1, keepdims=True) + 0.1
    return rows[..., -1] ** CLOSENESS_POWER * xp.sqrt(lead) * recurrence


def _reach(points: Array, present: Array) -> Array:
    """(..., K) how far each keypoint is from the middle of them all, 1 being usual.

    The ends of an object are landmarks, where a dot in its middle could as well be a little aside.
    """
    xp, weights = namespace(points), shares(present)
    offsets = points - weights[..., None, :] @ points
    squares = xp.where(present, xp.vecdot(offsets, offsets), 0.0)
    return xp.sqrt(squares / (xp.vecdot(weights, squares)[..., None] + 1e-6))


def _stretched(left: Array, right: Array, axis: Array) -> Array:
    """The cosine after stretching space along `axis` (B, R), the line between the two rivals."""
    xp, axis = namespace(axis), axis[:, None, None]
    left, right = unit(left, SOFTNESS), unit(right, SOFTNESS)  # weak evidence stays weak
    a, b = xp.vecdot(left, axis), xp.vecdot(right, axis)
    lengths = xp.sqrt((1 + STRETCH * a**2) * (1 + STRETCH * b**2))
    return (xp.vecdot(left, right) + STRETCH * a * b) / lengths
