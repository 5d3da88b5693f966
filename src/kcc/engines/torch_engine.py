"""The engine of the torch extra: any ViT, on a CPU or in batches on a GPU."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from typing import Any, NamedTuple

import numpy as np
import torch
from threadpoolctl import ThreadpoolController

from kcc.cores import core_count
from kcc.engines.backbone import Backbone
from kcc.engines.base import Engine, Loaded, load_photo
from kcc.engines.cuda_graphs import Recorder
from kcc.engines.torch_backbone import first_line, load_backbone
from kcc.engines.torch_tokens import NotAVitError, token_reader
from kcc.engines.turns import Turns
from kcc.errors import InputError, KccError, PhotoError
from kcc.method.arrays import Array, to_numpy
from kcc.method.tokens import Tokens
from kcc.photos import Source
from kcc.queues import batches


class Plan(NamedTuple):
    """How to use one kind of device."""

    batch: int
    half: bool
    resident: bool
    """Whether tokens stay on the device for the method. If not, NumPy takes over."""
    decodes: bool
    """Whether plain JPEGs are decoded and resized there too."""
    records: bool
    """Whether the work is replayed as CUDA graphs."""


PLANS = {
    "cpu": Plan(batch=1, half=False, resident=False, decodes=False, records=False),
    "cuda": Plan(batch=128, half=True, resident=True, decodes=True, records=True),
    "mps": Plan(batch=32, half=True, resident=False, decodes=False, records=False),
}
# While one batch is on the device, others are being read, decoded and turned into explanations.
BATCHES_IN_FLIGHT = 4
# Other backbones may wait for the device in mid-pass, which a CUDA graph cannot hold.
RECORDABLE = ("dinov2", "dinov2_with_registers", "vit", "siglip", "siglip_vision_model")


def choose_device(name: str) -> torch.device:
    """The device that `name` (auto, cpu, cuda or mps) stands for on this machine."""
    there = {"cuda": torch.cuda.is_available(), "mps": torch.mps.is_available(), "cpu": True}
    if name == "auto":
        name = next(kind for kind, available in there.items() if available)
    if not there[name]:
        raise InputError(f"torch finds no {name} device on this machine: use device cpu or auto")
    return torch.device(name)


class TorchEngine(Engine):
    def __init__(self, backbone: Backbone, size: int, device: str) -> None:
        self.device = choose_device(device)
        self.plan = plan = PLANS[self.device.type]
        self.dtype = torch.float16 if plan.half else torch.float32
        module, normalisation = load_backbone(backbone)
        key = f"{backbone.digest} {size} {normalisation} {torch.__version__} {self.device} {plan}"
        # Metal takes commands from one thread at a time.
        in_flight = 1 if self.device.type == "mps" else BATCHES_IN_FLIGHT
        super().__init__(key, size, plan.batch, core_count() if plan.batch == 1 else in_flight)
        self._readers = ThreadPoolExecutor(core_count(), thread_name_prefix="kcc-read")
        self._openmp = ThreadpoolController().select(user_api="openmp")
        self._turns = Turns()
        self.outruns_cache = plan.resident
        self._recorder = Recorder(self._turns) if plan.records else None

        # A user's module may make float32 tensors of its own, which only autocast copes with.
        self._autocast = plan.half and backbone.kind == "module"
        try:
            module.to(self.device, torch.float32 if self._autocast else self.dtype)
            mean, deviation = (torch.tensor(one, device=self.device) * 255 for one in normalisation)
            read, given = token_reader(module), torch.float32 if self._autocast else self.dtype
            self._forward = lambda rgb: read(
                ((rgb - mean) / deviation).permute(0, 3, 1, 2).to(given)
            )
            self._recordable = backbone.family in RECORDABLE
            to_numpy(self.tokens([np.zeros((size, size, 3), np.uint8)]).whole)
        except NotAVitError as error:
            raise InputError(f"{backbone.id} is not a ViT that kcc can use: {error}") from None
        except Exception as error:  # a user's module may raise anything
            reason = f"photos of {size} x {size} on {self.device}: {first_line(error)}"
            raise InputError(f"{backbone.id} fails on {reason}") from error

    def start_worker(self) -> None:
        if self.device.type == "cuda":
            # A stream of its own, or its decoding would wait for another batch's backbone.
            torch.cuda.set_stream(torch.cuda.Stream(priority=-1))

    def tokens(self, pixels: Sequence[Array], alone: bool = False) -> Tokens:
        with self._computing():
            batch = self._stack(pixels)
            tokens = self.run(self._forward, batch) if self._recordable else self._forward(batch)
        if self.plan.resident:
            return tokens
        return Tokens(*(to_numpy(array.float()) for array in tokens))

    def load(self, photos: Sequence[tuple[Source, str]], images: bool) -> list[Loaded | PhotoError]:
        if len(photos) == 1 and (images or not self.plan.decodes):
            return super().load(photos, images)
        decoded: dict[int, Loaded] = {}
        if self.plan.decodes and not images:
            from kcc.engines.torch_decoding import decode_plain

            decoded = decode_plain(photos, self.size, self.device)
        others = (photo for place, photo in enumerate(photos) if place not in decoded)
        read = self._readers.map(lambda photo: load_photo(photo[0], photo[1], self.size), others)
        return [decoded.get(place) or next(read) for place in range(len(photos))]

    def move(self, array: Array) -> Array:
        return torch.tensor(array, device=self.device) if self.plan.resident else array

    def run[T](self, function: Callable[..., T], *arguments: Any, **options: Any) -> T:
        run = self._recorder.run if self._recorder else super().run
        return run(function, *arguments, **options)

    def within_memory[J, T](
        self, work: Callable[[Sequence[J]], list[T]], jobs: Sequence[J]
    ) -> list[T]:
        results = []
        for some in batches(jobs, self.batch):
            with self._turns.shared():
                done = _unless_out_of_memory(work, some)
            results += self._in_smaller_batches(work, some) if done is None else done
        return results

    def _in_smaller_batches[J, T](
        self, work: Callable[[Sequence[J]], list[T]], jobs: Sequence[J]
    ) -> list[T]:
        results: list[T] = []
        # Alone on the device, or another thread's batch could make even one photo seem too much.
        with self._turns.alone():
            self.batch = min(self.batch, max(1, len(jobs) // 2))
            done = None
            while some := jobs[len(results) : len(results) + self.batch]:
                if self._recorder and done is None:
                    self._recorder.forget()
                if (done := _unless_out_of_memory(work, some)) is not None:
                    results += done
                elif len(some) > 1:
                    self.batch = len(some) // 2
                else:
                    raise KccError(f"the {self.device} device has too little memory for one photo")
        return results

    def _stack(self, pixels: Sequence[Array]) -> torch.Tensor:
        """One copy to the device for all the photos that are not there yet."""
        host = [photo for photo in pixels if isinstance(photo, np.ndarray)]
        moved = iter(torch.from_numpy(np.stack(host)).to(self.device) if host else ())
        return torch.stack([next(moved) if isinstance(one, np.ndarray) else one for one in pixels])

    @contextmanager
    def _computing(self) -> Iterator[None]:
        with torch.no_grad(), ExitStack() as stack:
            if self._autocast:
                stack.enter_context(torch.autocast(self.device.type, self.dtype))
            if self.plan.batch == 1:
                # Each core has a photo of its own. torch.set_num_threads would change the user's
                # setting; OpenMP's holds for this thread alone, once torch has made its own.
                torch.get_num_threads()
                stack.enter_context(self._openmp.limit(limits=1))
            yield


def _unless_out_of_memory[J, T](
    work: Callable[[Sequence[J]], list[T]], jobs: Sequence[J]
) -> list[T] | None:
    """None if memory ran out. The traceback, which holds the batch's tensors, is gone by then."""
    try:
        return work(jobs)
    except RuntimeError as error:
        # MPS and CUDA's own libraries do not raise torch's class for it.
        words = "out of memory", "ALLOC_FAILED"
        if isinstance(error, torch.OutOfMemoryError) or any(one in str(error) for one in words):
            return None
        raise
