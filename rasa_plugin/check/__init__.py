"""`mien-check`: find what would keep a bot from adapting, and preview its responses in each style."""

import argparse
import sys
import warnings
from collections.abc import Sequence
from pathlib import Path

from mien.errors import MienError, needs_extra


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="mien-check", description=__doc__.partition(": ")[2])
    parser.add_argument("-c", "--config", type=Path, default="config.yml", help="default %(default)s")
    parser.add_argument("-d", "--domain", type=Path, help="a file or a folder; default domain.yml or domain")
    parser.add_argument(
        "--data", type=Path, default="data", help="it may hold responses; default %(default)s"
    )
    parser.add_argument("--endpoints", type=Path, default="endpoints.yml", help="default %(default)s")
    parser.add_argument("--actions", default="actions", help="the actions' package; default %(default)s")
    parser.add_argument("-q", "--quiet", action="store_true", help="leave out the previews")
    args = parser.parse_args(argv)
    warnings.showwarning = lambda *_, **__: (
        None
    )  # Rasa's own; it resets any filter, and `rasa train` shows them
    try:
        with needs_extra("rasa"):
            from rasa_plugin.check import bot, responses, setup
        loaded = bot.load_bot(args.config, args.domain, args.data, args.endpoints, args.actions)
    except (MienError, OSError) as error:
        print(f"mien-check: {error}", file=sys.stderr)
        return 1
    if not args.quiet:
        print(*responses.previews(loaded), sep="\n")
    problems = [*setup.problems(loaded), *responses.problems(loaded)]
    for note in [*setup.notes(loaded), *responses.notes(loaded)]:
        print(f"Note: {note}")
    for problem in problems:
        print(f"Problem: {problem}")
    print(f"Problems found: {len(problems)}" if problems else "No problems found.")
    return 1 if problems else 0
