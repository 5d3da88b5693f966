"""The estimator, with a real backbone."""

import json
import pickle
import shutil
from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, cross_val_score

from kcc import InputError, KeypointCountingClassifier, PhotoError
from kcc.demo import SPECIES, draw_bird
from kcc.engines.openvino_engine import OpenVinoEngine


@pytest.fixture(scope="module")
def new(small):
    return lambda **options: KeypointCountingClassifier(backbone=small, **options)


@pytest.fixture(scope="module")
def fitted(new, birds):
    return {method: new(method=method).fit(birds / "train") for method in ("contrast", "paper")}


def labelled(birds, pattern):
    photos = sorted(birds.glob(pattern))
    return photos, [photo.parent.name for photo in photos]


@pytest.mark.parametrize("method", ["contrast", "paper"])
def test_it_labels_new_birds(fitted, birds, method):
    photos, labels = labelled(birds, "test/*/*")
    model = fitted[method]
    assert model.score(photos, labels) == model.score(birds / "test") >= 0.9
    chances = model.predict_proba(photos)
    assert (model.classes_[chances.argmax(axis=1)] == model.predict(photos)).all()
    assert np.allclose(chances.sum(axis=1), 1)


@settings(max_examples=20, deadline=None, derandomize=True, database=None)
@given(
    st.sampled_from(["contrast", "paper"]),
    st.permutations(SPECIES),
    st.floats(0, 0.6),
    st.tuples(st.integers(1, 700), st.integers(1, 700)),
)
def test_recounting_the_json_gives_votes_and_label(fitted, method, species, blend, size):
    one, other = (draw_bird(name, 99).image for name in species[:2])
    photo = Image.blend(one, other, blend).resize(size)
    row = json.loads(json.dumps(fitted[method].explain(photo).to_dict()))
    owners = {prototype["id"]: prototype["label"] for prototype in row["shortlist"]}
    votes = Counter(owners[match["prototype"]] for match in row["matches"])
    assert row["votes"] == {label: votes[label] for label in owners.values()}
    assert row["label"] == max(owners.values(), key=lambda label: votes[label])
    assert row["tie"] == (list(row["votes"].values()).count(votes[row["label"]]) > 1)
    assert (row["width"], row["height"]) == size
    assert all(0 <= m["x"] <= size[0] and 0 <= m["y"] <= size[1] for m in row["matches"])


def test_dots_lie_on_the_bird_and_join_like_parts(fitted):
    on_bird, alike = [], []
    for species in SPECIES:
        bird = draw_bird(species, 50)
        explanation = fitted["contrast"].explain(bird.image)
        known = {p.id: draw_bird(p.label, int(p.source[-6:-4])) for p in explanation.shortlist}
        for m in explanation.matches:
            on_bird.append(bird.mask.crop((m.x - 8, m.y - 8, m.x + 8, m.y + 8)).getbbox())
            there = nearest_part(known[m.prototype], m.prototype_x, m.prototype_y)
            alike.append(nearest_part(bird, m.x, m.y) == there)
    assert np.mean([bool(box) for box in on_bird]) >= 0.95
    assert np.mean(alike) >= 0.8


def nearest_part(bird, x, y):
    return min(bird.parts, key=lambda part: np.hypot(*np.subtract(bird.parts[part], (x, y))))


@pytest.mark.parametrize("method", ["contrast", "paper"])
def test_order_does_not_matter(new, birds, method, tmp_path):
    photos, labels = labelled(birds, "train/*/*")
    for name, step in (("forward", 1), ("backward", -1)):
        model = new(method=method, n_prototypes=3).fit(photos[::step], labels[::step])
        model.save(tmp_path / name)
    assert (tmp_path / "forward").read_bytes() == (tmp_path / "backward").read_bytes()


