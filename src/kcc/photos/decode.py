"""From a source to decoded pixels, with every failure turned into a PhotoError."""

import io
import os
import stat
import struct
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from PIL import ExifTags, Image

from kcc.errors import PhotoError
from kcc.photos.arrays import array_image
from kcc.photos.formats import FORMATS, open_image
from kcc.photos.limits import PAST_LIMIT, check_size, pillow_limit
from kcc.photos.sources import Deferred, Source, UnreadableError, Upload

# A photo up to this size is never reduced, so that it gives the same pixels in every format.
ORDINARY_SIDE = 1280
_HUGE_PIXELS = 60_000_000

_TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
# Huge photos take turns, or else memory would grow with the number of threads.
_one_huge_photo = threading.Lock()
# A caller may list one unloaded image twice, and Pillow cannot load it in two threads at once.
_loading = [threading.Lock() for _ in range(61)]


@dataclass(frozen=True, slots=True)
class Decoded:
    """Pixels as they are stored. `image` may be the caller's own, and must not be changed."""

    image: Image.Image
    size: tuple[int, int]  # of the upright, full-size original
    orientation: int

    def upright(self, image: Image.Image) -> Image.Image:
        """`image`, which was made from these pixels, turned the right way up."""
        return image.transpose(_TURNS[self.orientation]) if self.orientation > 1 else image


@contextmanager
def naming_errors(name: str) -> Iterator[None]:
    """Turn whatever goes wrong with one photo into a PhotoError."""
    try:
        yield
    except UnreadableError as error:
        raise PhotoError(name, str(error)) from None
    except MemoryError:
        raise PhotoError(name, "there is not enough memory to decode it") from None
    except (Image.DecompressionBombError, Image.DecompressionBombWarning):
        raise PhotoError(name, f"it is {PAST_LIMIT}") from None
    except ImportError:
        raise  # a broken installation is not the photo's fault
    except Exception as error:  # on damaged input, decoders raise errors of nearly every type
        # Only the system's own words are quoted: a library's may hold an absolute path.
        if isinstance(error, OSError) and error.strerror and error.filename is not None:
            reason = error.strerror[0].lower() + error.strerror[1:]
        elif "truncated" in str(error).lower():
            reason = "the file is cut short"
        else:
            reason = "the file is damaged, or is a kind of its format that cannot be decoded"
        raise PhotoError(name, reason) from error


def fetch(source: Source) -> Source:
    """The source itself, or the one that a Deferred stands for."""
    while isinstance(source, Deferred):
        try:
            source = source.load()
        except UnreadableError:
            raise
        except Exception as error:  # a dataset's own code may raise anything
            reason = f"the dataset could not load it ({type(error).__name__})"
            raise UnreadableError(reason) from error
    return source


def is_array(source: object) -> bool:
    """Whether `source` is an array or a tensor. numpy's own strings are paths."""
    return hasattr(source, "__array__") and not isinstance(source, str | bytes | Image.Image)


@contextmanager
def decode(source: Source, least_side: int | None = None) -> Iterator[Decoded]:
    """Decode `source`. A large file may be decoded smaller, down to `least_side` pixels a side."""
    with ExitStack() as stack:
        if is_array(source):
            image = array_image(source)
        elif isinstance(source, Image.Image):
            image = source
            stack.enter_context(_loading[id(image) % len(_loading)])
            if getattr(image, "tile", None) and image.format not in FORMATS:
                raise UnreadableError(
                    f"kcc does not decode {image.format}: call load() on it first"
                )
        elif isinstance(source, Upload):
            image = open_image(io.BytesIO(source.data), source.name)
        elif isinstance(source, str | os.PathLike):
            path = Path(source)
            image = open_image(stack.enter_context(_open_file(path)), path.name)
        else:
            raise UnreadableError(
                f"{type(source).__name__} is not a photo: pass a path, a PIL image or an array"
            )
        width, height = image.size
        check_size(width, height)
        if least_side and image is not source and max(width, height) > ORDINARY_SIDE:
            # A HEIF draft is the file's thumbnail, compressed too hard to use near its own size.
            side = 2 * least_side if image.format == "HEIF" else least_side
            image.draft(None, (side, side))
        # A progressive JPEG is held at full size inside the decoder, whatever the draft.
        held = width * height if image.info.get("progressive") else image.width * image.height
        if held > _HUGE_PIXELS:
            stack.enter_context(_one_huge_photo)
        if pillow_limit.is_near(image.width * image.height):
            stack.enter_context(pillow_limit.raised())
        image.load()
        orientation = _orientation(image)  # after loading, which is when Pillow turns a TIFF
        yield Decoded(image, (height, width) if orientation > 4 else (width, height), orientation)


def _open_file(path: Path) -> io.BufferedReader:
    if "\0" in str(path):
        raise UnreadableError("no such file or directory")
    try:
        mode = path.stat().st_mode
    except FileNotFoundError:
        if path.is_symlink():
            raise UnreadableError("a link to a file that is gone") from None
        raise
    if stat.S_ISDIR(mode):
        os.scandir(path).close()  # for a folder that cannot be listed, this gives the reason
        raise UnreadableError("a folder, not a photo")
    if not stat.S_ISREG(mode):
        raise UnreadableError("a pipe or a device, not a file")
    return path.open("rb")


def _orientation(image: Image.Image) -> int:
    try:
        value = image.getexif().get(ExifTags.Base.Orientation)
    except (SyntaxError, ValueError, OSError, struct.error):
        return 1  # a viewer shows a photo with damaged EXIF data as it is stored
    return value if isinstance(value, int) and value in _TURNS else 1
