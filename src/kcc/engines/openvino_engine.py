"""The CPU engine: DINOv2 on OpenVINO, a photo on each core, or a lone photo on all of them."""

import hashlib
import json
import os
import threading
from collections.abc import Sequence
from queue import SimpleQueue
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open

from kcc.cache import Cache
from kcc.cores import core_count, single_threaded_blas
from kcc.engines.backbone import Backbone
from kcc.engines.base import Engine
from kcc.engines.dinov2_graph import SOURCES, Dinov2Graph
from kcc.engines.int8 import sums_are_exact
from kcc.engines.openvino_import import ov
from kcc.errors import InputError, KccError
from kcc.method.arrays import Array
from kcc.method.tokens import Tokens

LOADING_ATTEMPTS = 3

_graphs = Cache("graphs", 2 << 30)


class OpenVinoEngine(Engine):
    def __init__(self, backbone: Backbone, size: int, merge: bool) -> None:
        core, cores = ov.Core(), core_count()
        abilities = core.get_property("CPU", "OPTIMIZATION_CAPABILITIES")
        code = hashlib.sha256(b"".join(path.read_bytes() for path in SOURCES)).hexdigest()
        cap = os.getenv("ONEDNN_MAX_CPU_ISA") or os.getenv("DNNL_MAX_CPU_ISA")
        machine = core.get_property("CPU", "FULL_DEVICE_NAME"), cap
        key = f"{backbone.digest} {size} {merge} {code} {ov.get_version()} {machine} {abilities}"
        super().__init__(key, size, batch=1, workers=cores)

        options = {
            # OpenVINO lists the hardware's abilities even where a cap takes them away.
            "INFERENCE_PRECISION_HINT": "bf16" if "BF16" in abilities and not cap else "f32",
            "DYNAMIC_QUANTIZATION_GROUP_SIZE": 0,  # the graph rounds its own inputs
            "NUM_STREAMS": cores,
            "INFERENCE_NUM_THREADS": cores,
            "ENABLE_HYPER_THREADING": True,
            "ENABLE_CPU_PINNING": False,  # two processes would pin themselves to the same cores
        }
        if (blob := _graphs.get_checked(key)) is None:
            with single_threaded_blas():  # or the number of cores would change the rounded weights
                graph = _build(backbone, size, merge, sums_are_exact(core))
            blob = core.compile_model(graph, "CPU", options).export_model().getbuffer()
            del graph
            _graphs.put_checked(key, bytes(blob))
        self._each_core = self._all_cores = _Streams(core, blob, options)
        if cores > 1:
            self._all_cores = _Streams(core, blob, options | {"NUM_STREAMS": 1})

    def tokens(self, pixels: Sequence[Array], alone: bool = False) -> Tokens:
        idle = alone and not (self._each_core.busy or self._all_cores.busy)
        results = (self._all_cores if idle else self._each_core).run(pixels)
        if len(results) == 1:
            return Tokens(*results[0])
        return Tokens(*map(np.concatenate, zip(*results, strict=True)))


class _Streams:
    """A compiled graph, spread over the cores in one way. It is loaded when first run."""

    def __init__(self, core: Any, blob: memoryview, options: dict[str, Any]) -> None:
        self._core = core
        self._blob = np.frombuffer(blob, np.uint8)  # the loaded graph reads its weights from here
        self._options = options
        self._loading = threading.Lock()
        self._count = 0
        self._free: SimpleQueue[Any] = SimpleQueue()

    @property
    def busy(self) -> bool:
        return self._loading.locked() or self._free.qsize() < self._count

    def run(self, pixels: Sequence[Array]) -> list[tuple[Array, ...]]:
        with self._loading:
            if not self._count:
                for request in self._load():
                    self._free.put(request)
                self._count = self._free.qsize()
        request = self._free.get()
        try:
            return [request.infer([photo[None]]).to_tuple() for photo in pixels]
        finally:
            self._free.put(request)

    def _load(self) -> list[Any]:
        """A request for each stream.

        Streams share their weights, and OpenVINO has been seen, rarely and in silence, to set one
        up with wrong ones. So they must first give the same tokens for the same pixels.
        """
        for _ in range(LOADING_ATTEMPTS):
            blob = ov.Tensor(self._blob, shared_memory=True)
            graph = self._core.import_model(blob, "CPU", self._options)
            requests = [graph.create_infer_request() for _ in range(self._options["NUM_STREAMS"])]
            if len(requests) == 1 or _agree(requests, tuple(graph.input().shape)):
                return requests
        raise KccError("OpenVINO gives different tokens on different cores: try --engine torch")


def _agree(requests: list[Any], shape: tuple[int, ...]) -> bool:
    noise = np.random.default_rng(0).integers(256, size=shape, dtype=np.uint8)
    for request in requests:  # all at once, so that each lands on a stream of its own
        request.start_async([noise])
    for request in requests:
        request.wait()
    return len({request.get_output_tensor(0).data.tobytes() for request in requests}) == 1


def _build(backbone: Backbone, size: int, merge: bool, wide: bool) -> Any:
    folder = backbone.folder()
    config = json.loads((folder / "config.json").read_bytes())
    try:
        with safe_open(folder / "model.safetensors", "np") as file:

            def weights(name: str) -> Array:
                return file.get_tensor(name).astype(np.float32, copy=False)

            return Dinov2Graph(config, weights, wide).build(size, merge)
    except (SafetensorError, TypeError, FileNotFoundError) as error:
        raise InputError(
            f"{backbone.id}: the weights are not laid out like the published DINOv2's ({error}); "
            "try --engine torch"
        ) from error
