"""Spend fewer tokens on what repeats: merge the dull ones into their nearest neighbours.

After Token Merging (Bolya et al., 2023), but steered by the class token's attention, so that
the object keeps its detail. Every patch still gets a token in the end: that of its group.
"""

import numpy as np

from kcc.engines.int8 import Node, real, whole
from kcc.engines.openvino_import import op

# Chosen on training photos, for moving their class scores least at three quarters of the work.
# Each pair is (how deep in the backbone, tokens left after it for each patch). At 224 px that
# leaves multiples of 16, which the kernels run fastest.
SCHEDULE = ((3 / 12, 14 / 16), (5 / 12, 12 / 16), (7 / 12, 9 / 16))
ATTENTION_POWER = 0.6


def tokens_between(x: Node, start: int, stop: int) -> Node:
    return op.slice(x, whole(start), whole(stop), whole(1), whole(1))


class Merger:
    """Tracks a sequence of `special` tokens followed by `patches` as it shrinks."""

    def __init__(self, special: int, patches: int, depth: int, enabled: bool) -> None:
        self.special = special
        self.count = special + patches
        self.plan = {round(at * depth): int(share * patches) for at, share in SCHEDULE if enabled}
        self.sizes: Node | None = None
        """(1, count) how many patches each token stands for."""
        self._owners: Node | None = None

    def merge(self, x: Node, keys: Node, attention: Node, left: int) -> Node:
        """Shrink `x` (1, count, D) to `left` tokens. `attention` (1, count) is for one patch."""
        if self.sizes is not None:
            attention = attention * self.sizes
        # Without the batch axis, or OpenVINO spends longer on changing layouts than on the work.
        keys = op.slice(
            op.squeeze(keys, whole(0)), whole(self.special), whole(self.count), whole(1)
        )
        interest = tokens_between(attention, self.special, self.count)
        targets = _groups(keys, interest, left - self.special) + _counting(1, self.special)
        targets = op.concat([_counting(self.special), targets], 0)

        sizes = real(np.ones(self.count)) if self.sizes is None else self.sizes
        sizes = op.reshape(sizes, whole(-1, 1), False)
        totals = _sums(sizes, targets, left)
        shares = sizes / op.gather(totals, targets, whole(0))
        self.count, self.sizes = left, op.reshape(totals, whole(1, -1), False)
        self._owners = self.spread(op.unsqueeze(targets, whole(0)))
        return op.unsqueeze(_sums(op.squeeze(x, whole(0)) * shares, targets, left), whole(0))

    def spread(self, values: Node) -> Node:
        """From one value for each token to one for each place in the original sequence."""
        return values if self._owners is None else op.gather(values, self._owners, whole(1), 1)


def _groups(keys: Node, interest: Node, count: int) -> Node:
    """(T,) a group below `count` for each token, from its key (T, D) and attention (1, T)."""
    keys = op.mvn(keys - op.reduce_mean(keys, whole(0), True), whole(1), True, 1e-9, "inside_sqrt")
    alike = op.matmul(keys, keys, False, True) * real(1 / keys.shape[1])

    # Only a more attended token can make another redundant, so one of each kind stays.
    above = op.greater(interest, op.reshape(interest, whole(-1, 1), False))
    redundant = op.reduce_max(op.select(above, alike, real(-1)), whole(1), False)
    # As in Ward's clustering, losing a token costs its weight times how far it has to move.
    worth = op.power(interest, real(ATTENTION_POWER)) * (real(1.01) - redundant)
    kept = op.squeeze(_top(worth, count), whole(0))

    nearest = op.squeeze(_top(op.gather(alike, kept, whole(1)), 1), whole(1))
    # A kept token must stay in its own group, even among exact twins, or that would be empty.
    return op.scatter_update(nearest, kept, _counting(count), whole(0))


def _sums(rows: Node, groups: Node, count: int) -> Node:
    """(count, D) the sum of the `rows` (T, D) in each of their `groups` (T,)."""
    empty = real(np.zeros((count, rows.get_output_shape(0)[1])))
    return op.scatter_nd_update(empty, op.unsqueeze(groups, whole(1)), rows, "sum")


def _counting(count: int, start: int = 0) -> Node:
    return op.constant(np.arange(start, start + count, dtype=np.int32))


def _top(scores: Node, count: int) -> Node:
    return op.topk(scores, op.constant(count), 1, "max", "index").output(1)
