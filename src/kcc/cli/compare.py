"""Compare kcc with baselines on your photos. All get the same tokens from one run of the backbone.

Given one folder that holds both splits, such as CUB-200-2011 as downloaded, TEST may be left out.
"""

import json
from argparse import ArgumentParser, Namespace
from collections.abc import Iterable
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from kcc.cli import common
from kcc.errors import InputError
from kcc.files import atomic
from kcc.settings import CHOICES, DEFAULT_BACKBONE, Settings

if TYPE_CHECKING:
    from kcc.datasets import Dataset
    from kcc.research.comparison import Result
    from kcc.research.tokenised import Tokenised

MOST_SEEDS = 100


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("train", metavar="TRAIN", help=common.DATA_HELP)
    parser.add_argument("test", metavar="TEST", nargs="?", help="other photos of the same classes")
    parser.add_argument(
        "--methods",
        metavar="A,B",
        help="of contrast, paper, kmex, pipnet, protopnet, knn and logistic (default: all)",
    )
    parser.add_argument(
        "--seeds", type=int, default=3, metavar="N", help="runs of each method (default: 3)"
    )
    parser.add_argument(
        "--sweep",
        metavar="A,B",
        help="also vary shortlist, keypoints, prototypes or photos (per class), or all",
    )
    parser.add_argument(
        "--published", choices=("cub", "cars", "pets"), help="add that dataset's published figures"
    )

    group = parser.add_argument_group("output")
    forms = group.add_mutually_exclusive_group()
    forms.add_argument("--format", choices=("table", "json", "csv", "markdown", "latex"))
    forms.add_argument(
        "--json", dest="format", action="store_const", const="json", help="print one JSON object"
    )
    group.add_argument(
        "--plot", metavar="FILE", type=Path, help="plot the table and sweeps: .png, .svg or .pdf"
    )
    group.add_argument(
        "--figure", metavar="FILE", type=Path, help="draw one photo as each method explains it"
    )
    group.add_argument(
        "--photo", metavar="NAME", help="the figure's photo, as named in TEST (default: the first)"
    )

    group = parser.add_argument_group("the tokens")
    group.add_argument(
        "--backbone",
        metavar="ID_OR_FOLDER",
        action="append",
        help=f"repeat it to sweep backbones; the table has the first (default: {DEFAULT_BACKBONE})",
    )
    group.add_argument("--quality", choices=CHOICES["quality"], help="as in `kcc fit`")
    group.add_argument("--foreground", choices=CHOICES["foreground"], help="as in `kcc fit`")
    group.add_argument("--foreground-word", metavar="WORD", help="as in `kcc fit`")
    common.add_runtime(parser)


def run(args: Namespace) -> int:
    from kcc.datasets import load_dataset
    from kcc.engines.backbone import resolve
    from kcc.research.comparison import describe_data
    from kcc.research.published import published
    from kcc.research.sweeps import SWEEPS, point, run_sweep
    from kcc.research.tables import as_text

    methods = _methods(args.methods)
    sweeps = _sweeps(args.sweep, methods)
    if not 1 <= args.seeds <= MOST_SEEDS:
        raise InputError(f"--seeds must be from 1 to {MOST_SEEDS}, not {args.seeds}")
    data = load_dataset(args.train), load_dataset(args.test or args.train, split="test")
    if args.test is None and data[0].names == data[1].names:
        raise InputError(f"{args.train} has no test photos of its own: give TEST too")
    _check_pictures(args, methods, *data)
    first, *others = backbones = [*dict.fromkeys(args.backbone or [DEFAULT_BACKBONE])]
    for backbone in others:
        resolve(backbone)  # a misspelt one must not wait for the first to finish

    train, test = _read(args, data, first)
    status = max(common.tell(train.report), common.tell(test.report))
    photo = _find(args.photo, test.names) if args.photo else 0
    table = _score(methods, train, test, args.seeds)
    report = describe_data(train, test) | {
        "methods": [result.to_dict() for result in table],
        "published": args.published and published(args.published, train, test),
    }
    if args.figure:
        _write(args.figure, _figure(table, test, photo, _kind(args.figure)))
    points: list[dict[str, Any]] = []
    for name in sweeps:
        common.say(f"Sweeping {SWEEPS[name].title.lower()}")
        points += run_sweep(name, train, test, table)
    for backbone in backbones if others else ():
        if backbone != first:
            table = _score(methods, *_read(args, data, backbone), args.seeds)
        points += [point("backbone", backbone, result) for result in table]
    report["sweeps"] = points

    form = args.format or "table"
    print(json.dumps(report) if form == "json" else as_text(report, form).rstrip("\n"))
    if args.plot:
        from kcc.research.plots import plot

        _write(args.plot, plot(report, _kind(args.plot)))
    return status


