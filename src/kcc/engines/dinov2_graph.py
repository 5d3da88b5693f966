"""DINOv2 as an OpenVINO graph, assembled from its published weights without torch.

The residual stream is held in a randomly rotated basis (as in QuaRot, Ashkboos et al., 2024).
That changes no result, but spreads DINOv2's few huge channels over all of them, so that eight
bits are enough. Norm gains, layer scales and the rotation are all folded into the weights.
"""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from kcc.engines.int8 import Input, Node, linear, real, whole
from kcc.engines.merging import Merger, tokens_between
from kcc.engines.openvino_import import op, ov
from kcc.method.arrays import Array

MEAN = np.array([0.485, 0.456, 0.406], np.float32) * 255
STD = np.array([0.229, 0.224, 0.225], np.float32) * 255

SOURCES = [Path(__file__).with_name(f"{name}.py") for name in ("dinov2_graph", "int8", "merging")]
"""The code that decides what a graph computes."""


class Dinov2Graph:
    """`weights` looks a tensor up by name. `wide` is the CPU's `sums_are_exact`."""

    def __init__(self, config: dict[str, Any], weights: Callable[[str], Array], wide: bool) -> None:
        self.config = config
        self.weights = weights
        self.wide = wide
        self.width: int = config["hidden_size"]
        self.heads: int = config["num_attention_heads"]
        self.rotation = _rotation(self.width)
        self.into_stream = self.rotation - 1 / self.width  # layer norms ignore the mean anyway

    def build(self, size: int, merge: bool) -> Any:
        """uint8 (1, size, size, 3) to the three arrays of `Tokens`."""
        pixels = op.parameter([1, size, size, 3], np.uint8)
        x, special, patches = self._embed(pixels, size)
        depth = self.config["num_hidden_layers"]
        merger = Merger(special, patches, depth, merge)
        for block in range(depth):
            name = f"encoder.layer.{block}."
            update, keys, attention = self._attend(x, name, merger)
            x = x + update
            if block < depth - 1 and (left := merger.plan.get(block)):
                x = merger.merge(x, keys, attention, left)
            x = x + self._feed_forward(x, name)

        weight = self.rotation * self.weights("layernorm.weight")[:, None]
        x = op.matmul(self._norm(x), real(weight), False, True) + real(
            self.weights("layernorm.bias")
        )
        outputs = [
            tokens_between(merger.spread(y), special, special + patches) for y in (x, attention)
        ]
        return ov.Model([op.squeeze(tokens_between(x, 0, 1), whole(1)), *outputs], [pixels])

    def _embed(self, pixels: Node, size: int) -> tuple[Node, int, int]:
        patch = self.config["patch_size"]
        side = size // patch
        x = op.transpose(op.reshape(pixels, whole(side, patch, side, -1), False), whole(0, 2, 1, 3))
        x = op.convert(op.reshape(x, whole(1, side * side, -1), False), "f32") - real(128)

        weight, bias = self._layer("embeddings.patch_embeddings.projection")
        weight = weight.transpose(0, 2, 3, 1) / STD
        bias = bias + (weight * (128 - MEAN)).sum(axis=(1, 2, 3))
        positions = self.weights("embeddings.position_embeddings")[0]
        grid = _resize(positions[1:], side, antialias="num_register_tokens" in self.config)
        weight = self.into_stream.T @ weight.reshape(self.width, -1)
        x = op.matmul(x, real(weight), False, True) + real([(grid + bias) @ self.into_stream])

        special = [self.weights("embeddings.cls_token")[0] + positions[0]]
        if self.config.get("num_register_tokens"):
            special.append(self.weights("embeddings.register_tokens")[0])
        first = np.concatenate(special) @ self.into_stream
        return op.concat([real([first]), x], 1), len(first), side * side

    def _attend(self, x: Node, name: str, merger: Merger) -> tuple[Node, Node, Node]:
        """The block's update, its keys, and the class token's attention to each token."""
        head, normal = self.width // self.heads, self._norm(x)
        query, key, value = (
            self._after_norm(f"{name}attention.attention.{part}", f"{name}norm1")
            for part in ("query", "key", "value")
        )
        # Rotating the values within each head evens out the output layer's input too.
        mix = np.kron(np.eye(self.heads, dtype=np.float32), _rotation(head))
        weight, bias = self._before_stream(f"{name}attention.output.dense", f"{name}layer_scale1")
        queries = self._linear(normal, query[0] / head**0.5, query[1] / head**0.5, Input.NORMAL)
        keys = self._linear(normal, *key, Input.NORMAL)
        values = self._linear(normal, mix @ value[0], 0 * value[1], Input.NORMAL)

        def split(y: Node) -> Node:
            return op.reshape(y, whole(1, -1, self.heads, head), False)

        q, k, v = (op.transpose(split(y), whole(0, 2, 1, 3)) for y in (queries, keys, values))
        logits = op.matmul(q, k, False, True)
        if merger.sizes is not None:  # a merged token weighs as much as its patches together
            logits = logits + op.reshape(op.log(merger.sizes), whole(1, 1, 1, -1), False)
        y = op.transpose(op.matmul(op.softmax(logits, 3), v, False, False), whole(0, 2, 1, 3))
        y = op.reshape(y, whole(1, -1, self.width), False)
        update = self._linear(y, weight @ mix.T, bias + weight @ value[1], Input.SIGNED)

        # Worked out apart, since reading it from the softmax above would break the fused kernel.
        first = op.reduce_sum(split(tokens_between(queries, 0, 1) * keys), whole(3), False)
        return update, keys, op.reduce_mean(op.softmax(first, 1), whole(2), False)

    def _feed_forward(self, x: Node, name: str) -> Node:
        gated = self.config.get("use_swiglu_ffn")
        up, down = ("weights_in", "weights_out") if gated else ("fc1", "fc2")
        weights = self._after_norm(f"{name}mlp.{up}", f"{name}norm2")
        y = self._linear(self._norm(x), *weights, Input.NORMAL)
        if gated:
            gate, y = op.split(y, op.constant(2), 2).outputs()
            y = op.multiply(op.swish(gate), y)
        else:
            y = op.gelu(y, "erf")
        weights = self._before_stream(f"{name}mlp.{down}", f"{name}layer_scale2")
        return self._linear(y, *weights, Input.FLOAT if gated else Input.GELU)

    def _norm(self, x: Node) -> Node:
        return op.mvn(x, whole(-1), True, self.config["layer_norm_eps"], "inside_sqrt")

    def _linear(self, x: Node, weight: Array, bias: Array, kind: Input) -> Node:
        return linear(x, weight, bias, kind, self.wide)

    def _layer(self, name: str) -> tuple[Array, Array]:
        return self.weights(f"{name}.weight"), self.weights(f"{name}.bias")

    def _after_norm(self, name: str, norm: str) -> tuple[Array, Array]:
        (weight, bias), (gain, shift) = self._layer(name), self._layer(norm)
        return (weight * gain) @ self.rotation, bias + weight @ shift

    def _before_stream(self, name: str, scale: str) -> tuple[Array, Array]:
        (weight, bias), gain = self._layer(name), self.weights(f"{scale}.lambda1")
        return self.into_stream.T @ (weight * gain[:, None]), (bias * gain) @ self.into_stream