def test_paths_images_arrays_and_turned_photos_agree(fitted, birds, tmp_path):
    path = birds / "test" / SPECIES[0] / "00.jpg"
    image, exif = Image.open(path), Image.Exif()
    exif[0x0112] = 6
    image.transpose(Image.Transpose.ROTATE_90).save(tmp_path / "turned.png", exif=exif)
    expected = fitted["contrast"].explain(path)
    for photo in (str(path), image, np.asarray(image), tmp_path / "turned.png"):
        assert fitted["contrast"].explain(photo).matches == expected.matches


def test_model_selection_runs_the_backbone_once_a_photo(new, monkeypatch):
    runs, tokens = [], OpenVinoEngine.tokens
    monkeypatch.setattr(OpenVinoEngine, "tokens", lambda e, p, a: runs.extend(p) or tokens(e, p, a))
    labels = [*SPECIES[1:4]] * 4
    photos = [draw_bird(species, 200 + seed).image for seed, species in enumerate(labels)]
    assert cross_val_score(new(), photos, labels, cv=2, scoring="accuracy").mean() >= 0.9
    search = GridSearchCV(new(), {"n_keypoints": np.array([6, 12]), "shortlist_size": [2, 4]}, cv=2)
    assert search.fit(photos, labels).best_score_ >= 0.9
    assert len(runs) == len(photos)


def test_a_changed_file_is_not_answered_from_the_cache(fitted, birds, tmp_path):
    for species in SPECIES[1:3]:
        shutil.copy2(birds / "test" / species / "00.jpg", tmp_path / "photo.jpg")
        assert fitted["contrast"].explain(tmp_path / "photo.jpg").label == species


def test_clone_and_pickle(fitted, birds):
    model, photo = fitted["contrast"], birds / "test" / SPECIES[0] / "00.jpg"
    assert clone(model).get_params() == model.get_params()
    with pytest.raises(NotFittedError):
        clone(model).predict([photo])
    assert pickle.loads(pickle.dumps(model)).explain(photo) == model.explain(photo)


@pytest.mark.parametrize("kinds", [(7, 10), ("007", "NA"), (False, True), (0.5, 2.0)])
def test_labels_keep_their_type(new, birds, kinds, tmp_path):
    photos, labels = labelled(birds, "train/*Sunwhistle/0[01].jpg")
    labels = [kinds[label.startswith("H")] for label in labels]
    new().fit(photos, np.array(labels)).save(tmp_path / "model.kcc")
    model = KeypointCountingClassifier.load(tmp_path / "model.kcc")
    assert model.predict(photos).tolist() == labels
    assert type(model.explain(photos[0]).label) is type(kinds[0])
    assert pickle.loads(pickle.dumps(model)).predict(photos).dtype == np.array(kinds).dtype


@pytest.mark.parametrize("method", ["contrast", "paper"])
@pytest.mark.parametrize("sizes", [(1, 1), (1, 1, 1), (6, 1), (1, 6, 2)])
def test_few_and_uneven_photos(new, birds, method, sizes):
    photos = [
        birds / "train" / species / f"{number:02}.jpg"
        for species, size in zip(SPECIES[::2], sizes, strict=False)
        for number in range(size)
    ]
    labels = [photo.parent.name for photo in photos]
    assert new(method=method).fit(photos, labels).predict(photos).tolist() == labels


@pytest.mark.parametrize("method", ["contrast", "paper"])
def test_odd_photos_get_an_explanation(fitted, method):
    bird = draw_bird(SPECIES[2], 5).image
    tiny, wide = Image.new("RGB", (900, 700), "#cdb"), Image.new("RGB", (6000, 240), "#cdb")
    tiny.paste(bird.resize((120, 90)), (600, 100))
    wide.paste(bird, (3000, 0))
    for photo in (tiny, wide, Image.new("RGB", (1, 1)), Image.new("RGB", (300, 200), "white")):
        explanation = fitted[method].explain(photo)
        assert explanation.label in SPECIES
        assert 0 < explanation.probability <= 1
    matches = fitted[method].explain(tiny).matches
    assert np.median([np.hypot(m.x - 660, m.y - 145) for m in matches]) < 90


