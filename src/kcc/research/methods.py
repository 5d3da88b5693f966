"""Every method that can be compared, by name: fit it, and draw one of its explanations."""

import io
from collections.abc import Callable
from importlib import import_module
from typing import NamedTuple

from PIL import Image

from kcc.drawing.png import paint
from kcc.errors import InputError, MissingExtraError
from kcc.extras import has_extra
from kcc.research.fitted import Fitted
from kcc.research.pictures import scene_of
from kcc.research.tokenised import Tokenised


class Method(NamedTuple):
    title: str
    module: str
    """Of this package, with a function `fit_<name>`. Some import torch."""
    explains: bool = True
    needs_torch: bool = False


METHODS = {
    "contrast": Method("kcc contrast", "counting"),
    "paper": Method("kcc paper", "counting"),
    "kmex": Method("KMEx", "kmex"),
    "pipnet": Method("PIP-Net head", "pipnet", needs_torch=True),
    "protopnet": Method("ProtoPNet head", "protopnet", needs_torch=True),
    "knn": Method("k nearest neighbours", "black_boxes", explains=False),
    "logistic": Method("Logistic regression", "black_boxes", explains=False),
}


def can_run(name: str) -> bool:
    return not METHODS[name].needs_torch or has_extra("torch")


def require(name: str) -> Method:
    """The method of this name, or an error that says why it cannot be fitted."""
    if name not in METHODS:
        raise InputError(f"no method is called {name!r}: use {', '.join(METHODS)}")
    if not can_run(name):
        raise MissingExtraError(name, "torch")
    return METHODS[name]


def fitter(name: str) -> Callable[..., Fitted]:
    """The method's own function of training photos and a seed, with its libraries loaded."""
    return getattr(import_module(f"kcc.research.{require(name).module}"), f"fit_{name}")


def fit(name: str, train: Tokenised, seed: int = 0, **choice: int) -> Fitted:
    """A baseline is tuned on `train` alone. `choice` fixes settings of kcc or of KMEx."""
    return fitter(name)(train, seed, **choice)


def draw(fitted: Fitted, photos: Tokenised, index: int, *, hide_names: bool = False) -> bytes:
    """The explanation of one photo as a PNG.

    With `hide_names`, the label is "Class A", rivals follow as "Class B" and so on, prototypes are
    numbered from 1, no file is named, and the PNG holds nothing but pixels.
    """
    content = paint(scene_of(fitted, photos, index, hide_names))
    if not hide_names:
        return content
    bare = io.BytesIO()
    Image.open(io.BytesIO(content)).save(bare, "PNG")  # text chunks are not carried over
    return bare.getvalue()
