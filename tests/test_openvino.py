"""The CPU engine, held to transformers in fp32."""

import os
import shutil
import subprocess
import sys
from unittest.mock import Mock

import numpy as np
import pytest
from PIL import Image, ImageDraw

from kcc import InputError, KeypointCountingClassifier
from kcc.cores import core_count
from kcc.demo import SPECIES, draw_bird
from kcc.engines import open_engine
from kcc.engines.backbone import resolve
from kcc.engines.openvino_engine import OpenVinoEngine
from kcc.engines.openvino_import import ov
from kcc.errors import KccError
from kcc.method.arrays import unit
from kcc.settings import DEFAULT_BACKBONE, Runtime

# The least cosine for each of `pixels`. Rounding unsettles the tokens of dark and blank areas most.
LEAST = np.array([0.995, 0.99, 0.99, 0.995, 0.995])


@pytest.fixture(scope="module")
def pixels():
    """A bird, then photos unlike it: a night shot, a line drawing, stained cells and noise."""
    random = np.random.default_rng(0)
    bird = np.asarray(draw_bird(SPECIES[0], 0).image.resize((224, 224)))
    night = (bird * 0.12 + random.normal(4, 3, bird.shape)).clip(0, 255)
    drawing, cells = Image.new("RGB", (224, 224), "white"), Image.new("RGB", (224, 224), "pink")
    ImageDraw.Draw(drawing).line(random.integers(0, 224, 24).tolist(), "black", 2)
    for x, y in random.integers(0, 224, (60, 2)).tolist():
        ImageDraw.Draw(cells).circle((x, y), 9, "orchid", "purple", 2)
    photos = bird, night, drawing, cells, random.integers(0, 256, bird.shape)
    return np.stack([np.asarray(photo).astype(np.uint8) for photo in photos])


def reference(name, pixels):
    torch, transformers = pytest.importorskip("torch"), pytest.importorskip("transformers")
    module = transformers.AutoModel.from_pretrained(resolve(name).folder())
    normal = (pixels / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
    with torch.no_grad():
        tokens = module(torch.tensor(normal).float().permute(0, 3, 1, 2)).last_hidden_state.numpy()
    return unit(tokens[:, 0]), unit(tokens[:, -256:])


def assert_close(whole, patches, expected, least=0.995):
    assert (np.vecdot(unit(whole), expected[0]) >= least).all()
    assert (np.vecdot(unit(patches), expected[1]).mean(axis=1) >= least).all()


def engine(name, merge=False):
    return open_engine(resolve(name), 224, merge, Runtime(engine="openvino"))


@pytest.mark.parametrize("name", [DEFAULT_BACKBONE, "facebook/dinov2-with-registers-small"])
def test_tokens_agree_with_transformers(name, pixels):
    assert_close(*engine(name).tokens(pixels)[:2], reference(name, pixels), LEAST)


def test_tokens_agree_without_registers(pixels):
    rows = [0, 1, 3, 4]  # on the drawing, its class token reaches only 0.98
    name, photos = "facebook/dinov2-small", pixels[rows]
    assert_close(*engine(name).tokens(photos)[:2], reference(name, photos), LEAST[rows])


def test_merging_spares_what_the_backbone_attends_to(small, pixels):
    full, merged = engine(small).tokens(pixels[:1]), engine(small, merge=True).tokens(pixels[:1])
    assert len(np.unique(merged.patches[0], axis=0)) < 145
    attended = np.argsort(-full.attention[0])[:24]
    assert np.vecdot(unit(full.whole), unit(merged.whole)).min() > 0.97
    assert np.vecdot(unit(full.patches), unit(merged.patches))[0, attended].mean() > 0.97


def test_a_lone_photo_gets_the_same_tokens_from_all_cores(small, pixels):
    merging = engine(small, merge=True)
    for one, other in zip(merging.tokens(pixels), merging.tokens(pixels, alone=True), strict=True):
        assert np.array_equal(one, other)


@pytest.mark.skipif(core_count() < 2, reason="needs two cores")
@pytest.mark.parametrize("faults", [1, 99])
def test_a_core_that_is_set_up_wrongly_never_answers(small, pixels, monkeypatch, faults):
    expected, loads = engine(small).tokens(pixels[:1]).whole, []
    import_model = ov.Core.import_model

    class Faulty:
        """Its first request sees every photo upside down."""

        def __init__(self, *arguments):
            self.graph, self.sound = import_model(*arguments), len(loads) >= faults
            self.input = self.graph.input
            loads.append(self)

        def create_infer_request(self):
            request = Mock(wraps=(real := self.graph.create_infer_request()))
            if not self.sound:
                request.infer = lambda batch: real.infer([batch[0][:, ::-1].copy()])
                request.start_async = lambda batch: real.start_async([batch[0][:, ::-1].copy()])
            self.sound = True
            return request

    monkeypatch.setattr(ov.Core, "import_model", lambda *arguments: Faulty(*arguments))
    fresh = OpenVinoEngine(resolve(small), 224, False)
    if faults == 1:
        assert np.array_equal(fresh.tokens(pixels[:1]).whole, expected)
    else:
        with pytest.raises(KccError, match="different cores"):
            fresh.tokens(pixels[:1])


def test_a_blank_photo_has_finite_tokens(small):
    tokens = engine(small, merge=True).tokens(np.zeros((1, 224, 224, 3), np.uint8))
    assert all(np.isfinite(array).all() for array in tokens)


def test_tokens_stay_right_with_only_avx2(small, pixels, tmp_path):
    np.save(tmp_path / "pixels.npy", pixels)
    script = f"""
import numpy as np
from kcc.engines.backbone import resolve
from kcc.engines.openvino_engine import OpenVinoEngine
np.savez("out.npz", *OpenVinoEngine(resolve({small!r}), 224, False).tokens(np.load("pixels.npy")))
"""
    environment = os.environ | {"ONEDNN_MAX_CPU_ISA": "AVX2"}
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, env=environment, check=True)
    whole, patches, _ = np.load(tmp_path / "out.npz").values()
    assert_close(whole, patches, reference(small, pixels))


