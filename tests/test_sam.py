"""The foreground from SAM. Grounding DINO has random weights here, so only its plumbing is held."""

from dataclasses import replace

import numpy as np
import pytest
from PIL import Image, ImageDraw

from kcc.describer import Job
from kcc.engines import sam
from kcc.errors import MissingExtraError
from kcc.masks import mask_cells
from kcc.settings import Settings


def test_sam_outlines_the_object(model):
    pytest.importorskip("torch")
    truth = Image.new("L", (400, 300))
    ImageDraw.Draw(truth).ellipse((170, 70, 350, 240), fill=255)
    photo = Image.new("RGB", truth.size, "lightblue")
    photo.paste("darkorange", mask=truth)
    describer = replace(model.describer, settings=Settings.of(foreground="sam"))

    (found,) = describer.map([Job(photo, "ball")], lambda seen: seen.mask)

    expected = mask_cells(truth, len(found))
    assert (found & expected).sum() / (found | expected).sum() >= 0.95


def test_a_word_prompts_sam_with_the_best_box_of_grounding_dino(tmp_path, monkeypatch):
    torch, transformers = pytest.importorskip("torch"), pytest.importorskip("transformers")
    torch.manual_seed(0)
    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", ".", "red", "bird"]
    layers = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
    stages = {"depths": [1] * 4, "num_heads": [1] * 4, "out_indices": [2, 3, 4]}
    config = transformers.GroundingDinoConfig(
        backbone_config=transformers.SwinConfig(embed_dim=8, **stages),
        text_config=transformers.BertConfig(vocab_size=len(words), **layers),
        d_model=32,
        encoder_layers=1,
        decoder_layers=2,
        num_queries=10,
    )
    detector = transformers.GroundingDinoForObjectDetection(config).eval()
    processor = transformers.GroundingDinoProcessor(
        transformers.GroundingDinoImageProcessor(size={"shortest_edge": 96, "longest_edge": 160}),
        transformers.BertTokenizer(vocab={word: number for number, word in enumerate(words)}),
    )
    for part in (detector, processor):
        part.save_pretrained(tmp_path)
    photo = Image.fromarray(np.random.default_rng(0).integers(0, 256, (200, 300, 3), np.uint8))
    boxes = []

    def masks_in(image, box, device):
        boxes.append(box)
        return [Image.new("L", image.size, shade) for shade in (0, 255, 0)], [0.1, 0.9, 0.2]

    monkeypatch.setattr(sam, "download", lambda name: tmp_path)
    monkeypatch.setattr(sam, "_load", sam._load.__wrapped__)
    monkeypatch.setattr(sam, "_masks_in", masks_in)

    mask = sam.segment_object(photo, np.ones(256, bool), "Red bird", "cpu")

    with torch.no_grad():
        output = detector(**processor(images=photo, text="red bird.", return_tensors="pt"))
    (found,) = processor.image_processor.post_process_object_detection(output, threshold=-1)
    best = found["boxes"][output.logits[0].amax(-1).argmax()].clamp(0, 1)
    np.testing.assert_allclose(boxes, [best], atol=1e-5)
    assert (mask.size, mask.getextrema()) == (photo.size, (255, 255))


def test_without_torch_the_extra_is_named(monkeypatch):
    monkeypatch.setattr("kcc.extras.find_spec", lambda name: None)
    with pytest.raises(MissingExtraError, match="torch extra"):
        sam.segment_object(Image.new("RGB", (8, 8)), np.ones(4, bool), None, "cpu")
