"""The command, run as a user runs it."""

import csv
import json
import os
import resource
import shutil
import signal
import subprocess
import sys
import time
from functools import partial

import pytest
from PIL import Image

from kcc.cli import COMMANDS, main
from kcc.demo import SPECIES, draw_bird
from kcc.model import Model


@pytest.fixture
def photo(birds):
    return birds / "test" / SPECIES[0] / "00.jpg"


def test_demo(kcc, small, tmp_path):
    assert "18 new ones right" in kcc("demo", "--backbone", small, cwd=tmp_path).stdout
    assert Image.open(tmp_path / "kcc-demo" / "why.png").width > 600
    assert "not empty" in kcc("demo", "-o", ".", cwd=tmp_path, status=1).stderr


@pytest.mark.parametrize("command", COMMANDS)
def test_help(command, capsys):
    with pytest.raises(SystemExit, match="0"):
        main([command, "--help"])
    assert f"kcc {command}" in capsys.readouterr().out


def test_fit_info_evaluate(kcc, birds, small, saved_model, tmp_path):
    done = kcc("fit", birds, "-o", tmp_path / "m.kcc", "--backbone", small)
    assert (done.stdout, done.stderr.count("using train/")) == ("", 1)
    assert (tmp_path / "m.kcc").read_bytes() == saved_model.read_bytes()
    assert json.loads(kcc("info", saved_model, "--json").stdout)["classes"][SPECIES[0]] == 6
    assert "36 photos of 6 classes" in kcc("info", saved_model).stdout

    done = kcc("evaluate", saved_model, birds, "--json", "--plot", tmp_path / "plot.png")
    figures = json.loads(done.stdout)
    assert figures["photos"] == 12
    assert figures["interval"][0] < figures["accuracy"] >= 0.9
    assert 1 <= figures["complexity"] <= 4
    assert Image.open(tmp_path / "plot.png").width > 600


def test_evaluate_names_confusions_and_leaks(kcc, birds, saved_model, tmp_path):
    shutil.copytree(birds / "train" / SPECIES[0], tmp_path / SPECIES[1])
    done = kcc("evaluate", saved_model, tmp_path)
    assert done.stdout.splitlines()[-1].split() == [SPECIES[1], SPECIES[0], "6"]
    assert "0.0% (95% interval 0.0% to 39.0%)" in done.stdout
    assert "6 of the test photos are also training photos" in done.stderr


def test_every_output_gives_the_same_object(kcc, model, saved_model, photo, tmp_path):
    row = json.loads(kcc("predict", saved_model, photo, "--format", "jsonl").stdout)
    kcc("explain", saved_model, photo, "-o", tmp_path / "why.json")
    assert row == json.loads((tmp_path / "why.json").read_text()) == model.explain(photo).to_dict()
    assert row["shortlist"][0]["source"].startswith(f"{SPECIES[0]}/")


def test_a_damaged_photo_gets_a_row_and_names_stay_text(kcc, birds, small, tmp_path):
    for species, label in zip(SPECIES[1:3], ("=1+1", "\x1b[2Jred"), strict=True):
        shutil.copytree(birds / "test" / species, tmp_path / "data" / label)
    (tmp_path / "data" / "=1+1" / "bad.jpg").write_text("not a photo")
    done = kcc("fit", "data", "-o", "m.kcc", "--backbone", small, cwd=tmp_path, status=3)
    assert "left out data/=1+1/bad.jpg" in done.stderr

    table = kcc("predict", "m.kcc", "data", cwd=tmp_path, status=3).stdout
    assert "\x1b" not in table + kcc("info", tmp_path / "m.kcc").stdout
    kcc("predict", "m.kcc", "data", "-o", "out.csv", cwd=tmp_path, status=3)
    rows = list(csv.DictReader((tmp_path / "out.csv").read_text("utf-8-sig").splitlines()))
    assert [row["label"] for row in rows] == ["\\x1b[2Jred"] * 2 + ["'=1+1"] * 2 + [""]
    assert [bool(row["error"]) for row in rows] == [False] * 4 + [True]


def test_reports_are_one_page_each(birds, saved_model, tmp_path):
    for command, flag in (("predict", "-o"), ("evaluate", "--report")):
        page = tmp_path / f"{command}.html"
        assert main([command, str(saved_model), str(birds / "test"), flag, str(page)]) == 0
        assert f"{SPECIES[3]}/01.jpg" in page.read_text()


