"""The `trainer` command."""

import argparse
import dataclasses
import logging
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from mien.errors import MienError, needs_extra
from mien.settings import Settings
from trainer.recipes import RECIPES

if TYPE_CHECKING:
    from trainer.evaluation.tables import Table


def main(argv: Sequence[str] | None = None) -> int:
    args = _parser().parse_args(argv)
    logging.basicConfig(format="%(message)s")
    logging.getLogger("trainer").setLevel(logging.INFO)
    try:
        args.run(args)
    except (MienError, OSError) as error:
        print(f"trainer: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        resume = " The same command resumes from the last checkpoint." * (
            args.run is _fit and args.model != "voice"
        )
        print(f"trainer: stopped.{resume}", file=sys.stderr)
        return 130
    return 0


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="trainer", description="Train and evaluate Mien's models.")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    fit = commands.add_parser("fit", help="train a model bundle")
    fit.set_defaults(run=_fit)
    fit.add_argument(
        "--out", type=Path, required=True, help="the bundle's folder, which also names the model"
    )
    fit.add_argument(
        "--model",
        choices=[*RECIPES, "voice"],
        default="chat",
        help="chat (default), the paper's hade, or voice",
    )
    fit.add_argument(
        "--corpus",
        action="append",
        help="a corpus's name, or a file of rated chats or recordings; repeatable (default: the bundled)",
    )
    fit.add_argument("--encoder", help="another BERT encoder: a name on the Hugging Face hub, or a folder")
    fit.add_argument("--steps", type=int, help="another number of training steps")
    fit.add_argument("--seed", type=int, default=0)
    fit.add_argument("--json", action="store_true", help="print the held-out correlations as JSON")
    Settings.add_flags(fit, "data")

    evaluate = commands.add_parser("evaluate", help="measure a bundle beside the baselines")
    evaluate.set_defaults(run=_evaluate)
    evaluate.add_argument(
        "--corpus",
        action="append",
        help="the name of a corpus or a check, or a file of rated chats; repeat for several (default: all)",
    )
    evaluate.add_argument("--json", action="store_true", help="print the tables as JSON")
    Settings.add_flags(evaluate, "model", "device", "voice", "voice_model", "data")
    return parser


def _fit(args: argparse.Namespace) -> None:
    if args.steps is not None and args.steps < 1:
        raise MienError("--steps must be at least 1.")
    with needs_extra("train"):
        # These two are needed only after all the training.
        import onnxscript  # noqa: F401
        import sklearn  # noqa: F401

        from trainer.corpora import SHIPPABLE
        from trainer.fit import fit

    if args.model == "voice":
        _fit_voice(args)
        return
    recipe = RECIPES[args.model]
    recipe = dataclasses.replace(
        recipe, encoder=args.encoder or recipe.encoder, steps=args.steps or recipe.steps
    )
    corpora, settings = (
        args.corpus or list(SHIPPABLE),
        Settings.load(model=args.out.resolve(), data=args.data),
    )
    fit(recipe, corpora, settings.data, args.out, args.seed)
    print(f"Wrote {args.out}.", file=sys.stderr)
    _report([*corpora, "emobank"], settings, as_json=args.json)


def _fit_voice(args: argparse.Namespace) -> None:
    if args.encoder or args.steps:
        raise MienError("--encoder and --steps are for the text models.")
    with needs_extra("audio"):
        from trainer.voice.fit import fit_voice
        from trainer.voice.recordings import SSPNET

    tables = fit_voice(args.corpus or [SSPNET], Settings.load(data=args.data).data, args.out, args.seed)
    print(f"Wrote {args.out}. Name it in MIEN_VOICE_MODEL.", file=sys.stderr)
    _print_tables(tables.items(), as_json=args.json)


def _evaluate(args: argparse.Namespace) -> None:
    _report(args.corpus or [], Settings.load(**vars(args)), as_json=args.json)


def _report(names: Sequence[str], settings: Settings, *, as_json: bool) -> None:
    with needs_extra("train"):
        from mien.estimator import Estimator
        from trainer.evaluation import VOICE_MEASURES, evaluate

    voice = settings.voice or any(name in VOICE_MEASURES for name in names)
    estimator = Estimator(settings.model, settings.device, voice, settings.voice_model)
    _print_tables(evaluate(estimator, names, settings.data), as_json=as_json)


def _print_tables(tables: Iterable[tuple[str, "Table"]], *, as_json: bool) -> None:
    if as_json:
        print(msgspec.json.encode(dict(tables)).decode())
        return
    print("In brackets: 95% bootstrap intervals.")
    for _, table in tables:
        print(f"\n{table.markdown()}", flush=True)
