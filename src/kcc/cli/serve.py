"""Build, question and correct a model in the browser, and answer POST /api/predict."""

import os
from argparse import ArgumentParser, Namespace
from contextlib import suppress
from pathlib import Path

from kcc.cli import common
from kcc.errors import InputError


def configure(parser: ArgumentParser) -> None:
    common.add_model(parser, nargs="?")
    parser.add_argument(
        "-o",
        "--output",
        metavar="FILE",
        type=Path,
        help="without MODEL: where the app keeps the model that it builds (default: model.kcc)",
    )
    parser.add_argument("--port", type=int, default=8000, metavar="N", help="default: 8000")
    parser.add_argument(
        "--host",
        default="127.0.0.1",
        metavar="ADDRESS",
        help="any but a loopback address needs a token: KCC_TOKEN, or a new one at each start",
    )
    parser.add_argument("--open", action="store_true", help="open the app in your browser")
    parser.add_argument("--read-only", action="store_true", help="refuse every change")
    parser.add_argument(
        "--photos",
        metavar="FOLDER",
        type=Path,
        action="append",
        default=[],
        help="let the app read this folder where it lies, with no upload; may be repeated",
    )
    parser.add_argument(
        "--workspace",
        metavar="FOLDER",
        type=Path,
        help="for reviews and uploads (default: NAME-workspace, beside the model)",
    )


def run(args: Namespace) -> None:
    import webbrowser

    from kcc.web.app import create_app
    from kcc.web.launch import listen, serve
    from kcc.web.studio import Studio

    if args.model and args.output:
        raise InputError("give MODEL to open a model, or -o to build a new one, not both")
    path = args.model or args.output or Path("model.kcc")
    if args.model or args.read_only:
        path.open("rb").close()
    elif not path.is_file():
        common.check_output(path)
    studio = Studio(
        path,
        workspace=args.workspace,
        photos=args.photos,
        read_only=args.read_only,
        backbone=args.backbone,
        runtime=common.runtime_from(args),
    )
    if model := studio.keeper.current():
        model.describer.engine().warm_up()  # so that a failure is seen here, and no request waits
        common.say(f"Serving {path}: {common.size_of(model)}.")
    else:
        common.say(f"There is no model yet. The one that you build is saved as {path}.")
    app = create_app(studio)
    listener = listen(args.host, args.port, os.getenv("KCC_TOKEN") or None)
    common.say(f"Open {listener.link} in your browser. Ctrl+C stops the server.")
    if args.open:
        webbrowser.open(listener.link)
    with suppress(KeyboardInterrupt):
        serve(app, listener)
    studio.jobs.stop(wait=30)
