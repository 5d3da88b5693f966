"""Score a model on labelled photos that it was not fitted on."""

import json
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

from kcc.cli import common


def configure(parser: ArgumentParser) -> None:
    common.add_model(parser)
    parser.add_argument("data", metavar="DATA", help=common.DATA_HELP)
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    parser.add_argument(
        "--plot", metavar="FILE", type=Path, help="also draw the figures: .png, .svg or .pdf"
    )
    parser.add_argument(
        "--report", metavar="FILE.html", type=Path, help="also write a page with the mistakes"
    )
    common.add_masks(parser)


def run(args: Namespace) -> int:
    from kcc.datasets import load_dataset
    from kcc.evaluation import evaluate
    from kcc.progress import bar

    model, dataset = common.load_model(args), load_dataset(args.data, split="test")
    for output, kinds in ((args.plot, (".png", ".svg", ".pdf")), (args.report, (".html",))):
        if output:
            common.check_output(output, args.model, args.data, *dataset.photos, kinds=kinds)
    if args.report:
        from kcc.pages import report_evaluation

        evaluation = report_evaluation(model, dataset, args.report, masks=args.masks, progress=bar)
    else:
        evaluation = evaluate(model, dataset, masks=args.masks, progress=bar)
    figures = evaluation.to_dict()
    if args.json:
        print(json.dumps(figures))
    else:
        _print(figures)
    if args.plot:
        from kcc.drawing.evaluation import plot_evaluation

        plot_evaluation(figures, args.plot)
    return common.tell(evaluation.report)


def _print(figures: dict[str, Any]) -> None:
    common.print_table(
        [
            ("Accuracy", f"{common.with_interval(figures)} on {figures['photos']:,} photos"),
            ("Complexity", f"{figures['complexity']:.2f} prototypes to inspect"),
            ("Votes", f"{figures['votes']:.1f} a photo; {figures['ties']:.1%} of counts are ties"),
        ]
    )
    for title in ("verdict", "class"):
        rows = [
            (name, group["photos"], f"{group['accuracy']:.1%}" if group["photos"] else "-")
            for name, group in figures[f"by_{title}"].items()
        ]
        print()
        common.print_table([(title.upper(), "PHOTOS", "RIGHT"), *rows])
    if confusions := [tuple(confusion.values()) for confusion in figures["confusions"]]:
        print()
        common.print_table([("TRUE CLASS", "TAKEN FOR", "PHOTOS"), *confusions])