def test_other_things_are_unfamiliar(fitted):
    noise = np.random.default_rng(0).integers(0, 256, (24, 32, 3), np.uint8)
    for photo in (Image.fromarray(noise).resize((320, 240)), Image.new("RGB", (99, 99), "blue")):
        assert fitted["contrast"].explain(photo).verdict == "unfamiliar"
    assert fitted["contrast"].explain(draw_bird(SPECIES[3], 9).image).verdict == "clear"


@pytest.mark.parametrize("method", ["contrast", "paper"])
def test_why_not(fitted, birds, method):
    photo = birds / "test" / SPECIES[0] / "00.jpg"
    explanation = fitted[method].explain(photo, rival=SPECIES[5])
    assert list(explanation.votes) == [SPECIES[0], SPECIES[5]]
    with pytest.raises(InputError, match="no class 'dodo'"):
        fitted[method].explain(photo, rival="dodo")


def test_a_mask_chooses_the_object(fitted):
    photo = Image.new("RGB", (640, 240))
    for place, species in enumerate(SPECIES[1:3]):
        photo.paste(draw_bird(species, 7).image, (320 * place, 0))
    for place, species in enumerate(SPECIES[1:3]):
        mask = Image.new("L", photo.size)
        mask.paste(draw_bird(species, 7).mask, (320 * place, 0))
        explanation = fitted["contrast"].explain(photo, mask)
        assert {match.x // 320 for match in explanation.matches} == {place}
        assert explanation.label == species
    with pytest.raises(PhotoError, match="its mask is 240 x 640"):
        fitted["contrast"].explain(photo, np.ones((640, 240), bool))


def test_without_a_foreground_keypoints_cover_the_photo(new, birds):
    model = new(foreground="none").fit(*labelled(birds, "train/*Pipwing/0[01].jpg")).model_
    cells = [keypoint.segment.cells for keypoint in model.keypoints(model.prototypes()[0].id)]
    assert (np.sum(cells, axis=0) == 1).all()


def test_duplicates_and_damaged_photos_are_named(new, birds, tmp_path):
    photos, labels = labelled(birds, "train/*Pipwing/0[01].jpg")
    (tmp_path / "cut.jpg").write_bytes(photos[0].read_bytes()[:900])
    with pytest.warns(UserWarning) as caught:
        model = new().fit(
            [*photos, photos[0], photos[1], tmp_path / "cut.jpg"],
            [*labels, labels[0], labels[2], labels[0]],
        )
    for words, warning in zip(["cut.jpg", "same photo", "several labels"], caught, strict=True):
        assert words in str(warning.message)
    assert len(model.left_out_) == 1
    with pytest.raises(PhotoError, match=r"cut\.jpg"):
        model.predict([photos[0], tmp_path / "cut.jpg"])


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"method": "best"}, "contrast, paper"),
        ({"n_keypoints": 0}, "from 1 to 64"),
        ({"shortlist_size": 3}, "even"),
        ({"foreground_word": "bird"}, "sam"),
        ({"device": "tpu"}, "device"),
    ],
)
def test_bad_settings_are_refused(new, birds, options, words):
    with pytest.raises(InputError, match=words):
        new(**options).fit(birds / "train")


def test_it_shows_itself_in_a_notebook(fitted, birds):
    explanation = fitted["contrast"].explain(birds / "test" / SPECIES[0] / "00.jpg")
    data, metadata = explanation._repr_mimebundle_()
    assert data["image/png"].startswith(b"\x89PNG")
    assert metadata["image/png"]["alt"] == explanation.sentence


def test_real_birds(shared):
    """The default settings and backbone, on look-alike auklets, cormorants and albatrosses."""
    train, test = (
        labelled(shared / "birds", f"{split}/*_[AC][luo][bkr]*/*") for split in ("train", "test")
    )
    model = KeypointCountingClassifier(cache=False).fit(train[0][::2], train[1][::2])
    figures = model.evaluate(test[0][::2], test[1][::2]).to_dict()
    assert figures["accuracy"] >= 0.8
    assert figures["complexity"] <= 2.5
