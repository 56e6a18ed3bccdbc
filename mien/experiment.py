"""Whether adapting helps: who is held out, what each speaker was shown, and how the arms compare."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Mapping
from datetime import datetime
from math import sqrt
from statistics import NormalDist, fmean, variance
from typing import Literal

import msgspec

#: Below this many speakers in an arm, a normal interval would claim too much.
FEWEST_SPEAKERS = 30
_Z_95 = NormalDist().inv_cdf(0.975)

Arm = Literal["adapted", "holdout", "shadow"]


class Exposure(msgspec.Struct, frozen=True):
    """The policy chose `style` for the reply to a message. Only the arm `adapted` was shown it."""

    speaker: str
    conversation: str
    event: str | None
    time: datetime
    style: str
    arm: Arm


class Comparison(msgspec.Struct, frozen=True):
    """Mean outcomes of the speakers whose first exposure had this style; None stands for every style."""

    style: str | None
    adapted_speakers: int
    holdout_speakers: int
    adapted: float | None
    holdout: float | None
    #: The 95% interval of adapted less holdout. None with too few speakers.
    difference: tuple[float, float] | None


def held_out(speaker: str, share: float) -> bool:
    """The same answer in every process. Whoever is held out at one share is held out at any larger one."""
    digest = hashlib.sha256(b"mien holdout " + speaker.encode(errors="surrogatepass")).digest()
    return int.from_bytes(digest[:8], "big") < share * 2**64


def compare_arms(exposures: Iterable[Exposure], outcomes: Mapping[str, float]) -> list[Comparison]:
    """Each speaker counts once, as of their first exposure: until then, both arms had the same bot."""
    first: dict[str, Exposure] = {}
    for exposure in exposures:
        if exposure.arm != "shadow" and exposure.speaker in outcomes:
            first[exposure.speaker] = min(
                first.get(exposure.speaker, exposure), exposure, key=lambda e: e.time
            )
    groups: defaultdict[tuple[str | None, Arm], list[float]] = defaultdict(list)
    for speaker, exposure in first.items():
        for style in None, exposure.style:
            groups[style, exposure.arm].append(outcomes[speaker])
    styles = [None, *sorted({exposure.style for exposure in first.values()})]
    return [_compare(style, groups[style, "adapted"], groups[style, "holdout"]) for style in styles]


def _compare(style: str | None, adapted: list[float], holdout: list[float]) -> Comparison:
    difference = None
    if min(len(adapted), len(holdout)) >= FEWEST_SPEAKERS:
        gap = fmean(adapted) - fmean(holdout)
        margin = _Z_95 * sqrt(variance(adapted) / len(adapted) + variance(holdout) / len(holdout))
        difference = (gap - margin, gap + margin)
    means = [fmean(arm) if arm else None for arm in (adapted, holdout)]
    return Comparison(style, len(adapted), len(holdout), means[0], means[1], difference)
