"""The `trainer` command."""

import argparse
import dataclasses
import logging
import sys
from collections.abc import Sequence
from pathlib import Path

import msgspec

from mien.errors import MienError, needs_extra
from mien.settings import Settings
from trainer.recipes import RECIPES


def main(argv: Sequence[str] | None = None) -> int:
    args = _parser().parse_args(argv)
    logging.basicConfig(format="%(message)s")
    logging.getLogger("trainer").setLevel(logging.INFO)
    try:
        _fit(args)
    except (MienError, OSError) as error:
        print(f"trainer: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("trainer: stopped. The same command resumes from the last checkpoint.", file=sys.stderr)
        return 130
    return 0


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="trainer", description="Train Mien's models.")
    fit = parser.add_subparsers(required=True, metavar="COMMAND").add_parser(
        "fit", help="train a model bundle"
    )
    fit.add_argument(
        "--out", type=Path, required=True, help="the bundle's folder, which also names the model"
    )
    fit.add_argument("--model", choices=RECIPES, default="chat", help="chat (default) or the paper's hade")
    fit.add_argument(
        "--corpus",
        action="append",
        help="a corpus's name or a file of rated chats; repeat for several (default: the bundled model's)",
    )
    fit.add_argument("--encoder", help="another BERT encoder: a name on the Hugging Face hub, or a folder")
    fit.add_argument("--steps", type=int, help="another number of training steps")
    fit.add_argument("--seed", type=int, default=0)
    fit.add_argument("--json", action="store_true", help="print the held-out correlations as JSON")
    Settings.add_flags(fit, "data")
    return parser


def _fit(args: argparse.Namespace) -> None:
    if args.steps is not None and args.steps < 1:
        raise MienError("--steps must be at least 1.")
    with needs_extra("train"):
        import onnxscript  # noqa: F401 (torch needs it only to export, after all the training)

        from trainer.corpora import CORPORA
        from trainer.fit import fit

    recipe = RECIPES[args.model]
    recipe = dataclasses.replace(
        recipe, encoder=args.encoder or recipe.encoder, steps=args.steps or recipe.steps
    )
    report = fit(
        recipe, args.corpus or list(CORPORA), Settings.load(data=args.data).data, args.out, args.seed
    )
    if args.json:
        print(msgspec.json.encode(report).decode())
        return
    print(f"Wrote {args.out}. Pearson's r on held-out labels:")
    for corpus, figures in report.items():
        print(f"  {corpus}: " + ", ".join(f"{name} {value}" for name, value in figures.items()))
