"""Keeping and correcting a model."""

import json
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import pytest
from PIL import Image
from safetensors import safe_open
from safetensors.numpy import load_file, save_file

from kcc import InputError, KeypointCountingClassifier
from kcc.audit import audit
from kcc.demo import SPECIES, draw_bird
from kcc.model import Model

STORED = Path(__file__).parent / "stored"


def test_add_and_remove_equal_a_fresh_fit(kcc, birds, small, saved_model, tmp_path):
    shutil.copytree(birds / "train", tmp_path / "old")
    (tmp_path / "new" / SPECIES[1]).mkdir(parents=True)
    shutil.move(tmp_path / "old" / SPECIES[0], tmp_path / "new")
    shutil.move(tmp_path / "old" / SPECIES[1] / "03.jpg", tmp_path / "new" / SPECIES[1])
    Model.fit(tmp_path / "old", backbone=small).save(path := tmp_path / "model.kcc")
    shutil.rmtree(tmp_path / "old")
    smaller = path.read_bytes()

    kcc("add", path, tmp_path / "new")
    assert path.read_bytes() == saved_model.read_bytes()

    listed = json.loads(kcc("info", path, "--prototypes", "--json").stdout)["training_photos"]
    (photo,) = (one["id"] for one in listed if one["source"] == f"{SPECIES[1]}/03.jpg")
    kcc("remove", path, "--label", SPECIES[0])
    kcc("remove", path, "--prototype", photo)  # ids outlast other edits
    assert path.read_bytes() == smaller


def test_python_edits_in_place(saved_model):
    model, bird = KeypointCountingClassifier.load(saved_model), draw_bird(SPECIES[2], 30).image
    gone = model.explain(bird).shortlist[0]
    assert gone.id not in [
        one.id for one in model.remove(prototype=gone.id).explain(bird).shortlist
    ]
    assert SPECIES[2] not in model.remove(label=SPECIES[2]).classes_
    assert model.add([bird], ["new"]).explain(draw_bird(SPECIES[2], 31).image).label == "new"


def test_added_labels_take_the_models_type(birds, small):
    photos = sorted(birds.glob("train/*/00.jpg"))
    model = Model.fit(photos[:2], [7, 8], backbone=small)
    assert model.add(photos[2:4], ["8", "9"]).labels == (7, 8, 9)
    with pytest.raises(InputError, match="of type int"):
        model.add(photos[2:3], ["007"])


def test_the_last_rival_cannot_be_removed(model):
    with pytest.raises(InputError, match="two classes"):
        model.remove(labels=SPECIES[1:])


def test_the_file_holds_no_path_and_no_exif(small, tmp_path):
    exif = Image.Exif()
    exif[0x013B] = "private artist"
    for species in SPECIES[:2]:
        image = draw_bird(species, 0).image
        image.save(tmp_path / f"{species}.jpg", exif=exif, comment="private comment")
    Model.fit(sorted(tmp_path.iterdir()), [0, 1], backbone=small).save(tmp_path / "model.kcc")
    content = (tmp_path / "model.kcc").read_bytes()
    for secret in ("private", "Exif", tmp_path.name, ".cache"):
        assert secret.encode() not in content


def test_two_commands_lose_no_edit(kcc, model_file):
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda label: kcc("remove", model_file, "--label", label), SPECIES[:3]))
    assert set(Model.load(model_file).labels) == set(SPECIES[3:])


def test_a_killed_write_leaves_the_old_model_or_the_new(model_file):
    script = """
import os, random, signal, sys, time
from pathlib import Path
from kcc.model import Model

path = Path(sys.argv[1])
old = Model.load(path)
models, contents, seen = [old, old.remove(labels=old.labels[:1])], [], set()
for model in models:
    start = time.perf_counter()
    model.save(path)
    span = time.perf_counter() - start
    contents.append(path.read_bytes())
for seed in range(200):
    if not (child := os.fork()):
        while True:
            for model in models:
                model.save(path)
    time.sleep(random.Random(seed).uniform(0, min(6 * span, 0.05) + 0.01))
    os.kill(child, signal.SIGKILL)
    os.waitpid(child, 0)
    assert path.read_bytes() in contents
    seen.add(len(Model.load(path).labels))
    for scratch in path.parent.glob(".*"):
        seen.add("caught in mid-write")
        scratch.unlink()
assert seen == {5, 6, "caught in mid-write"}, seen
"""
    subprocess.run([sys.executable, "-W", "ignore", "-c", script, model_file], check=True)


@pytest.mark.parametrize("values", [7, 1000, 30_000])
def test_a_file_that_is_read_in_pieces_is_whole(saved_model, tmp_path, monkeypatch, values):
    monkeypatch.setattr("kcc.model_file.VALUES_AT_ONCE", values)
    Model.load(saved_model).save(tmp_path / "again.kcc")
    assert (tmp_path / "again.kcc").read_bytes() == saved_model.read_bytes()


def test_damaged_and_newer_files_are_refused(model_file):
    content, arrays = model_file.read_bytes(), load_file(model_file)
    with safe_open(model_file, "np") as file:
        header = json.loads(file.metadata()["kcc"])
    for length in (0, 7, 500, len(content) - 1):
        model_file.write_bytes(content[:length])
        with pytest.raises(InputError, match="damaged"):
            Model.load(model_file)
    save_file(arrays, model_file, {"kcc": json.dumps(header | {"format": 99})})
    with pytest.raises(InputError, match="newer kcc"):
        Model.load(model_file)


@pytest.mark.parametrize("path", sorted(STORED.glob("format-*.kcc")), ids=lambda path: path.stem)
def test_every_released_format_opens_whole(path):
    model = Model.load(path)
    assert model.labels == SPECIES[1:3][::-1]
    assert [len(model.prototypes(label)) for label in model.labels] == [2, 2]
    assert model.keypoints(model.prototypes()[0].id)[0].name == "crown"
    explanation = model.explain(draw_bird(SPECIES[1], -1).image)
    assert explanation.label == SPECIES[1]
    assert {match.name for match in explanation.matches} & set(model.names.parts)


def test_audit_finds_swapped_labels(kcc, model, tmp_path):
    assert audit(model) == []
    entries = list(model.collection.entries())
    swaps = {0: entries[-1].record.label, 20: entries[8].record.label}
    sources = {entries[index].record.source for index in swaps}
    for index, label in swaps.items():
        entries[index] = entries[index]._replace(record=entries[index].record._replace(label=label))
    Model.of(model.describer, entries, model.names, replace(model.report)).save(tmp_path / "m.kcc")
    suspects = json.loads(kcc("audit", tmp_path / "m.kcc", "--json", "-o", tmp_path / "why").stdout)
    assert {suspect["source"] for suspect in suspects} == sources
    assert all(one["source"].startswith(one["explanation"]["label"]) for one in suspects)
    assert len(list((tmp_path / "why").glob("*.png"))) == 2
