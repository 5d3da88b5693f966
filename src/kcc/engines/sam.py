"""The paper's foreground: SAM, prompted by our own foreground or by Grounding DINO from a word."""

import threading
from functools import cache
from typing import Any

import numpy as np
from PIL import Image

from kcc.engines.backbone import download
from kcc.extras import require_extra
from kcc.masks import mask_cells
from kcc.method.arrays import Array

SAM = "facebook/sam-vit-base"
GROUNDING_DINO = "IDEA-Research/grounding-dino-tiny"

# SAM needs gigabytes for one photo, and keeps every core busy by itself.
_one_photo = threading.Lock()


def segment_object(image: Image.Image, guess: Array, word: str | None, device: str) -> Image.Image:
    """A mask of the image's size, 255 on the object. `guess` (N,) is the backbone's foreground.

    With `word`, the object is the one that fits the word best, whatever the guess.
    """
    require_extra("torch", "the sam foreground")
    import torch

    side = round(len(guess) ** 0.5)
    # Stretched to SAM's own square, so that a very wide photo keeps its detail in both directions.
    square = image.resize((1024, 1024)) if max(image.size) > 4 * min(image.size) else image
    with _one_photo, torch.no_grad():
        box = _box_of_word(square, word, device) if word else _box_of(guess.reshape(side, side))
        masks, confidence = _masks_in(square, box, device)
    if not word:  # SAM offers a part, a larger part and the whole; the guess knows which is meant
        cells = [mask_cells(mask, len(guess)) for mask in masks]
        confidence = [(one & guess).sum() / (one | guess).sum() for one in cells]
    return masks[np.argmax(confidence)].resize(image.size, Image.Resampling.NEAREST)


def _box_of(cells: Array) -> Array:
    """Left, top, right and bottom in 0..1 of the largest connected piece."""
    from scipy import ndimage

    pieces, _ = ndimage.label(cells, np.ones((3, 3)))
    rows, columns = ndimage.find_objects(pieces)[np.bincount(pieces[cells]).argmax() - 1]
    return np.array([columns.start, rows.start, columns.stop, rows.stop]) / len(cells)


def _box_of_word(image: Image.Image, word: str, device: str) -> Array:
    processor, model = _load(GROUNDING_DINO, "GroundingDinoForObjectDetection", device)
    phrase = f"{word.lower().strip(' .')}."  # the form that it was trained on
    inputs = processor(
        images=image,
        text=phrase,
        truncation=True,
        max_length=model.config.max_text_len,
        return_tensors="pt",
    )
    found = model(**inputs.to(model.device))
    x, y, width, height = found.pred_boxes[0, found.logits[0].amax(dim=-1).argmax()].tolist()
    return np.clip([x - width / 2, y - height / 2, x + width / 2, y + height / 2], 0, 1)


def _masks_in(image: Image.Image, box: Array, device: str) -> tuple[list[Image.Image], list[float]]:
    """SAM's three answers to a box, and its confidence in each."""
    processor, model = _load(SAM, "SamModel", device)
    corners = (box * np.tile(image.size, 2)).tolist()
    inputs = processor(images=image, input_boxes=[[corners]], return_tensors="pt")
    found = model(
        pixel_values=inputs["pixel_values"].to(model.device),
        input_boxes=inputs["input_boxes"].float().to(model.device),
    )
    sizes = inputs["original_sizes"], inputs["reshaped_input_sizes"]
    masks = processor.post_process_masks(found.pred_masks.cpu(), *sizes)[0][0].numpy()
    return [Image.fromarray(mask).convert("L") for mask in masks], found.iou_scores[0, 0].tolist()


@cache
def _load(name: str, architecture: str, device: str) -> tuple[Any, Any]:
    import transformers

    from kcc.engines.torch_backbone import quiet_transformers
    from kcc.engines.torch_engine import choose_device

    place, folder = choose_device(device), download(name)
    with quiet_transformers():
        processor = transformers.AutoProcessor.from_pretrained(folder, trust_remote_code=False)
        model = getattr(transformers, architecture).from_pretrained(folder, use_safetensors=True)
    return processor, model.to(place)
