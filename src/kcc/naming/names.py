"""The part names that a model keeps."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from kcc.collection import Collection
from kcc.method.arrays import ABSENT
from kcc.method.parts import PartClassifier, name_keypoints


@dataclass(frozen=True, eq=False)
class Names:
    """Names are worked out from descriptors when asked for, so added photos have them too."""

    parts: tuple[str, ...] = ()
    classifier: PartClassifier | None = None
    as_segments: bool = False
    """Whether keypoint k of every photo is the segment of `parts[k]`."""
    corrections: Mapping[tuple[str, int], str | None] = field(default_factory=dict)
    """The user's own word for (a photo's digest, a keypoint's number)."""

    def of(self, collection: Collection, index: int) -> list[str | None]:
        """The name of each keypoint of a training photo."""
        digest, numbers = (
            collection.records[index].digest,
            range(collection.features.present.shape[1]),
        )
        if not (self.parts or self.corrections):
            return [None] * len(numbers)
        parts = [number if self.as_segments else ABSENT for number in numbers]
        if self.classifier is not None and not self.as_segments:
            parts = name_keypoints(self.classifier, collection.features.take([index]))[0].tolist()
        names = dict(enumerate(self.parts))
        return [self.corrections.get((digest, n), names.get(part)) for n, part in enumerate(parts)]

    def within(self, collection: Collection) -> Names:
        """Without the corrections of photos that are gone."""
        digests = {record.digest for record in collection.records}
        kept = {key: name for key, name in self.corrections.items() if key[0] in digests}
        return replace(self, corrections=kept)
