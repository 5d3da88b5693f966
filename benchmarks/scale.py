"""Time and memory on large jobs, with made-up keypoints and repeated tokens for the backbone."""

import argparse
import os
import resource
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from unittest.mock import patch

import numpy as np

from kcc.cli import main as kcc
from kcc.collection import Entry, Record, make_thumbnail
from kcc.cores import single_threaded_blas
from kcc.demo import SPECIES, draw_bird, write_birds
from kcc.describer import Describer
from kcc.engines.backbone import resolve
from kcc.explaining import explanations, stored_subject
from kcc.method.arrays import unit
from kcc.method.decide import decide
from kcc.method.keypoints import Features
from kcc.model import Model
from kcc.naming.names import Names
from kcc.settings import DEFAULT_BACKBONE, Runtime, Settings
from kcc.training import Report

THUMBNAIL_BYTES = 13_000  # as for real photos
KEYPOINTS = Settings.of().n_keypoints


def peak():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20


def fit(path, classes, photos):
    random, thumbnail = np.random.default_rng(0), make_thumbnail(draw_bird(SPECIES[0], 0).image)
    looks, parts = random.normal(size=(classes, 768)), random.normal(size=(KEYPOINTS + 2, 768))
    entries = []
    for number in range(photos):
        vectors = unit(looks[number % classes] + parts + random.normal(size=(1, *parts.shape)))
        points, present = (
            random.random((1, KEYPOINTS, 2), np.float32),
            np.ones((1, KEYPOINTS), bool),
        )
        segments = random.integers(-1, KEYPOINTS, (1, 256), np.int8)
        features = Features(vectors[:, :2], points, vectors[:, 2:], present, segments)
        record = Record(f"class {number % classes}", f"{number:032x}", f"{number}.jpg", 500, 375)
        entries.append(Entry(record, thumbnail.ljust(THUMBNAIL_BYTES, b"\0"), features.packed()))
    describer = Describer(Settings.of(), resolve(DEFAULT_BACKBONE), Runtime())
    start = time.perf_counter()
    Model.of(describer, entries, Names(), Report()).save(path)
    seconds, size = time.perf_counter() - start, path.stat().st_size / 2**30
    print(f"fit and save, less backbone: {seconds:.0f} s, peak {peak():.1f} GB, file {size:.1f} GB")


def match(path):
    start = time.perf_counter()
    model = Model.load(path)
    print(f"load: {time.perf_counter() - start:.2f} s")
    times = []
    with single_threaded_blas():
        for index in range(0, len(model.collection), len(model.collection) // 200):
            start = time.perf_counter()
            decision = decide(model.bank.features.take([index]), model.bank, model.settings.rules)
            explanations(model, [stored_subject(model, index)], decision)
            times.append(time.perf_counter() - start)
    print(f"match and explain on one core: {1000 * np.median(times):.1f} ms a photo")


def stream(folder, count):
    write_birds(folder, train=2, test=0)
    model = Model.fit(folder / "train")
    model.save(folder / "small.kcc")
    draw_bird(SPECIES[0], 0).image.resize((32, 24)).save(photo := folder / "photo.jpg")
    for number in range(count):
        (home := folder / "many" / str(number // 1000)).mkdir(parents=True, exist_ok=True)
        (home / f"{number}.jpg").symlink_to(photo)
    engine, calls, memory = model.describer.engine(), iter(range(count)), []
    tokens = engine.tokens([np.asarray(draw_bird(SPECIES[0], 0).image.resize((224, 224)))])

    def repeated(pixels, alone):
        if next(calls) in (count // 10, count - 1):
            memory.append(int(Path("/proc/self/statm").read_text().split()[1]) * 4096 / 2**20)
        return tokens

    with patch.object(engine, "tokens", repeated), Path(os.devnull).open("w") as sys.stdout:
        kcc(["predict", str(folder / "small.kcc"), str(folder / "many"), "--format", "jsonl"])
    sys.stdout = sys.__stdout__
    print("kcc predict: {:.0f} MB after a tenth of the photos, {:.0f} MB after all".format(*memory))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--classes", type=int, default=1000)
    parser.add_argument("--training", type=int, default=50_000, help="training photos")
    parser.add_argument("--predicted", type=int, default=100_000, help="photos to label; 0 skips")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as name, ProcessPoolExecutor(max_tasks_per_child=1) as pool:
        pool.submit(fit, Path(name) / "large.kcc", args.classes, args.training).result()
        pool.submit(match, Path(name) / "large.kcc").result()
        if args.predicted:
            pool.submit(stream, Path(name), args.predicted).result()
