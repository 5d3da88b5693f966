"""The forms in which a photo arrives, and the one in which it leaves."""

from __future__ import annotations

import os
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Protocol

from PIL import Image

from kcc.files import PathLike


@dataclass(frozen=True, slots=True)
class Upload:
    """The bytes of an image file."""

    name: str
    data: bytes = field(repr=False)


@dataclass(frozen=True, slots=True)
class Deferred:
    """A photo that is fetched when it is read, so that a dataset is never all in memory."""

    name: str
    load: Callable[[], Source] = field(repr=False)


class Pixels(Protocol):
    """A numpy array or a torch tensor."""

    def __array__(self) -> Any: ...


type Source = PathLike | Image.Image | Pixels | Upload | Deferred


@dataclass(frozen=True, slots=True)
class Photo:
    """A photo as a person sees it.

    `width` and `height` are those of the upright, full-size original. `image` is the whole frame,
    upright, in sRGB and without metadata; it is smaller than the original if that is large.
    """

    name: str
    width: int
    height: int
    image: Image.Image


class UnreadableError(Exception):
    """Why a photo cannot be read. The caller, who knows its name, makes a PhotoError of it."""


def source_name(source: Source, default: str = "photo") -> str:
    """The path as given, the name that the source carries, or else `default`."""
    if isinstance(source, str | os.PathLike):
        return os.fsdecode(source)
    return source.name if isinstance(source, Upload | Deferred) else default
