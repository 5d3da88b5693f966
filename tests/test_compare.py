import csv
import io
import json
import shutil
import statistics
import subprocess
import sys
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path
from types import SimpleNamespace

import pytest
from PIL import Image

import kcc
from kcc.cli import main
from kcc.engines.backbone import download
from kcc.engines.openvino_engine import OpenVinoEngine
from kcc.research.plots import plot
from kcc.research.tables import as_text

QUICK = ["contrast", "paper", "kmex", "knn", "logistic"]
WITHOUT_TORCH = """
import sys
from importlib.machinery import PathFinder

find = PathFinder.find_spec
PathFinder.find_spec = lambda name, *where: None if name == "torch" else find(name, *where)
from kcc.cli import main

sys.exit(main())
"""


def compare(*arguments, status=0):
    with redirect_stdout(io.StringIO()) as out, redirect_stderr(io.StringIO()) as err:
        assert main(["compare", *map(str, arguments)]) == status, err.getvalue()
    return out.getvalue(), err.getvalue()


@pytest.fixture(scope="module")
def few(birds, tmp_path_factory):
    """Two pairs of species that look alike: 3 training photos and 2 test photos of each."""
    folder = tmp_path_factory.mktemp("few")
    for photo in [*birds.glob("*/*Pipwing/0[012].jpg"), *birds.glob("*/*Thistler/0[012].jpg")]:
        (copy := folder / photo.relative_to(birds)).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(photo, copy)
    return folder


@pytest.fixture(scope="module")
def whole(few, small, tmp_path_factory):
    """One run with everything on. The second backbone is the first again, from its folder."""
    out, seen, tokens = tmp_path_factory.mktemp("out"), [], OpenVinoEngine.tokens

    def counting(engine, pixels, alone):
        seen.extend(photo for photo in pixels if photo.any())  # a blank one warms the engine up
        return tokens(engine, pixels, alone)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(OpenVinoEngine, "tokens", counting)
        text, _ = compare(
            *(few / "train", few / "test", "--json", "--seeds", 2, "--methods", ",".join(QUICK)),
            *("--backbone", small, "--backbone", download(small), "--engine", "openvino"),
            *("--sweep", "all", "--published", "cub", "--plot", out / "plot.png"),
            *("--figure", out / "figure.svg", "--photo", few / "test/Rosy_Thistler/01.jpg"),
        )
    return SimpleNamespace(report=json.loads(text), out=out, backbone_runs=len(seen))


def test_each_backbone_sees_each_photo_once(whole):
    assert (whole.report["train_photos"], whole.report["test_photos"]) == (12, 8)
    assert whole.backbone_runs == 2 * 20


def test_a_row_sums_up_its_seeds(whole):
    assert [row["method"] for row in whole.report["methods"]] == QUICK
    for row in whole.report["methods"]:
        accuracies = [run["accuracy"] for run in row["runs"]]
        assert [run["seed"] for run in row["runs"]] == [0, 1]
        assert row["accuracy"] == pytest.approx(statistics.mean(accuracies))
        assert row["spread"] == pytest.approx(statistics.stdev(accuracies))
        assert row["interval"][0] < row["accuracy"] <= row["interval"][1] + 1e-9
        assert (row["complexity"] is None) == (row["method"] in ("knn", "logistic"))


def test_sweeps_change_what_they_name(whole):
    def line(sweep, method, key="complexity"):
        points = whole.report["sweeps"]
        return {p["value"]: p[key] for p in points if (p["sweep"], p["method"]) == (sweep, method)}

    assert list(line("shortlist", "contrast")) == [2, 4, 6, 10]
    assert line("shortlist", "paper")[1] == 1 < line("shortlist", "paper")[10]
    assert line("keypoints", "paper")[2] < line("keypoints", "paper")[24]
    assert line("prototypes", "contrast")[1] < line("prototypes", "contrast")[3]
    assert not line("shortlist", "kmex")
    assert list(line("photos", "knn")) == [1, 2, 3]
    assert line("photos", "contrast")[1] < line("photos", "contrast")[3]
    first, second = line("backbone", "paper", "accuracy").values()
    assert first == second == whole.report["methods"][1]["accuracy"]


def test_the_pictures(whole):
    assert Image.open(whole.out / "plot.png").width > 1000
    assert plot(whole.report | {"sweeps": []}, "pdf").startswith(b"%PDF")
    figure = (whole.out / "figure.svg").read_text()
    for words in ("Rosy_Thistler/01.jpg", "kcc contrast", "kcc paper", "KMEx", "Its heatmap"):
        assert words in figure


