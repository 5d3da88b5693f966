"""Names from words alone, with a vision-language model."""

import io
from collections.abc import Iterable

import numpy as np
from PIL import Image

from kcc.errors import InputError
from kcc.extras import require_extra
from kcc.method.arrays import ABSENT, Array, patch_centres, shares, unit
from kcc.method.parts import part_shapes, regress
from kcc.model import Model
from kcc.naming.edits import clean_name, clean_parts, taught
from kcc.naming.vocabulary import DEFAULT_NAMER, PARTS
from kcc.progress import Progress, silent

TEMPLATES = (
    "a close-up photo of the {part} of a {thing}.",
    "the {part} of a {thing}",
    "a {thing}'s {part}, close up",
    "{thing} {part}",
    "{part}",
)
# Words that name no part. How well they fit a keypoint is what any word would score there.
DECOYS = ("idea", "spoon", "umbrella", "ladder", "piano", "number", "section", "piece")

# Chosen on a validation split of photos with marked parts.
PHOTOS = 160
BLUR = 0.06
SMOOTHING = 20.0
LEAST_LIFT = 0.002
PART_LIFT = 0.007
FRINGE = 0.35

FEWEST = 6  # keypoints; a word can fit fewer than this by chance


def from_words(
    model: Model,
    thing: str,
    parts: Iterable[str] | None = None,
    *,
    namer: str = DEFAULT_NAMER,
    progress: Progress = silent,
) -> Model:
    """Name the keypoints of a `thing` ("bird") with `parts`, or with the built-in list for it."""
    thing = clean_name(thing)
    known = PARTS.get(thing.casefold()) or PARTS.get(thing.casefold().removesuffix("s"), ())
    if parts is None and not known:
        raise InputError(f"list the parts of a {thing}: only {', '.join(PARTS)} are built in")
    wanted = clean_parts(parts.split(",") if isinstance(parts, str) else parts or known)
    # Known parts that were not asked for still compete, or their keypoints would get other names.
    parts = known if set(wanted) <= set(known) else wanted
    require_extra("torch", "naming parts from words")
    from kcc.naming.siglip import Siglip

    siglip, collection = Siglip(namer, model.describer.runtime.device), model.collection
    prompts = [t.format(part=part, thing=thing) for part in (*parts, *DECOYS) for t in TEMPLATES]
    words = unit(
        siglip.words(prompts).reshape(len(parts) + len(DECOYS), len(TEMPLATES), -1).mean(1)
    )

    chosen = np.unique(np.linspace(0, len(collection) - 1, PHOTOS).round().astype(int))
    sample, fits = collection.features.take(chosen), []
    for row in progress(range(len(chosen)), len(chosen), "Naming"):
        image = Image.open(io.BytesIO(collection.thumbnails[chosen[row]]))
        crop, points = _object(image, sample.segments[row], sample.points[row])
        patches = siglip.patches(crop)
        apart = ((patch_centres(patches.T) - points[:, None]) ** 2).sum(axis=-1)
        fits.append(unit(shares(np.exp(-apart / (2 * BLUR**2))) @ patches) @ words.T)

    shapes = part_shapes(sample)[sample.present]
    guesses = _guess(np.stack(fits), sample.present, shapes, len(parts))
    names = [parts[one] if one != ABSENT and parts[one] in wanted else None for one in guesses]
    if not any(names):
        raise InputError(f"none of these parts of a {thing} was found in the model's photos")
    return taught(model, shapes, names, wanted)


def _object(image: Image.Image, segments: Array, points: Array) -> tuple[Image.Image, Array]:
    """The object's box, and the keypoints in 0..1 of that box."""
    cells, half = patch_centres(segments)[segments != ABSENT], 0.5 / len(segments) ** 0.5
    low, high = cells.min(axis=0, initial=1) - half, cells.max(axis=0, initial=0) + half
    box = (*np.floor(low * image.size), *np.ceil(high * image.size))
    return image.crop(box), (points - low) / (high - low)


def _guess(fits: Array, present: Array, shapes: Array, count: int) -> Array:
    """(n,) the part of each present keypoint, from how well each word fits it (B, K, words).

    One keypoint's fit is noisy, and mostly says what the whole photo shows. So a word counts only
    by how much better it fits here than elsewhere in the photo, averaged over alike keypoints.
    """
    lift = (fits - shares(present)[:, None] @ fits)[present]
    lift = lift[:, :count] - lift[:, count:].mean(axis=1, keepdims=True)
    smooth = regress(shapes, lift, SMOOTHING)(shapes)
    found = np.ones(count, bool)
    while found.any():
        scores = np.where(found, smooth, -np.inf)
        guesses = np.where(scores.max(axis=1) < LEAST_LIFT, ABSENT, scores.argmax(axis=1))
        # A part that the object lacks wins only keypoints that no word fits well.
        claimed = guesses[:, None] == np.arange(count)
        strength = np.vecdot(shares(claimed.T), lift.T)
        strength[claimed.sum(axis=0) < min(FEWEST, len(fits) / 2)] = 0
        weakest = np.where(found, strength, np.inf).argmin()
        if strength[weakest] >= PART_LIFT:
            return np.where(scores.max(axis=1) < FRINGE * strength[guesses], ABSENT, guesses)
        found[weakest] = False
    return np.full(len(shapes), ABSENT)
