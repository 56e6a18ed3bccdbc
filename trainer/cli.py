"""The `trainer` command. A subcommand's module is imported only when it runs, so that help is quick."""

import argparse
import importlib
import logging
import os
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

from mien.errors import MienError, needs_extra
from mien.settings import Settings
from trainer.models.names import TABLES, TITLES
from trainer.options import FEATURE_KINDS, PAPERS_SEEDS, REDUCED_SEEDS
from trainer.recipes import RECIPES, Student

_CORPUS = "a corpus's name, or a CSV or JSON Lines file of rated turns"


def main(argv: Sequence[str] | None = None) -> int:
    args = _parser().parse_args(argv)
    logging.basicConfig(format="%(message)s")
    logging.getLogger("trainer").setLevel(logging.INFO)
    # PyTorch reads this on import. Huge pages spare each training step thousands of page faults.
    os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")
    try:
        with needs_extra("train"):
            command = importlib.import_module(f"trainer.commands.{args.module}")
        command.run(args)
    except (MienError, OSError) as error:
        print(f"trainer: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        resumes = args.module in ("experiment", "distil") or (args.module == "fit" and args.model != "voice")
        print("trainer: stopped." + " The same command resumes." * resumes, file=sys.stderr)
        return 130
    return 0


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="trainer", description="Reproduce the papers, and train models.")
    commands = parser.add_subparsers(required=True, metavar="COMMAND", dest="command")

    def command(name: str, module: str, summary: str) -> argparse.ArgumentParser:
        added = commands.add_parser(name, help=summary, description=summary)
        added.set_defaults(module=module)
        added.add_argument("--json", action="store_true", help="print JSON instead of tables")
        Settings.add_flags(added, "data")
        return added

    cv = command("cv", "experiment", "cross-validate models; by default, HADE on FriendsPersona")
    cv.add_argument("--corpus", default="friendspersona", help=_CORPUS)
    cv.add_argument("--folds", type=_at_least(2), default=10, help="default 10")
    _experiment_flags(cv)

    ablate = command("ablate", "experiment", "compare HADE with its parts over seeds: its paper's Table 3")
    ablate.add_argument("--corpus", default="friendspersona", help=_CORPUS)
    ablate.add_argument(
        "--seeds", type=_at_least(2), help=f"default {REDUCED_SEEDS}, or {PAPERS_SEEDS} with --full"
    )
    _experiment_flags(ablate)

    cross = command("cross", "experiment", "train on one corpus and test on another")
    cross.add_argument("--corpus", required=True, help=f"the one to train on: {_CORPUS}")
    cross.add_argument("--test", required=True, metavar="CORPUS", help="the one to test on")
    _experiment_flags(cross)

    stats = command("stats", "stats", "describe a corpus, as section 5.1 of the HADE paper does")
    stats.add_argument("--corpus", default="friendspersona", help=_CORPUS)
    stats.add_argument("--encoder", help="count this encoder's tokens, rather than BERT's")

    _fit_flags(command("fit", "fit", "train a model bundle"))

    _distil_flags(command("distil", "distil", "shrink a bundle into a faster one that reads turns alike"))

    evaluate = command("evaluate", "evaluate", "measure a bundle beside the baselines")
    evaluate.add_argument("--corpus", action="append", help=f"a check, {_CORPUS}; repeatable (default: all)")
    Settings.add_flags(evaluate, "model", "device", "voice", "voice_model")

    fetch = command("fetch", "fetch", "download corpora from their publishers")
    fetch.add_argument("--corpus", action="append", help="repeatable (default: all that can be downloaded)")
    return parser


def _experiment_flags(parser: argparse.ArgumentParser) -> None:
    add, names = parser.add_argument, [*TITLES, *TABLES]
    add("--model", action="append", type=str.lower, choices=names, metavar="MODEL", help=", ".join(names))
    add(
        "--protocol",
        choices=["nested", "paper"],
        default="nested",
        help="nested (default), or paper, which chooses epochs on the test fold and so inflates the figures",
    )
    add("--shuffle-labels", action="store_true", help="a control, which should score at chance")
    add(
        "--full", action=argparse.BooleanOptionalAction, help="the papers' configurations (default with CUDA)"
    )
    add("--per-trait", action="store_true", help="a network for each trait, rather than one for all five")
    add("--epochs", type=_at_least(1), help="another number of epochs")
    add("--encoder", help="another BERT or RoBERTa: a name on the Hugging Face hub, or a folder")
    add("--liwc", metavar="FILE", help="your LIWC .dic file")
    add("--vectors", action="append", metavar="FILE", help="GloVe or word2vec vectors; repeatable")
    add("--features", action="append", choices=FEATURE_KINDS, help="use only these; repeatable")
    add("--seed", type=_at_least(0), default=0)
    add("--jobs", type=_at_least(1), help="trainings at once (default: one for each core, up to 4)")
    add("--out", type=Path, help="the folder for the results (default: a new one in runs/)")


def _fit_flags(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--out", type=Path, required=True, help="the bundle's folder, which also names the model")
    add("--corpus", action="append", help=f"{_CORPUS}; repeatable (default: those of the bundled model)")
    add(
        "--from",
        dest="start",
        metavar="BUNDLE",
        help="go on training chat-1, the bundled model, or a folder (default for your own files: chat-1)",
    )
    add("--model", choices=[*RECIPES, "voice"], help="start afresh: chat, the paper's hade, or voice")
    add("--encoder", help="start afresh from this BERT: a name on the Hugging Face hub, or a folder")
    add("--steps", type=_at_least(1), help="another number of training steps")
    add("--seed", type=_at_least(0), default=0)


def _distil_flags(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--from", dest="teacher", metavar="BUNDLE", required=True, help="the bundle to learn from")
    add("--out", type=Path, required=True, help="the new bundle's folder, which also names the model")
    add("--corpus", action="append", help=f"{_CORPUS}; repeatable (default: those of the bundled model)")
    add("--layers", type=_at_least(1), default=Student.layers, help="default %(default)s")
    add("--units", type=_at_least(1), default=Student.units, help="in a feed-forward block (%(default)s)")
    add("--steps", type=_at_least(1), default=Student.steps, help="default %(default)s")
    add("--seed", type=_at_least(0), default=0)


def _at_least(least: int) -> Callable[[str], int]:
    def number(text: str) -> int:
        if not least <= int(text) < 10**6:
            raise argparse.ArgumentTypeError(f"must be from {least} to 999,999")
        return int(text)

    return number