def test_masks_are_found_by_name(kcc, birds, saved_model, tmp_path):
    for species in SPECIES[:2]:
        (tmp_path / species).mkdir()
        draw_bird(species, -1).mask.save(tmp_path / species / "00.png")
    folders = [birds / "test" / species for species in SPECIES[:2]]
    done = kcc("predict", saved_model, *folders, "--masks", tmp_path, "--format", "jsonl", status=3)
    rows = [json.loads(line) for line in done.stdout.splitlines()]
    assert [row.get("label") for row in rows] == [SPECIES[0], None, SPECIES[1], None]
    assert "its mask" in rows[1]["error"]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("predict missing.kcc photo.jpg", "missing.kcc: No such file"),
        ("predict photo.jpg photo.jpg", "not a kcc model"),
        ("predict birds.kcc nowhere", "nowhere: no such file"),
        ("predict birds.kcc . -o photo.jpg", "is an input"),
        ("predict birds.kcc photo.jpg -o birds.kcc", "is an input"),
        ("predict birds.kcc photo.jpg -o no/rows.csv", "no such folder"),
        ("explain birds.kcc photo.jpg -o why.gif", ".png or .svg"),
        ("explain birds.kcc photo.jpg -o link.png", "is an input"),
        ("explain birds.kcc birds.kcc -o why.png", "birds.kcc"),
        ("fit . -o new.kcc", "class"),
        ("remove birds.kcc --label dodo", "no class 'dodo'"),
        ("remove birds.kcc --prototype 1", "no prototype 1"),
        ("name birds.kcc --object teapot", "list the parts"),
    ],
)
def test_a_mistake_gets_one_line(arguments, words, model_file, photo, monkeypatch, capsys):
    monkeypatch.chdir(model_file.parent)
    os.link(shutil.copy(photo, "photo.jpg"), "link.png")
    before = model_file.read_bytes()
    assert main(arguments.split()) == 1
    out, error = capsys.readouterr()
    assert (out, error.count("\n")) == ("", 1)
    assert words in error
    assert model_file.read_bytes() == before
    assert model_file.with_name("photo.jpg").read_bytes() == photo.read_bytes()


def test_no_network(kcc, birds, tmp_path):
    offline = os.environ | {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(tmp_path)}
    error = kcc("fit", birds / "train", "-o", tmp_path / "m.kcc", env=offline, status=1).stderr
    assert error.count("\n") == 1
    assert "cannot be reached" in error


def test_a_missing_extra(saved_model, photo, monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "transformers", None)
    assert main(["predict", str(saved_model), str(photo), "--device", "cuda"]) == 1
    assert "needs the torch extra" in capsys.readouterr().err


def test_a_full_disk_leaves_the_model_whole(kcc, model_file):
    def little_room():
        resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000))

    before = model_file.read_bytes()
    done = kcc("remove", model_file, "--label", SPECIES[0], preexec_fn=little_room, status=1)
    assert done.stderr.count("\n") == 1
    assert model_file.read_bytes() == before
    assert not list(model_file.parent.glob("*tmp*"))


def test_an_interrupted_run_resumes(kcc, birds, saved_model, tmp_path, monkeypatch):
    for copy in "abc":
        shutil.copytree(birds / "train", tmp_path / "photos" / copy)
    (output := tmp_path / "rows.jsonl").write_text("earlier")
    arguments = ["predict", str(saved_model), str(tmp_path / "photos"), "-o", str(output)]
    journal = tmp_path / ".rows.jsonl.partial"
    command = [sys.executable, "-m", "kcc", *arguments]
    heed = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)  # a background job ignores it
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, preexec_fn=heed) as process:
        while process.poll() is None and not (journal.exists() and journal.stat().st_size > 9000):
            time.sleep(0.005)
        process.send_signal(signal.SIGINT)
        assert process.wait() == 130
        assert process.stderr.read().endswith("interrupted; run the same command again to resume\n")
    assert output.read_text() == "earlier"

    # The last finished photo changes meanwhile, so its row must not be used again.
    finished = [json.loads(line.partition(" ")[2]) for line in journal.read_text().splitlines()]
    shutil.copy(birds / "test" / SPECIES[3] / "00.jpg", finished[-1]["image"])
    labelled, explain_each = [], Model.explain_each

    def spy(model, photos, *others, **options):
        labelled.extend(photos)
        return explain_each(model, labelled, *others, **options)

    monkeypatch.setattr(Model, "explain_each", spy)
    assert main(arguments) == 0
    assert len(labelled) == 108 - len(finished) + 1
    assert output.read_text() == kcc(*arguments[:3], "--format", "jsonl").stdout
    assert sorted(path.name for path in tmp_path.iterdir()) == ["photos", "rows.jsonl"]


def test_a_note_on_the_labels_is_said_once(kcc, birds, small, tmp_path):
    for label, species in zip(("blue tit", "Blue_tit"), SPECIES, strict=False):
        (tmp_path / "data" / label).mkdir(parents=True)
        shutil.copy(birds / "train" / species / "00.jpg", tmp_path / "data" / label)
    result = kcc("fit", tmp_path / "data", "-o", tmp_path / "model.kcc", "--backbone", small)
    assert result.stderr.count("are separate classes") == 1
