"""Label photos. Rows stream out as they are ready; an interrupted run with -o resumes."""

import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING

from kcc.cli import common
from kcc.errors import InputError
from kcc.rows import FORMATS, Row, write_rows

if TYPE_CHECKING:
    from kcc.model import Model

SUFFIXES = {".csv": "csv", ".jsonl": "jsonl", ".ndjson": "jsonl", ".json": "jsonl", ".html": "html"}


def configure(parser: ArgumentParser) -> None:
    common.add_model(parser)
    parser.add_argument("paths", metavar="PATH", nargs="+", help="photos, or folders of them")
    parser.add_argument(
        "--format",
        choices=[*FORMATS, "html"],
        help="default: from the output's extension, or else table",
    )
    parser.add_argument("-o", "--output", metavar="FILE", type=Path, help="write the rows here")
    common.add_masks(parser)
    common.add_ray(parser)


def run(args: Namespace) -> int:
    from kcc.files import atomic
    from kcc.photos import find_photos
    from kcc.progress import bar, silent

    model, output = common.load_model(args), args.output
    if output:
        common.check_output(output, args.model, *args.paths)
    total = 0
    for photo in find_photos(args.paths):
        total += 1
        if output and photo.name == output.resolve().name:
            common.check_output(output, photo)
    if not total:
        raise InputError(f"no photos in {', '.join(args.paths)}")
    form = args.format or SUFFIXES.get(output.suffix.lower() if output else "", "table")
    if form == "html":
        return _report(model, args, total)
    unreadable = 0

    def counted(rows: Iterable[Row]) -> Iterator[Row]:
        nonlocal unreadable
        progress = silent if total == 1 or (not output and sys.stdout.isatty()) else bar
        for row in progress(rows, total, "Labelling"):
            unreadable += "error" in row
            yield row

    def label(photos: Iterable[Path]) -> Iterator[Row]:
        if args.ray:
            from kcc.cluster import connect

            return stack.enter_context(connect(args.ray)).rows(model, photos, args.masks)
        return (one.to_dict() for one in model.explain_each(photos, args.masks, images=False))

    with ExitStack() as stack:
        photos = find_photos(args.paths)
        if not output:
            write_rows(counted(label(photos)), form, sys.stdout, model.labels)
        else:
            from kcc.journal import resumable

            rows = stack.enter_context(resumable(output, [args.model, args.masks], photos, label))
            with atomic(output) as scratch, scratch.open("w", encoding="utf-8", newline="") as file:
                write_rows(counted(rows), form, file, model.labels)
    return _close(output, total, unreadable)


def _report(model: Model, args: Namespace, total: int) -> int:
    from kcc.pages import report_predictions
    from kcc.photos import find_photos
    from kcc.progress import bar

    if args.ray or not args.output:
        raise InputError("an html report needs -o FILE, and is made without --ray")
    results = bar(model.explain_each(find_photos(args.paths), args.masks), total, "Labelling")
    return _close(args.output, total, report_predictions(results, args.output))


def _close(output: Path | None, total: int, unreadable: int) -> int:
    if output:
        common.say(f"Wrote {output}: {total:,} rows.")
    if unreadable:
        common.say(f"{unreadable:,} of {total:,} photos could not be read; their rows say why.")
    return common.SOME_UNREADABLE if unreadable else 0
