"""Every pixel format and colour profile, brought to 8-bit sRGB on white."""

from __future__ import annotations

import io
from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from kcc.photos.arrays import to_8_bit, white_level

if TYPE_CHECKING:
    from PIL.ImageCms import ImageCmsTransform

_BITS_PER_SAMPLE, _PHOTOMETRIC, _WHITE_IS_ZERO = 258, 262, 0
_PQ, _HLG = 16, 18
# From linear light in the primaries of BT.2020 (9) and of Display P3 (12).
_TO_SRGB = {
    9: [[1.6605, -0.5876, -0.0728], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1187]],
    12: [[1.2249, -0.2249, 0.0], [-0.0421, 1.0421, 0.0], [-0.0196, -0.0786, 1.0983]],
}


def is_deep(image: Image.Image) -> bool:
    """Whether `image` is grey with more than 8 bits, which Pillow's `convert` would clip."""
    return image.mode[0] in "IF"


def flatten(image: Image.Image, factor: int) -> Image.Image:
    """`image` as opaque L, RGB or CMYK, `factor` times smaller. It may be `image` itself."""
    if image.mode in ("L", "RGB", "CMYK") and not image.has_transparency_data:
        return image.reduce(factor) if factor > 1 else image
    white = _white_level(image) if is_deep(image) else 255
    if factor == 1:
        flat = _opaque(image, white)
    else:  # in strips, so that a huge photo is in memory once and not once for each step
        strips = [_opaque(strip, white).reduce(factor) for strip in _strips(image, factor * 16)]
        flat = Image.fromarray(np.concatenate([np.asarray(strip) for strip in strips]))
    # Pillow inverts such a TIFF only if it has 8 bits or fewer.
    if is_deep(image) and getattr(image, "tag_v2", {}).get(_PHOTOMETRIC) == _WHITE_IS_ZERO:
        return flat.point(range(255, -1, -1))
    return flat


def _strips(image: Image.Image, rows: int) -> Iterator[Image.Image]:
    for top in range(0, image.height, rows):
        yield image.crop((0, top, image.width, min(top + rows, image.height)))


def _white_level(image: Image.Image) -> int:
    if getattr(image, "tag_v2", {}).get(_BITS_PER_SAMPLE) == (12,):
        return 4095
    ranges = np.array([(a.min(), a.max()) for a in map(np.asarray, _strips(image, 256))])
    return white_level(float(ranges.min()), float(ranges.max()), ranges.dtype)


def _opaque(image: Image.Image, white: int) -> Image.Image:
    if is_deep(image):
        values = np.asarray(image)
        grey = to_8_bit(values, white)
        if "transparency" in image.info:
            grey[values == image.info["transparency"]] = 255
        return Image.fromarray(grey)
    mode = "L" if image.mode in ("1", "L", "LA", "La") else "RGB"
    if not image.has_transparency_data:
        return image.convert(mode)
    key = image.info.get("transparency")
    if isinstance(key, tuple) and max(key) > 255:  # Pillow cut the pixels to 8 bits, but not this
        image = image.copy()
        image.info["transparency"] = tuple(value >> 8 for value in key)
    see_through = image.convert(f"{mode}A")
    paper = Image.new(mode, image.size, "white")
    paper.paste(see_through, mask=see_through)
    return paper


def to_srgb(image: Image.Image, info: Mapping[Any, Any]) -> Image.Image:
    """An L, RGB or CMYK image as RGB, through the colour profile in its file's `info`."""
    profile = info.get("icc_profile")
    if profile and isinstance(profile, bytes) and (transform := _transform(profile, image.mode)):
        return transform.apply(image)
    image = image if image.mode == "RGB" else image.convert("RGB")
    if not profile and (codes := info.get("nclx_profile")):
        return _from_codes(image, codes["color_primaries"], codes["transfer_characteristics"])
    return image


def _from_codes(image: Image.Image, primaries: int, transfer: int) -> Image.Image:
    """A HEIF file may name its colour space by the numbers of ITU-T H.273, not by a profile."""
    if primaries not in _TO_SRGB and transfer not in (_PQ, _HLG):
        return image
    light = _light(np.linspace(0, 1, 256), transfer).astype(np.float32)[np.asarray(image)]
    light = (light @ np.array(_TO_SRGB.get(primaries, np.eye(3)), np.float32).T).clip(0, 1)
    signal = np.where(light <= 0.0031308, 12.92 * light, 1.055 * light ** (1 / 2.4) - 0.055)
    return Image.fromarray(to_8_bit(signal, 1))


def _light(signal: NDArray[Any], transfer: int) -> NDArray[Any]:
    """Linear light. For HDR, 1 is the reference white of ITU-R BT.2408."""
    if transfer == _PQ:
        root = signal ** (1 / 78.84375)
        ratio = (root - 0.8359375).clip(0) / (18.8515625 - 18.6875 * root)
        return 10000 / 203 * ratio ** (1 / 0.1593017578125)
    if transfer == _HLG:
        bright = (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12
        return 1000 / 203 * np.where(signal <= 0.5, signal**2 / 3, bright) ** 1.2
    return np.where(signal <= 0.04045, signal / 12.92, ((signal + 0.055) / 1.055) ** 2.4)


@lru_cache(maxsize=16)
def _transform(profile: bytes, mode: str) -> ImageCmsTransform | None:
    from PIL import ImageCms

    try:
        transform = ImageCms.buildTransform(
            ImageCms.ImageCmsProfile(io.BytesIO(profile)),
            ImageCms.createProfile("sRGB"),
            mode,
            "RGB",
            flags=ImageCms.Flags.NOCACHE,  # threads share the transform
        )
    except (OSError, ImageCms.PyCMSError):
        return None  # viewers too ignore a profile that is damaged or for another colour space
    # There are many spellings of sRGB. Going through one would cost time and only add rounding.
    probe = Image.frombytes(mode, (1024, 1), np.random.default_rng(0).bytes(1024 * len(mode)))
    change = np.asarray(transform.apply(probe), int) - np.asarray(probe.convert("RGB"))
    return transform if np.abs(change).max() > 2 else None
