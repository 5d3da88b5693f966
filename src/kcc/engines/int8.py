"""Linear layers on 8-bit integers, for OpenVINO graphs, with no calibration data.

Every range is either known in advance or taken from the token itself, so no kind of photo is
served worse than another.
"""

from enum import Enum, auto
from typing import Any

import numpy as np

from kcc.engines.openvino_import import op, ov
from kcc.method.arrays import Array

type Node = Any

NORMAL_RANGE = 4.0  # standard deviations
PAIR_SUM = 145  # chosen on training photos, for the tokens nearest those in fp32
GELU_DIP = 0.17  # GELU never goes below minus this


class Input(Enum):
    """What a layer's input is known to look like."""

    NORMAL = auto()
    """Near a standard normal in every channel: a randomly rotated layer norm."""
    SIGNED = auto()
    GELU = auto()
    FLOAT = auto()
    """Leave the input as it is; only the weights are integers."""


def real(values: Any) -> Node:
    return op.constant(np.array(values, np.float32, order="C"))


def whole(*values: int) -> Node:
    return op.constant(np.array(values, np.int64))


def linear(x: Node, weight: Array, bias: Array, kind: Input, wide: bool) -> Node:
    """`x` @ `weight`.T + `bias`. Inputs become unsigned bytes, which have the fastest kernels.

    `wide` is the CPU's `sums_are_exact`.
    """
    product = _product if wide else _narrow_product
    match kind:
        case Input.FLOAT:
            return _product(x, weight)[0] + real(bias)
        case Input.NORMAL:
            step = 2 * NORMAL_RANGE / 255
            y, sums = product(_bytes(x, -NORMAL_RANGE, NORMAL_RANGE), weight * step)
            return y + real(bias - 127.5 * sums)
        case Input.SIGNED:
            peak = op.maximum(op.reduce_max(op.abs(x), whole(-1), True), real(1e-6))
            y, sums = product(_bytes(x / peak, -1, 1), weight * 2 / 255)
            return (y + real(-127.5 * sums)) * peak + real(bias)
        case Input.GELU:
            # Most values are near 0. A whole zero point keeps them from all rounding one way.
            peak = op.maximum(op.reduce_max(x, whole(-1), True), real(0))
            steps = (peak + real(GELU_DIP)) * real(1 / 254)
            zero = op.ceiling(real(GELU_DIP) / steps)
            y, sums = product(_bytes(x / steps + zero, 0, 255), weight)
            return (y - zero * real(sums)) * steps + real(bias)


def sums_are_exact(core: Any) -> bool:
    """Whether this CPU adds 8-bit products without overflow. Those without VNNI clip at 16 bits."""
    x = op.parameter([1, 32, 64], np.float32)
    y = _product(_bytes(x, 0, 255), np.full((64, 64), 127.0))[0]
    run = core.compile_model(ov.Model([y], [x]), "CPU", {"INFERENCE_PRECISION_HINT": "f32"})
    return bool(np.allclose(run(np.full((1, 32, 64), 255, np.float32))[0], 255 * 127 * 64))


def _bytes(x: Node, low: float, high: float) -> Node:
    return op.fake_quantize(x, real(low), real(high), real(0), real(255), 256)


def _product(x: Node, weight: Array) -> tuple[Node, Array]:
    """The product with `weight` rounded row by row, and the sums of the rounded rows."""
    constant, sums = _rounded(weight, np.abs(weight).max(axis=1, keepdims=True))
    return op.matmul(x, constant, False, True), sums


def _narrow_product(x: Node, weight: Array) -> tuple[Node, Array]:
    """The same for a CPU that adds each two neighbouring products in 16 bits.

    No two neighbouring weights sum past PAIR_SUM, so a sum clips only if both its inputs are near
    255, and by an eighth at most. It is a convolution, which OpenVINO runs twice as fast there.
    """
    outputs, inputs = weight.shape
    weight = weight[..., None, None]
    reach = np.hstack([weight, (weight[:, ::2] + weight[:, 1::2]) * 127 / PAIR_SUM])
    constant, sums = _rounded(weight, np.abs(reach).max(axis=1, keepdims=True))
    x = op.transpose(op.reshape(x, whole(1, 1, -1, inputs), False), whole(0, 3, 1, 2))
    y = op.convolution(x, constant, [1, 1], [0, 0], [0, 0], [1, 1])
    return op.reshape(op.transpose(y, whole(0, 2, 3, 1)), whole(1, -1, outputs), False), sums


def _rounded(weight: Array, peak: Array) -> tuple[Node, Array]:
    scale = peak / 127 + 1e-20
    rounded = np.rint(weight / scale)
    constant = op.convert(op.constant(rounded.astype(np.int8)), "f32") * real(scale)
    return constant, (rounded.sum(axis=1, keepdims=True) * scale).ravel()
