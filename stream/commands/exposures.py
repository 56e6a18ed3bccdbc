"""`mien exposures`"""

import re
import sys
from argparse import Namespace
from collections import defaultdict
from pathlib import Path
from statistics import fmean

from mien.client import Client
from mien.errors import MienError
from mien.experiment import compare_arms
from mien.settings import Settings
from mien.tables import Row, cell_id, read_table
from stream.terminal import write_comparisons, write_lines

_WORDS = {"yes": 1.0, "true": 1.0, "no": 0.0, "false": 0.0}


def run(args: Namespace, settings: Settings) -> int:
    with Client(settings=settings) as client:
        if args.outcomes is None:
            write_lines(client.exposures())
            return 0
        outcomes = {
            client.pseudonym(speaker): mean for speaker, mean in _read_outcomes(args.outcomes).items()
        }
        comparisons = compare_arms(client.exposures(), outcomes)
    matched = comparisons[0].adapted_speakers + comparisons[0].holdout_speakers
    if not matched:
        raise MienError(
            f"No speaker in {args.outcomes} has an exposure in the arm adapted or holdout. "
            "Use the bot's own ids, MIEN_TOPIC_PREFIX and MIEN_PSEUDONYM_KEY."
        )
    print(f"{matched:,} of the {len(outcomes):,} speakers with an outcome were exposed.", file=sys.stderr)
    write_comparisons(comparisons)
    return 0


def _read_outcomes(path: Path) -> dict[str, float]:
    """Each speaker's mean. An empty outcome is a question that they did not answer."""
    found = defaultdict(list)
    for row in read_table(path, "speaker", "outcome"):
        if row["outcome"]:
            found[cell_id(row["speaker"])].append(_outcome(row))
    return {speaker: fmean(values) for speaker, values in found.items()}


def _outcome(row: Row) -> float:
    cell = row["outcome"].lower()
    if re.fullmatch(r"-?[1-9]\d{0,2},\d{3}", cell):
        raise MienError(f"{row.path}, line {row.line}: the comma in {cell} may mark thousands or decimals.")
    return _WORDS[cell] if cell in _WORDS else row.number("outcome")
