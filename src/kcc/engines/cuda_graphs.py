"""Replay the method and the backbone as CUDA graphs.

Between them they launch about a thousand kernels. Launched from Python one by one, these take
longer than the GPU does, and keep the interpreter from reading photos and writing explanations.
"""

import threading
import weakref
from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.utils._pytree import tree_leaves, tree_map_only

from kcc.engines.turns import Turns


class _Recording(NamedTuple):
    graph: torch.cuda.CUDAGraph
    inputs: list[Tensor]
    outputs: Any


class Recorder:
    """Graphs take turns on one stream, so they can share their scratch memory.

    They also go together: freeing one frees cuBLAS's workspace for all (PyTorch issue 193402).
    """

    def __init__(self, turns: Turns) -> None:
        self._turns = turns
        self._replaying = threading.Lock()
        self._stream = torch.cuda.Stream()
        self._recordings: dict[tuple[Any, ...], _Recording] = {}

    def run[T](self, function: Callable[..., T], *arguments: Any, **options: Any) -> T:
        """As `Engine.run`. A batch is padded to a power of two, so that few graphs are needed."""
        leaves = tree_leaves((arguments, options))
        tensors = [leaf for leaf in leaves if isinstance(leaf, Tensor)]
        count = len(tensors[0])
        room = 1 << (count - 1).bit_length()
        kinds = ((x.dtype, x.shape[1:]) if isinstance(x, Tensor) else x for x in leaves)
        key = weakref.ref(function), room, *options, *kinds
        if key not in self._recordings:
            # A recording breaks if another thread waits for the device, as a library may.
            with self._turns.alone():
                if any(owner() is None for owner, *_ in self._recordings):
                    self.forget()
                if key not in self._recordings:
                    rows = torch.arange(room, device=tensors[0].device) % count
                    padded = tree_map_only(Tensor, lambda batch: batch[rows], (arguments, options))
                    self._recordings[key] = self._record(function, *padded)
        return self._replay(self._recordings[key], tensors)

    def forget(self) -> None:
        """Give back the memory of every graph."""
        with self._turns.alone():
            self._stream.synchronize()
            self._recordings.clear()
            torch.cuda.empty_cache()

    def _replay(self, recording: _Recording, tensors: list[Tensor]) -> Any:
        count, caller = len(tensors[0]), torch.cuda.current_stream()
        with self._replaying:
            self._stream.wait_stream(caller)
            with torch.cuda.stream(self._stream):
                for place, tensor in zip(recording.inputs, tensors, strict=True):
                    place[:count] = tensor
                recording.graph.replay()
            caller.wait_stream(self._stream)
            try:
                return tree_map_only(Tensor, lambda batch: batch[:count].clone(), recording.outputs)
            finally:
                self._stream.wait_stream(caller)  # the next graph writes over these outputs

    def _record(self, function: Callable[..., Any], arguments: Any, options: Any) -> _Recording:
        pool = next((other.graph.pool() for other in self._recordings.values()), None)
        graph = torch.cuda.CUDAGraph()
        self._stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(self._stream):
            function(*arguments, **options)  # libraries set themselves up on a first call
        with torch.cuda.graph(graph, pool, self._stream, capture_error_mode="thread_local"):
            outputs = function(*arguments, **options)
        inputs = [leaf for leaf in tree_leaves((arguments, options)) if isinstance(leaf, Tensor)]
        return _Recording(graph, inputs, outputs)
