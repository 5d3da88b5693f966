"""The whole job, file to explained label, side by side with its peers. Needs the torch extra.

FOLDER has train/ and test/. No cache sees a photo twice. Races alternate in short rounds and
report the median ratio, so that they hold on a machine whose speed drifts.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from itertools import batched
from pathlib import Path
from statistics import median, quantiles

import numpy as np
from peers import Peers
from PIL import Image

from kcc import KeypointCountingClassifier
from kcc.drawing import render
from kcc.model import Model
from kcc.photos import find_photos

ROUND = 26


def timed(work, *arguments):
    start = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - start


def command(*arguments):
    """Seconds and peak megabytes of one `kcc` process."""
    # A small parent, since a child's peak includes that of the process that it was forked from.
    parent = (
        "import resource, subprocess as s, sys, time; start = time.perf_counter();"
        "s.run(sys.argv[1:], stdout=s.DEVNULL, stderr=s.DEVNULL, check=True);"
        "print(time.perf_counter() - start, resource.getrusage(-1).ru_maxrss / 1024)"
    )
    line = [sys.executable, "-c", parent, sys.executable, "-m", "kcc", *map(str, arguments)]
    return tuple(map(float, subprocess.check_output(line).split()))


def race(title, ours, theirs, rounds):
    pairs = [(ours(photos), theirs(photos)) for photos in rounds]
    low, middle, high = quantiles(b / a for a, b in pairs)
    a, b = (1000 * median(times) for times in zip(*pairs, strict=True))
    print(
        f"{title}: {middle:.2f}x the rate (quartiles {low:.2f} and {high:.2f}); "
        f"{a:.1f} against {b:.1f} ms a photo"
    )


def large_copies(photos, folder):
    """12-megapixel JPEGs, with grain so that they are as heavy as a phone's."""
    grain = np.random.default_rng(0).integers(-4, 5, (3000, 4000, 1), np.int16)
    for photo in photos:
        pixels = np.asarray(Image.open(photo).convert("RGB").resize((4000, 3000))) + grain
        Image.fromarray(pixels.clip(0, 255).astype(np.uint8)).save(folder / photo.name, quality=90)
    return [folder / photo.name for photo in photos]


def main(folder, scratch):
    os.environ["KCC_CACHE"] = str(scratch / "cache")
    train, test = (list(find_photos([folder / split])) for split in ("train", "test"))
    rounds, path = list(batched(test, ROUND, strict=False))[:25], scratch / "model.kcc"

    seconds, memory = command("fit", folder / "train", "-o", path)
    print(f"kcc fit, first run: {seconds:.0f} s for {len(train)} photos, {memory:.0f} MB")
    model, estimator = Model.load(path), KeypointCountingClassifier.load(path)
    peers = Peers(model.describer.backbone.folder())
    peers.stock_backbone(train[:4])
    model.describer.engine().warm_up()
    explanation = model.explain(train[0])

    def job(photos):
        rows = (one.to_dict() for one in model.explain_each(photos, images=False))
        return timed(list, rows) / len(photos)

    def predict(photos):
        return timed(estimator.predict, photos) / len(photos)

    def published(photos):
        return peers.published_steps(photos[:8], model)

    race("whole job against the stock backbone", job, peers.stock_backbone, rounds)
    race("estimator (token cache on) against it", predict, peers.stock_backbone, rounds)
    race("whole job against the published steps", job, published, rounds[:3])
    large = large_copies(test[:10], scratch)
    size = median(photo.stat().st_size for photo in large) / 1e6
    race(f"12 megapixels ({size:.1f} MB) against small", lambda _: job(large * 2), job, rounds[:5])

    before = peers.stock_backbone(train[:100])
    seconds, memory = command("predict", path, folder / "test", "--format", "jsonl")
    stock, each = (before + peers.stock_backbone(train[:100])) / 2, seconds / len(test)
    print(
        f"kcc predict, start-up included: {stock / each:.2f}x the stock backbone, {memory:.0f} MB"
    )
    seconds, _ = command("fit", folder / "train", "-o", path)
    print(f"kcc fit: {seconds / len(train) / each:.2f}x the time of kcc predict, per photo")

    for title, arguments in (("one photo", ("predict", path, test[0])), ("--help", ("--help",))):
        print(f"cold process, {title}: {median(command(*arguments)[0] for _ in range(5)):.2f} s")
    print(
        f"one photo, warm: {1000 * median(timed(model.explain, one) for one in test[:15]):.0f} ms"
    )
    for kind in ("png", "svg", "pdf", "html"):
        print(f"{kind}: {1000 * median(timed(render, explanation, kind) for _ in range(7)):.0f} ms")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", metavar="FOLDER", type=Path)
    with tempfile.TemporaryDirectory() as scratch:
        main(parser.parse_args().folder, Path(scratch))
