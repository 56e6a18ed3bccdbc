"""What commands print: JSON Lines into a pipe, aligned columns on a terminal."""

import sys
from collections.abc import Iterable, Mapping, Sequence

import msgspec

from mien.errors import EventError
from mien.estimates import Estimate
from mien.explanation import Influence
from mien.style import StylePolicy

_POLICY = StylePolicy()
_SHOWN_INFLUENCES = 3
_SHOWN_CHARACTERS = 70


def write_estimates(estimates: Iterable[Estimate]) -> None:
    if sys.stdout.isatty():
        sys.stdout.writelines(_for_people(estimate) for estimate in estimates)
    else:
        sys.stdout.buffer.write(msgspec.json.Encoder().encode_lines(list(estimates)))
    sys.stdout.flush()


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
        explained = msgspec.structs.asdict(estimate) | {"explanation": strongest}
        sys.stdout.buffer.write(msgspec.json.encode(explained) + b"\n")


def write_erasure(speaker: str) -> None:
    if sys.stdout.isatty():
        print(f"{_printable(speaker):<16} erased")
    else:
        sys.stdout.buffer.write(msgspec.json.encode({"speaker": speaker, "erased": True}) + b"\n")
    sys.stdout.flush()


def name_bad_row(file: str, line: int, error: EventError) -> None:
    print(f"{'stdin' if file == '-' else file}, line {line}: {_printable(str(error))}", file=sys.stderr)


def _for_people(estimate: Estimate) -> str:
    traits = "  ".join(
        f"{name[0].upper()} {trait.score:.2f} ({trait.low:.2f}-{trait.high:.2f})"
        for name, trait in estimate.traits.items()
    )
    style = (_POLICY.choose(estimate) or "default") if estimate.ready else "not ready"
    return f"{_printable(estimate.speaker):<16} {traits}  {style}\n"


def _printable(text: str) -> str:
    """Keep escape sequences in users' data from reaching the terminal."""
    return text if text.isprintable() else repr(text)