@pytest.mark.parametrize("form", ["table", "markdown", "latex"])
def test_tables_mark_published_figures_and_subsets(whole, form):
    text = as_text(whole.report, form)
    row = next(line for line in text.splitlines() if "kcc paper" in line)
    assert f"{100 * whole.report['methods'][1]['accuracy']:.1f}" in row
    assert "82.2 (2.2)" in row
    assert "not measured here" in (words := " ".join(text.split()))
    assert "cannot be compared" in words
    assert "Keypoints per photo" in text


def test_csv_keeps_published_figures_apart(whole):
    rows = list(csv.DictReader(io.StringIO(as_text(whole.report, "csv"))))
    measured = [row for row in rows if row["source"] == "measured"]
    assert len(measured) == len(QUICK) + len(whole.report["sweeps"])
    assert float(measured[0]["accuracy"]) == whole.report["methods"][0]["accuracy"]
    assert {row["source"] for row in rows if row["method"] == "KCC"} == {
        "published for all of CUB-200-2011"
    }


def test_a_backbones_name_stays_text(whole):
    name = "=a_b|50%\\input{x}$\x1b"
    point = whole.report["sweeps"][-1] | {"value": name}
    report = whole.report | {"backbone": name, "sweeps": [point]}
    assert "'=a_b|" in as_text(report, "csv")
    assert "=a\\_b\\|50%" in as_text(report, "markdown")
    assert "=a\\_b|50\\%\\textbackslash{}input\\{x\\}\\$" in as_text(report, "latex")
    assert "\x1b" not in as_text(report, "table")
    assert plot(report, "png")


def test_without_torch_the_rest_runs_on_cub_as_downloaded(few, small, tmp_path):
    photos = sorted(few.glob("*/*/*.jpg"))
    classes = sorted({photo.parent.name for photo in photos})
    shutil.copytree(few, tmp_path / "images")
    (tmp_path / "images" / photos[0].relative_to(few)).write_text("cut short")
    for name, values in {
        "images": [photo.relative_to(few).as_posix() for photo in photos],
        "image_class_labels": [classes.index(photo.parent.name) + 1 for photo in photos],
        "train_test_split": [int(photo.parts[-3] == "train") for photo in photos],
        "classes": classes,
    }.items():
        lines = (f"{number} {value}\n" for number, value in enumerate(values, start=1))
        (tmp_path / f"{name}.txt").write_text("".join(lines))

    arguments = ["compare", tmp_path, "--backbone", small, "--seeds", "1", "--published", "cub"]
    done = subprocess.run(
        [sys.executable, "-c", WITHOUT_TORCH, *arguments], capture_output=True, text=True
    )
    assert done.returncode == 3, done.stderr
    assert "note: left out pipnet and protopnet, which need the torch extra\n" in done.stderr
    assert f"left out {tmp_path / 'images' / photos[0].relative_to(few)}" in done.stderr
    assert "12 training and 7 test photos" in done.stdout
    assert "Logistic regression" in done.stdout
    assert "PIP-Net head" not in done.stdout


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("train", "give TEST too"),
        ("train test --methods kcc", "no method is called 'kcc'"),
        ("train test --seeds 0", "--seeds must be from 1"),
        ("train test --sweep backbone", "repeat --backbone"),
        ("train test --sweep keypoints --methods knn", "none of these methods"),
        ("train test --plot plot.gif", "end the name with"),
        ("train test --plot nowhere/plot.png", "no such folder"),
        ("train test --plot a.png --figure a.png", "two different files"),
        ("train test --figure a.png --methods knn", "not a black box"),
        ("train test --figure a.png --photo 00.jpg", "could be any of"),
        ("train test --figure a.png --photo none.jpg", "not one of the readable test photos"),
        ("train test --photo 00.jpg", "needs --figure"),
    ],
)
def test_mistakes_are_named_before_the_backbone_is_looked_for(arguments, cause, few, monkeypatch):
    monkeypatch.chdir(few)
    out, err = compare(*arguments.split(), "--backbone", "./missing", status=1)
    assert not out
    assert cause in err.splitlines()[-1]


def test_the_product_never_imports_the_research_code():
    root = Path(kcc.__file__).parent
    users = {path for path in root.rglob("*.py") if "kcc.research" in path.read_text("utf-8")}
    outside = {path for path in users if not path.is_relative_to(root / "research")}
    assert outside <= {root / "cli/compare.py", root / "cli/study.py"}
