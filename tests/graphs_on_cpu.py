"""CUDA graphs for a machine that has no GPU: a tape of kernels, replayed on the same memory."""

from contextlib import nullcontext
from types import SimpleNamespace

import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

# These pass data between the host and the device, which ends a real recording.
WAITING = ("_local_scalar_dense", "lift_fresh", "nonzero", "masked_select", "unique", "equal")


class Graph(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.tape = []

    def __torch_dispatch__(self, kernel, types, args=(), kwargs=None):
        masked = "index" in str(kernel) and any(
            getattr(leaf, "dtype", None) == torch.bool for leaf in tree_leaves(args[1:])
        )
        if masked or any(name in str(kernel) for name in WAITING):
            raise RuntimeError(f"{kernel} is not permitted in a CUDA graph")
        outputs = kernel(*args, **kwargs or {})
        self.tape.append((kernel, args, kwargs or {}, outputs))
        return outputs

    def replay(self):
        for kernel, args, kwargs, outputs in self.tape:
            for old, new in zip(*map(tree_leaves, (outputs, kernel(*args, **kwargs))), strict=True):
                if old.data_ptr() != new.data_ptr():
                    old.copy_(new)

    def pool(self):
        return None


def emulate(patch):
    stream = SimpleNamespace(wait_stream=lambda other: None, synchronize=lambda: None)
    patch.setattr(torch.cuda, "Stream", lambda **options: stream)
    patch.setattr(torch.cuda, "current_stream", lambda: stream)
    patch.setattr(torch.cuda, "stream", nullcontext)
    patch.setattr(torch.cuda, "CUDAGraph", Graph)
    patch.setattr(torch.cuda, "graph", lambda graph, *arguments, **options: graph)
