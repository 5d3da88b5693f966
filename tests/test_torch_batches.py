"""The GPU path: on a GPU if there is one, or else the same code on torch's CPU device."""

import io
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image, ImageCms

from kcc.describer import Job
from kcc.engines import _open
from kcc.engines.base import load_photo
from kcc.errors import KccError, PhotoError
from kcc.method.arrays import to_numpy, unit
from kcc.method.decide import Decision, decide
from kcc.method.keypoints import describe
from kcc.method.tokens import Tokens
from kcc.model import Model
from kcc.photos import Upload
from kcc.settings import Runtime, Settings

torch = pytest.importorskip("torch")

from graphs_on_cpu import emulate  # noqa: E402

from kcc.engines.torch_engine import PLANS, TorchEngine  # noqa: E402

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"


@pytest.fixture(scope="module")
def photos(birds, tmp_path_factory):
    """One JPEG of each species, named for it."""
    folder = tmp_path_factory.mktemp("jpegs")
    for species in (birds / "test").iterdir():
        Image.open(min(species.iterdir())).save(folder / f"{species.name}.jpg", quality=92)
    return sorted(folder.iterdir())


@pytest.fixture(scope="module")
def batched(saved_model):
    _open.cache_clear()
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(PLANS, "cpu", PLANS["cuda"])
        if DEVICE == "cpu":
            emulate(patch)
        yield Model.load(saved_model, runtime=Runtime(DEVICE, "torch"))
    _open.cache_clear()


@pytest.fixture(scope="module")
def tokens(model, photos):
    each = model.describer.map([Job(photo, "") for photo in photos], lambda seen: [seen.tokens])
    return Tokens(*(np.concatenate(column, dtype=np.float32) for column in zip(*each, strict=True)))


@pytest.mark.parametrize("method", ["contrast", "paper"])
@pytest.mark.parametrize("given", ["nothing", "mask", "parts"])
def test_the_method_gives_the_same_matches_on_tensors(model, tokens, method, given):
    settings = Settings.of(method, n_keypoints=model.settings.n_keypoints)
    describer = replace(model.describer, settings=settings)
    bank = Model.of(describer, list(model.collection.entries()), model.names, model.report).bank
    noise = np.random.default_rng(0).integers(-1, 5, tokens.attention.shape)
    extra = {"nothing": {}, "mask": {"mask": noise > 0}, "parts": {"parts": noise}}[given]

    def run(move):
        features = describe(
            Tokens(*map(move, tokens)),
            settings.n_keypoints,
            published=method == "paper",
            **{name: move(array) for name, array in extra.items()},
        )
        decision = decide(features, bank.moved(move), settings.rules)
        return to_numpy(features.points), Decision._make(map(to_numpy, decision))

    points, decision = run(lambda array: torch.tensor(array, device=DEVICE))
    expected_points, expected = run(np.asarray)
    np.testing.assert_allclose(points, expected_points, atol=1e-4)
    np.testing.assert_array_equal(decision.prototypes, expected.prototypes)
    np.testing.assert_array_equal(decision.slots, expected.slots)
    voting = expected.slots >= 0
    assert voting.any()
    np.testing.assert_array_equal(decision.partners[voting], expected.partners[voting])


def test_half_precision_keeps_the_tokens(batched, photos, monkeypatch):
    engine, pixels = batched.describer.engine(), [load_photo(photos[0], "", 224).pixels]
    half = engine.tokens(pixels)
    assert half.patches.dtype == torch.float16
    monkeypatch.setitem(PLANS, "cpu", PLANS["cpu"]._replace(half=False, records=False))
    full = TorchEngine(batched.describer.backbone, 224, "cpu").tokens(pixels)
    for ours, theirs in zip(half, full, strict=True):
        assert np.vecdot(to_numpy(unit(ours)), to_numpy(unit(theirs))).min() >= 0.995


def test_labels_are_the_default_engine_s(model, batched, photos, tmp_path):
    mixed = [*photos[:3], tmp_path / "gone.jpg", Image.open(photos[3]), *photos[4:]]
    ours, theirs = (
        [(row["image"], row.get("label"), row.get("width")) for row in rows]
        for rows in (
            (one.to_dict() for one in which.explain_each(mixed, images=False))
            for which in (batched, model)
        )
    )
    assert ours == theirs
    assert len({label for _, label, _ in ours}) > 3


