"""Make a model from labelled photos. The model is one file, and needs no photo beside it."""

from argparse import ArgumentParser, Namespace
from contextlib import ExitStack
from pathlib import Path

from kcc.cli import common


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("data", metavar="DATA", help=common.DATA_HELP)
    parser.add_argument(
        "-o", "--output", metavar="MODEL", type=Path, required=True, help="the file to write"
    )
    common.add_masks(parser)
    parser.add_argument(
        "--parts-from",
        metavar="MODEL",
        type=Path,
        help="make each part that is named in this model one keypoint",
    )
    common.add_settings(parser)
    common.add_runtime(parser)
    common.add_ray(parser)


def run(args: Namespace) -> int:
    from kcc.collection import read_entries
    from kcc.datasets import load_dataset
    from kcc.model import Model
    from kcc.model_file import editing
    from kcc.progress import bar
    from kcc.summary import summarise
    from kcc.training import Reader

    settings, dataset = common.settings_from(args), load_dataset(args.data)
    common.check_output(args.output, args.data, args.parts_from, *dataset.photos)
    reader: Reader = read_entries
    with ExitStack() as stack:
        if args.ray:
            from kcc.cluster import connect

            reader = stack.enter_context(connect(args.ray)).read_entries
        model = Model.fit(
            dataset,
            settings=settings,
            backbone=args.backbone,
            runtime=common.runtime_from(args),
            masks=args.masks,
            segmenter=args.parts_from and Model.load(args.parts_from),
            progress=bar,
            reader=reader,
        )
        if args.output.is_file():
            stack.enter_context(editing(args.output))
        model.save(args.output)

    status = common.tell(model.report)
    common.say(f"Wrote {args.output}: {common.size_of(model)}.")
    if estimate := summarise(model)["estimate"]:
        common.say(f"Accuracy on left-out training photos: {common.with_interval(estimate)}.")
    return status
