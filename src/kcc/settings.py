"""What a user can choose. `Settings` shape a model and are stored in it; a `Runtime` is not."""

from __future__ import annotations

from dataclasses import dataclass
from numbers import Integral
from typing import TYPE_CHECKING

from kcc.errors import InputError

if TYPE_CHECKING:
    from kcc.method.bank import Rules

DEFAULT_BACKBONE = "facebook/dinov2-with-registers-base"

CHOICES = {
    "method": ("contrast", "paper"),
    "quality": ("fast", "best"),
    "foreground": ("auto", "none", "sam"),
    "device": ("auto", "cpu", "cuda", "mps"),
    "engine": ("auto", "openvino", "torch"),
}
RANGES = {
    "n_prototypes": (1, 10_000),
    "shortlist_size": (1, 64),
    "n_keypoints": (1, 64),
    "n_votes": (1, 64),
    "seed": (0, 2**32 - 1),
}
# The paper's are as published; ours were chosen on validation splits.
DEFAULTS = {
    "contrast": {"n_prototypes": 64, "shortlist_size": 4, "n_keypoints": 16},
    "paper": {"n_prototypes": 10, "shortlist_size": 3, "n_keypoints": 8},
}
SIZES = {"fast": 224, "best": 336}


@dataclass(frozen=True)
class Settings:
    """`KeypointCountingClassifier` documents each field. Make one with `Settings.of`."""

    method: str
    n_prototypes: int
    shortlist_size: int
    n_keypoints: int
    n_votes: int = 6
    quality: str = "fast"
    foreground: str = "auto"
    foreground_word: str | None = None
    seed: int = 0

    @classmethod
    def of(cls, method: str = "contrast", **given: object) -> Settings:
        """Settings in which whatever is left out or None has the method's default."""
        _check("method", method)
        chosen = {name: value for name, value in given.items() if value is not None}
        return cls(method, **DEFAULTS[method] | chosen)  # type: ignore[arg-type]

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            _check(name, value)
            if name in RANGES:
                object.__setattr__(self, name, int(value))  # a parameter grid has NumPy's integers
        if self.method == "contrast" and (self.shortlist_size < 2 or self.shortlist_size % 2):
            raise InputError("shortlist_size must be even for contrast: half goes to each rival")
        if self.foreground_word and self.foreground != "sam":
            raise InputError("foreground_word needs foreground 'sam'")

    @property
    def size(self) -> int:
        """The side of the square that the backbone sees, in pixels."""
        return SIZES[self.quality]

    @property
    def merges(self) -> bool:
        """Whether background tokens may be merged, which trusts the backbone's attention."""
        return (self.method, self.quality, self.foreground) == ("contrast", "fast", "auto")

    @property
    def rules(self) -> Rules:
        from kcc.method.bank import Rules

        published = self.method == "paper"
        return Rules(published, self.n_prototypes, self.shortlist_size, self.n_votes, self.seed)


@dataclass(frozen=True)
class Runtime:
    device: str = "auto"
    engine: str = "auto"
    cache: bool = False
    """Whether tokens are kept on the disk for the next call."""

    def __post_init__(self) -> None:
        _check("device", self.device)
        _check("engine", self.engine)


def _check(name: str, value: object) -> None:
    if name in CHOICES and value not in CHOICES[name]:
        raise InputError(f"{name} must be one of {', '.join(CHOICES[name])}, not {value!r}")
    if name in RANGES:
        low, high = RANGES[name]
        if isinstance(value, bool) or not (
            isinstance(value, Integral) and low <= int(value) <= high
        ):
            raise InputError(f"{name} must be a whole number from {low} to {high}, not {value!r}")
