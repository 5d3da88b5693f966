"""What every engine offers."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from kcc.errors import PhotoError
from kcc.method.arrays import Array
from kcc.method.tokens import Tokens
from kcc.photos import Source, read_photo


class Loaded(NamedTuple):
    """A photo that is ready for the backbone."""

    name: str
    width: int
    height: int
    pixels: Array
    """(size, size, 3) uint8 RGB, squashed to a square."""
    image: Image.Image | None
    """The upright photo, perhaps reduced. An engine may leave it out unless asked."""


class Engine(ABC):
    """Safe to call from the `workers` threads of `pool`, each with up to `batch` photos."""

    outruns_cache = False
    """Whether it works out tokens sooner than a disk could hand them back."""

    def __init__(self, key: str, size: int, batch: int, workers: int) -> None:
        self.key = key
        """Differs between any two engines whose tokens differ."""
        self.size = size
        self.batch = batch
        self.workers = workers
        self.pool = ThreadPoolExecutor(workers, "kcc", self.start_worker)

    @abstractmethod
    def tokens(self, pixels: Sequence[Array], alone: bool = False) -> Tokens:
        """Run the backbone on the `pixels` of loaded photos. The result is on the device.

        `alone` says that the job has no other photos for the other workers.
        """

    def start_worker(self) -> None:  # noqa: B027
        """Called once on each thread of `pool`."""

    def warm_up(self) -> None:
        """Do now whatever would slow the first photos."""
        for alone in (False, True):
            self.tokens([np.zeros((self.size, self.size, 3), np.uint8)], alone)

    def load(self, photos: Sequence[tuple[Source, str]], images: bool) -> list[Loaded | PhotoError]:
        """Decode (source, name) pairs. With `images`, every result has its image."""
        return [load_photo(source, name, self.size) for source, name in photos]

    def move(self, array: Array) -> Array:
        """A NumPy array, on the engine's device."""
        return array

    def run[T](self, function: Callable[..., T], *arguments: Any, **options: Any) -> T:
        """Call a pure function of batches that are on the device, and must stay there.

        An engine may record the call and replay it for as long as `function` lives.
        """
        return function(*arguments, **options)

    def within_memory[J, T](
        self, work: Callable[[Sequence[J]], list[T]], jobs: Sequence[J]
    ) -> list[T]:
        """`work(jobs)`, in smaller batches if the device's memory runs out."""
        return work(jobs)


def load_photo(source: Source, name: str, size: int) -> Loaded | PhotoError:
    try:
        photo = read_photo(source, size, name)
    except PhotoError as error:
        return error
    pixels = np.asarray(photo.image.resize((size, size), Image.Resampling.BICUBIC))
    return Loaded(photo.name, photo.width, photo.height, pixels, photo.image)