def test_fitting_masks_and_a_chosen_rival_work_in_batches(batched, small, photos):
    labels = [photo.stem for photo in photos[:2]]
    fitted = Model.fit(photos[:2], labels, backbone=small, runtime=batched.describer.runtime)
    assert fitted.explain(photos[1]).label == labels[1]
    mask = Image.new("L", Image.open(photos[0]).size)
    mask.paste(255, (0, 0, mask.width // 2, mask.height))
    explanation = batched.explain(photos[0], mask, rival=photos[-1].stem)
    assert photos[-1].stem in explanation.votes
    assert max(match.x for match in explanation.matches) <= mask.width / 2


def test_a_replay_gives_each_batch_its_own_result(batched):
    engine = batched.describer.engine()

    def scaler(factor):
        return lambda rows, offset: (rows * factor + offset).cumsum(dim=1)

    for factor in (2, 3):  # a function goes, as that of a model that was edited
        function = scaler(factor)
        jobs = [(torch.rand(count, 3, device=DEVICE), count % 2) for count in (7, 5, 1, 8, 6, 7)]
        results = [engine.run(function, rows, offset=offset) for rows, offset in jobs]
        for job, result in zip(jobs, results, strict=True):
            torch.testing.assert_close(result, function(*job))


def test_batches_in_flight_keep_their_own_photos(batched, photos, monkeypatch):
    monkeypatch.setattr(batched.describer.engine(), "batch", 2)
    mixed = [*photos, *photos[:0:-2]]
    assert [one.label for one in batched.explain_each(mixed, images=False)] == [
        photo.stem for photo in mixed
    ]


def test_only_plain_jpegs_are_decoded_on_the_device(batched, photos, tmp_path):
    image = Image.open(photos[0])

    def saved(picture=image, form="JPEG", **options):
        content = io.BytesIO()
        picture.save(content, form, **options)
        return content.getvalue()

    def exif(orientation):
        tags = Image.Exif()
        tags[0x0112] = orientation
        return tags

    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    swapped = srgb.replace(b"rXYZ", b"?XYZ").replace(b"bXYZ", b"rXYZ").replace(b"?XYZ", b"bXYZ")
    whole = saved()
    plain = [whole, saved(exif=exif(1)), saved(icc_profile=srgb), saved(image.resize((2000, 1500)))]
    others = [
        saved(exif=exif(6)),
        saved(xmp=b'<x tiff:Orientation="3"/>'),
        saved(icc_profile=swapped),
        saved(image.convert("CMYK")),
        saved(image.convert("L")),
        saved(progressive=True),
        saved(keep_rgb=True),
        saved(form="PNG"),
        whole[: len(whole) // 2],
        whole.replace(b"\xff\xc4", b"\xff\xe5", 1).replace(b"\xff\xdb", b"\xff\xe6"),  # no tables
        b"\xff\xd8\xff not a photo \xff\xd9",
        b"",
    ]
    sources = [Upload(f"{number}.jpg", data) for number, data in enumerate(plain + others)]
    sources += [tmp_path, tmp_path / "gone.jpg", np.asarray(image)]

    loaded = batched.describer.engine().load([(source, "x") for source in sources], images=False)

    for number, (source, ours) in enumerate(zip(sources, loaded, strict=True)):
        expected = load_photo(source, "x", 224)
        if isinstance(expected, PhotoError):
            assert ours.to_dict() == expected.to_dict()
            continue
        assert ours[:3] == expected[:3]
        assert isinstance(ours.pixels, torch.Tensor) == (number < len(plain))
        difference = np.abs(to_numpy(ours.pixels).astype(int) - expected.pixels).mean()
        assert difference < 1 if number < len(plain) else difference == 0


def test_running_out_of_memory_shrinks_the_batch(batched, photos, monkeypatch):
    engine, room = batched.describer.engine(), 1
    real = engine.tokens

    def cramped(pixels, alone):
        if len(pixels) > room:
            raise torch.OutOfMemoryError("CUDA out of memory")
        return real(pixels)

    monkeypatch.setattr(engine, "tokens", cramped)
    monkeypatch.setattr(engine, "batch", 4)
    results = batched.explain_each(photos, images=False)
    assert [(one.image, one.label) for one in results] == [(str(p), p.stem) for p in photos]
    assert engine.batch == 1

    room = 0
    with pytest.raises(KccError, match="too little memory for one photo"):
        batched.explain(photos[0])
