"""The one value from which the label, the JSON, the picture and the page are all read."""

from __future__ import annotations

import json
from collections.abc import Hashable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from kcc.files import PathLike, atomic

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray
    from PIL.Image import Image

type Label = Hashable
type Verdict = Literal["clear", "close", "unfamiliar"]


@dataclass(frozen=True, slots=True, eq=False)
class Segment:
    """The part of a photo that one keypoint stands for."""

    box: tuple[float, float, float, float]
    """Left, top, right and bottom of the area that `cells` spans, in pixels of the original."""
    cells: NDArray[np.bool_]
    """(rows, columns): True where the segment lies."""


@dataclass(frozen=True, slots=True)
class Keypoint:
    """A point on a photo's object, in pixels of the upright, full-size original."""

    number: int
    x: float
    y: float
    name: str | None
    segment: Segment = field(repr=False, compare=False)


@dataclass(frozen=True, slots=True)
class Prototype:
    """A training photo that a new photo is compared with."""

    id: int
    label: Label
    source: str
    width: int
    height: int
    thumbnail: bytes = field(repr=False)
    """An upright JPEG with the original's aspect ratio."""


@dataclass(frozen=True, slots=True)
class Match:
    """A keypoint of the photo and its partner in a prototype: one vote for that prototype's class.

    Coordinates are pixels of the upright, full-size originals.
    """

    x: float
    y: float
    name: str | None
    prototype: int
    prototype_x: float
    prototype_y: float
    segment: Segment = field(repr=False, compare=False)
    prototype_segment: Segment = field(repr=False, compare=False)
    prototype_keypoint: int = 0
    """The number of the partner among its prototype's keypoints."""

    def to_dict(self) -> dict[str, Any]:
        return {
            "x": self.x,
            "y": self.y,
            "name": self.name,
            "prototype": self.prototype,
            "prototype_x": self.prototype_x,
            "prototype_y": self.prototype_y,
            "prototype_keypoint": self.prototype_keypoint,
        }


@dataclass(frozen=True)
class Explanation:
    """Why a photo has its label. `votes`, `label` and `tie` are counted from `matches`."""

    image: str
    width: int
    height: int
    shortlist: tuple[Prototype, ...]
    """Nearest first, so that a tie goes to the tied class that comes first here."""
    matches: tuple[Match, ...]
    verdict: Verdict
    probabilities: NDArray[np.float64] = field(repr=False, compare=False)
    """The calibrated chance of each of the model's classes. That of `label` is the highest."""
    photo: Image | None = field(default=None, repr=False, compare=False)
    """A reduced upright copy to draw on."""
    digest: str | None = field(default=None, repr=False, compare=False)
    """Equal for copies of one photo."""

    @property
    def probability(self) -> float:
        """The calibrated chance that `label` is right."""
        return float(self.probabilities.max())

    @property
    def votes(self) -> dict[Label, int]:
        """Votes for every shortlisted class, the winner first."""
        return dict(self._count)

    @cached_property
    def _count(self) -> list[tuple[Label, int]]:
        labels = {prototype.id: prototype.label for prototype in self.shortlist}
        count = dict.fromkeys(labels.values(), 0)
        for match in self.matches:
            count[labels[match.prototype]] += 1
        return sorted(count.items(), key=lambda item: -item[1])

    @property
    def label(self) -> Any:
        """The class with most votes, in the type in which the labels were given."""
        return self._count[0][0]

    @property
    def tie(self) -> bool:
        """Whether the nearest prototype had to settle the count."""
        first, *others = self.votes.values()
        return first in others

    @property
    def complexity(self) -> int:
        """How many prototypes a reader must inspect."""
        return len({match.prototype for match in self.matches})

    @property
    def sentence(self) -> str:
        """The count in words; also the picture's alt text."""
        from kcc.sentence import sentence

        return sentence(self)

    def to_dict(self) -> dict[str, Any]:
        """The object that the JSON outputs and the HTTP API give."""
        return {
            "image": self.image,
            "width": self.width,
            "height": self.height,
            "label": self.label,
            "verdict": self.verdict,
            "tie": self.tie,
            "probability": round(self.probability, 4),
            "votes": {str(label): votes for label, votes in self.votes.items()},
            "sentence": self.sentence,
            "shortlist": [
                {"id": prototype.id, "label": prototype.label, "source": prototype.source}
                for prototype in self.shortlist
            ],
            "matches": [match.to_dict() for match in self.matches],
        }

    def save(self, path: PathLike) -> None:
        """Write a .png, .svg, .pdf, .html or .json file."""
        kind = Path(path).suffix.lower().removeprefix(".")
        if kind == "json":
            content = (json.dumps(self.to_dict(), indent=2) + "\n").encode()
        else:
            from kcc.drawing import render

            content = render(self, kind)
        with atomic(path) as scratch:
            scratch.write_bytes(content)

    def _repr_mimebundle_(self, include: object = None, exclude: object = None) -> object:
        from kcc.drawing import render

        data = {"image/png": render(self, "png"), "text/plain": self.sentence}
        return data, {"image/png": {"alt": self.sentence}}