def _rotation(width: int) -> Array:
    """A fixed random rotation that leaves the all-ones direction, and so layer norm, alone."""
    random = np.random.default_rng(0)
    one, other = (
        np.linalg.qr(np.c_[np.ones(width), random.standard_normal((width, width - 1))])[0]
        for _ in range(2)
    )
    return (one @ other.T).astype(np.float32)


def _resize(grid: Array, side: int, antialias: bool) -> Array:
    """Resample (n * n, D) position embeddings to `side` x `side`, as torch's bicubic does."""
    old = round(len(grid) ** 0.5)
    scale, taps = old / side, np.arange(-2 * old, 3 * old)
    a, reach = (-0.5, max(scale, 1)) if antialias else (-0.75, 1)
    t = np.abs((np.arange(side)[:, None] + 0.5) * scale - 0.5 - taps) / reach
    cubic = np.where(t < 1, ((a + 2) * t - a - 3) * t * t + 1, a * (t - 1) * (t - 2) ** 2 * (t < 2))
    # Taps past the edge are dropped with antialiasing, and repeat the edge without.
    matrix = cubic @ ((taps if antialias else taps.clip(0, old - 1))[:, None] == np.arange(old))
    matrix /= matrix.sum(axis=1, keepdims=True)
    return np.kron(matrix, matrix).astype(np.float32) @ grid