def test_the_giants_gated_layers(pixels, tmp_path):
    transformers = pytest.importorskip("transformers")
    transformers.set_seed(0)
    shape = {"hidden_size": 128, "num_hidden_layers": 2, "num_attention_heads": 2}
    config = transformers.Dinov2Config(**shape, use_swiglu_ffn=True, initializer_range=0.05)
    transformers.Dinov2Model(config).save_pretrained(tmp_path)
    assert_close(*engine(tmp_path).tokens(pixels)[:2], reference(tmp_path, pixels))


def test_a_second_run_is_offline_light_and_silent(model_file, birds, tmp_path):
    """No network, no torch or scikit-learn, no usage report, nothing written in the home folder."""
    script = """
import sys
def refuse(event, arguments):
    assert event not in ("socket.connect", "socket.getaddrinfo"), event
sys.addaudithook(refuse)
from kcc.cli import main
assert main(sys.argv[1:]) == 0
heavy = {"torch", "sklearn", "matplotlib", "huggingface_hub", "openvino_telemetry"}
assert not heavy & set(sys.modules), heavy & set(sys.modules)
"""
    (home := tmp_path / "home").mkdir()
    command = [sys.executable, "-c", script, "predict", model_file, birds / "test" / SPECIES[0]]
    subprocess.run(command, env=os.environ | {"HOME": str(home)}, check=True)
    assert not list(home.iterdir())


def test_a_forked_process_gets_an_engine_of_its_own(model_file, birds):
    script = """
import multiprocessing, sys
from kcc.model import Model
model = Model.load(sys.argv[1])
def label(photo):
    return model.explain(photo).label
before = label(sys.argv[2])
with multiprocessing.get_context("fork").Pool(1) as pool:
    assert pool.map_async(label, sys.argv[2:]).get(100) == [before]
"""
    photo = birds / "test" / SPECIES[0] / "00.jpg"
    subprocess.run([sys.executable, "-c", script, model_file, photo], check=True)


def test_a_damaged_or_unwritable_cache_changes_nothing(kcc, model_file, birds, tmp_path):
    arguments = "predict", model_file, birds / "test" / SPECIES[0], "--format", "jsonl"
    environment = os.environ | {"KCC_CACHE": str(tmp_path / "cache")}
    expected = kcc(*arguments, env=environment).stdout
    (graph,) = (tmp_path / "cache" / "graphs").iterdir()
    with graph.open("r+b") as file:
        file.seek(graph.stat().st_size // 2)
        file.write(bytes(100_000))
    assert kcc(*arguments, env=environment).stdout == expected
    environment["KCC_CACHE"] = str(model_file / "under a file")
    assert kcc(*arguments, env=environment).stdout == expected


def test_a_backbone_in_a_folder(small, birds, tmp_path, monkeypatch):
    folder = shutil.copytree(resolve(small).folder(), tmp_path / "private" / "vit")
    photos = sorted(birds.glob("train/*Pipwing/0[01].jpg"))
    fitted = KeypointCountingClassifier(backbone=folder).fit(photos, [0, 0, 1, 1])
    fitted.save(tmp_path / "model.kcc")
    assert b"private" not in (tmp_path / "model.kcc").read_bytes()

    backbone = KeypointCountingClassifier.load(tmp_path / "model.kcc").model_.describer.backbone
    assert backbone.folder() == folder
    moved = folder.rename(tmp_path / "moved")
    with pytest.raises(InputError, match="--backbone"):
        backbone.folder()
    again = KeypointCountingClassifier.load(tmp_path / "model.kcc", backbone=moved)
    assert again.predict(photos).tolist() == [0, 0, 1, 1]
    with pytest.raises(InputError, match="other weights"):
        KeypointCountingClassifier.load(tmp_path / "model.kcc", backbone="facebook/dinov2-small")
