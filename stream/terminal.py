"""What commands print: JSON Lines into a pipe, aligned columns on a terminal."""

import sys
from collections.abc import Iterable, Mapping, Sequence

import msgspec

from mien.errors import EventError
from mien.estimates import Estimate
from mien.experiment import FEWEST_SPEAKERS, Comparison
from mien.explanation import Influence
from mien.style import StylePolicy

_POLICY = StylePolicy()
_SHOWN_INFLUENCES = 3
_SHOWN_CHARACTERS = 70
_TOO_FEW = f"needs {FEWEST_SPEAKERS} speakers in each arm"


def write_estimates(estimates: Iterable[Estimate]) -> None:
    if sys.stdout.isatty():
        sys.stdout.writelines(_for_people(estimate) for estimate in estimates)
    else:
        write_lines(estimates)
    sys.stdout.flush()


def write_lines(items: Iterable[object]) -> None:
    sys.stdout.buffer.writelines(msgspec.json.encode(item) + b"\n" for item in items)


def write_explanation(estimate: Estimate, influences: Mapping[str, Sequence[Influence]]) -> None:
    strongest = {trait: found[:_SHOWN_INFLUENCES] for trait, found in influences.items()}
    if sys.stdout.isatty():
        print(_for_people(estimate), end="")
        for trait, found in strongest.items():
            for place, influence in enumerate(found):
                text = _printable(influence.text[:_SHOWN_CHARACTERS])
                cut = "..." if len(influence.text) > _SHOWN_CHARACTERS else ""
                print(f"  {'' if place else trait:<17} {influence.moved:+.2f}  {text}{cut}")
    else:
        write_lines([msgspec.structs.asdict(estimate) | {"explanation": strongest}])


def write_erasure(speaker: str) -> None:
    if sys.stdout.isatty():
        print(f"{_printable(speaker):<16} erased")
    else:
        write_lines([{"speaker": speaker, "erased": True}])
    sys.stdout.flush()


def write_comparisons(comparisons: Iterable[Comparison]) -> None:
    if not sys.stdout.isatty():
        write_lines(comparisons)
        return
    print(f"{'style':<14}{'adapted (speakers)':<22}{'holdout (speakers)':<22}difference, 95% interval")
    for row in comparisons:
        arms = (row.adapted, row.adapted_speakers), (row.holdout, row.holdout_speakers)
        means = "".join(f"{'-' if mean is None else f'{mean:.3f}'} ({n:,})".ljust(22) for mean, n in arms)
        verdict = "{:+.3f} to {:+.3f}".format(*row.difference) if row.difference else _TOO_FEW
        print(f"{_printable(row.style or 'all'):<14}{means}{verdict}")


def name_bad_row(file: str, line: int, error: EventError) -> None:
    place = ("stdin" if file == "-" else file) + (f", line {line}" if line else "")
    print(f"{place}: {_printable(str(error))}", file=sys.stderr)


def _for_people(estimate: Estimate) -> str:
    traits = "  ".join(
        f"{name[0].upper()} {trait.score:.2f} ({trait.low:.2f}-{trait.high:.2f})"
        for name, trait in estimate.traits.items()
    )
    style = (_POLICY.choose(estimate) or "default") if estimate.ready else "not ready"
    heard = f"  ({estimate.evidence.speech_seconds:.0f} s of speech)" if estimate.sources else ""
    return f"{_printable(estimate.speaker):<16} {traits}  {style}{heard}\n"


def _printable(text: str) -> str:
    """Keep escape sequences in users' data from reaching the terminal."""
    return text if text.isprintable() else repr(text)