def _names(given: str) -> list[str]:
    return [*dict.fromkeys(name.strip() for name in given.split(","))]


def _methods(given: str | None) -> list[str]:
    from kcc.research.methods import METHODS, can_run, require

    if given is not None:
        return [name for name in _names(given) if require(name)]
    if missing := [name for name in METHODS if not can_run(name)]:
        common.say(f"note: left out {' and '.join(missing)}, which need the torch extra")
    return [name for name in METHODS if can_run(name)]


def _sweeps(given: str | None, methods: list[str]) -> list[str]:
    from kcc.research.sweeps import SWEEPS

    known = [name for name, sweep in SWEEPS.items() if sweep.values]
    if given == "all":
        return [name for name in known if SWEEPS[name].among(methods)]
    for name in (names := [] if given is None else _names(given)):
        if name not in known:
            raise InputError(
                f"cannot sweep {name!r}: use {', '.join(known)} or all, or repeat --backbone"
            )
        if not SWEEPS[name].among(methods):
            raise InputError(f"cannot sweep {name}: none of these methods has that setting")
    return names


def _check_pictures(args: Namespace, methods: list[str], train: Dataset, test: Dataset) -> None:
    from kcc.research.methods import METHODS

    for path in filter(None, (args.plot, args.figure)):
        common.check_output(path, args.train, args.test, *train.photos, *test.photos)
        if _kind(path) not in ("png", "svg", "pdf"):
            raise InputError(f"{path}: end the name with .png, .svg or .pdf")
    if args.plot and args.figure and args.plot.resolve() == args.figure.resolve():
        raise InputError("--plot and --figure need two different files")
    if args.figure and not any(METHODS[name].explains for name in methods):
        raise InputError("--figure needs a method that is not a black box")
    if args.photo:
        if not args.figure:
            raise InputError("--photo needs --figure")
        _find(args.photo, test.names)


def _find(photo: str, names: list[str]) -> int:
    """The test photo of this name, or at this path, or whose name ends so."""
    from kcc.datasets.dataset import clean_text, some

    wanted = f"/{clean_text(Path(photo).as_posix())}"
    found = [name for name in names if f"/{name}" == wanted] or [
        name for name in names if wanted.endswith(f"/{name}") or f"/{name}".endswith(wanted)
    ]
    if not found:
        raise InputError(f"{photo} is not one of the readable test photos, such as {names[0]}")
    if len(set(found)) > 1:
        raise InputError(f"{photo} could be any of {some(found)}")
    return names.index(found[0])


def _read(args: Namespace, data: Iterable[Dataset], backbone: str) -> tuple[Tokenised, Tokenised]:
    from kcc.progress import bar
    from kcc.research.tokenised import read_splits

    settings = Settings.of(
        quality=args.quality, foreground=args.foreground, foreground_word=args.foreground_word
    )
    runtime = common.runtime_from(args)
    return read_splits(*data, backbone=backbone, settings=settings, runtime=runtime, progress=bar)


def _score(methods: list[str], train: Tokenised, test: Tokenised, seeds: int) -> list[Result]:
    from kcc.research.comparison import score

    results = []
    for name in methods:
        common.say(f"Fitting {name}")
        results.append(score(name, train, test, range(seeds)))
    return results


def _figure(table: list[Result], test: Tokenised, photo: int, kind: str) -> bytes:
    from kcc.research.methods import METHODS
    from kcc.research.pictures import scene_of, side_by_side
    from kcc.sentence import display

    scenes = {
        METHODS[result.method].title: scene_of(result.fitted, test, photo)
        for result in table
        if result.fitted and METHODS[result.method].explains
    }
    title = f"{test.names[photo]}, of the class {display(test.labels[photo])}"
    return import_module(f"kcc.drawing.{kind}").paint(side_by_side(scenes, title))


def _kind(path: Path) -> str:
    return path.suffix.lower().removeprefix(".")


def _write(path: Path, content: bytes) -> None:
    with atomic(path) as scratch:
        scratch.write_bytes(content)
    common.say(f"Wrote {path}")
