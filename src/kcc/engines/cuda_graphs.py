"""Replay the method and the backbone as CUDA graphs.

Between them they launch about a thousand kernels. Launched from Python one by one, these take
longer than the GPU does, and keep the interpreter from reading photos and writing explanations.
"""

import threading
from collections.abc import Callable, Hashable
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import torch
from torch import Tensor
from torch.utils._pytree import tree_leaves, tree_map_only


class _Recording(NamedTuple):
    graph: torch.cuda.CUDAGraph
    inputs: list[Tensor]
    outputs: Any


class Recorder:
    """Graphs take turns on one stream, so they can share their scratch memory."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._stream = torch.cuda.Stream()
        self._recordings: WeakKeyDictionary[Any, dict[Hashable, _Recording]] = WeakKeyDictionary()

    def run[T](self, function: Callable[..., T], *arguments: Any, **options: Any) -> T:
        """As `Engine.run`. A batch is padded to a power of two, so that few graphs are needed."""
        leaves = tree_leaves((arguments, options))
        tensors = [leaf for leaf in leaves if isinstance(leaf, Tensor)]
        count, caller = len(tensors[0]), torch.cuda.current_stream()
        room = 1 << (count - 1).bit_length()
        kinds = ((x.dtype, x.shape[1:]) if isinstance(x, Tensor) else x for x in leaves)
        key = room, *options, *kinds
        with self._lock:
            known = self._recordings.setdefault(function, {})
            if key not in known:
                rows = torch.arange(room, device=tensors[0].device) % count
                padded = tree_map_only(Tensor, lambda batch: batch[rows], (arguments, options))
                known[key] = self._record(function, *padded)
            graph, inputs, outputs = known[key]
            self._stream.wait_stream(caller)
            with torch.cuda.stream(self._stream):
                for place, tensor in zip(inputs, tensors, strict=True):
                    place[:count] = tensor
                graph.replay()
            caller.wait_stream(self._stream)
            try:
                return tree_map_only(Tensor, lambda batch: batch[:count].clone(), outputs)
            finally:
                self._stream.wait_stream(caller)  # the next graph writes over these outputs

    def forget(self) -> None:
        """Give back the memory of every graph."""
        with self._lock:
            self._stream.synchronize()
            self._recordings.clear()
        torch.cuda.empty_cache()

    def _record(self, function: Callable[..., Any], arguments: Any, options: Any) -> _Recording:
        others = [one.graph for known in self._recordings.values() for one in known.values()]
        graph = torch.cuda.CUDAGraph()
        self._stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(self._stream):
            function(*arguments, **options)  # libraries set themselves up on a first call
            pool = others[0].pool() if others else None
            graph.capture_begin(pool=pool, capture_error_mode="thread_local")
            try:
                outputs = function(*arguments, **options)
            finally:
                graph.capture_end()
        inputs = [leaf for leaf in tree_leaves((arguments, options)) if isinstance(leaf, Tensor)]
        return _Recording(graph, inputs, outputs)
