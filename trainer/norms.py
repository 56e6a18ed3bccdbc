"""Measure how a model reads reference speakers, which sets its percentiles and intervals."""

import sys
from bisect import bisect_left
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timezone
from pathlib import Path

import msgspec
import numpy as np

from mien import Estimator, MienError, State
from mien.estimator import full_batches
from mien.model.bundle import Array
from mien.model.config import Norm
from mien.model.export import save_config
from mien.profile import COVERAGE, posterior
from mien.substance import measure
from trainer.examples import Example, Split, in_split
from trainer.scoring import as_turns, halves

FEWEST_SPEAKERS = 10
_SPEAKERS_WANTED: dict[Split, int] = {"reference": sys.maxsize, "test": 30, "train": FEWEST_SPEAKERS}
#: No amount of evidence moves such a score from 0.5, or narrows its interval.
UNTAUGHT = Norm(prior_weight=1e9, interval_weight=1e9)
_INTERVAL_WEIGHTS = np.geomspace(0.05, 500, 1000).tolist()


@dataclass(frozen=True)
class Reference:
    #: Each speaker twice in a row, with half of what they said.
    halves: list[Example]
    #: By chat, the speakers of one text, which had to be cut in two.
    uncut: dict[str, Example]


def choose_reference(examples: Sequence[Example], own_speakers: Sequence[Example]) -> Reference:
    """Where the reference split is small, the test split joins it, and at need the training split."""
    uncut = {s.chat: s for s in own_speakers if len(s.said) == 1 and measure(s.said[0]).weight}
    examples = [*examples, *(_in_two_turns(s) if s.chat in uncut else s for s in own_speakers)]
    found: list[Example] = []
    for split, wanted in _SPEAKERS_WANTED.items():
        once_each = {(example.chat, example.speaker): example for example in in_split(examples, split)}
        found += halves(once_each.values())[: max(0, 2 * wanted - len(found))]
    if len(found) < 2 * FEWEST_SPEAKERS:
        raise MienError(
            f"Only {len(found) // 2} speakers say enough in English to be read in two halves, and "
            f"percentiles need {FEWEST_SPEAKERS}."
        )
    return Reference(found, uncut)


def calibrate(folder: Path, reference: Reference, untaught: Collection[str]) -> None:
    """Rewrite the bundle's norms."""
    # People who talk to a bot are briefer than those who talk to each other, so each kind counts for half.
    with_bot = np.array([half.corpus == "written" for half in reference.halves[::2]], int)
    shares = 1 / np.bincount(with_bot)[with_bot]
    # Twice, as the limit on one turn's pull is in the units that the first pass finds.
    for _ in range(2):
        estimator = Estimator(folder, "cpu")
        weights, means = _read_halves(estimator, reference)
        norms = {
            trait: _norm(weights, column * old.spread + old.centre, shares)
            for (trait, old), column in zip(estimator.config.norms.items(), means.T, strict=True)
        }
        if in_split(reference.halves, "train"):
            norms = {trait: _cautious(norm) for trait, norm in norms.items()}
        norms |= dict.fromkeys(untaught, UNTAUGHT)
        save_config(folder, msgspec.structs.replace(estimator.config, norms=norms))


def _in_two_turns(speaker: Example) -> Example:
    words = speaker.said[0].split()
    parts = words[: len(words) // 2], words[len(words) // 2 :]
    return replace(speaker, turns=[(speaker.speaker, " ".join(part)) for part in parts])


def _read_halves(estimator: Estimator, reference: Reference) -> tuple[Array, Array]:
    """Half a text reads as terser than the whole. So its halves give the noise, and it gives the level."""
    weights, means = _read(estimator, reference.halves)
    pairs, chats = means.reshape(-1, 2, means.shape[1]), [half.chat for half in reference.halves[::2]]
    if cut := [place for place, chat in enumerate(chats) if chat in reference.uncut]:
        _, wholes = _read(estimator, [reference.uncut[chats[place]] for place in cut])
        pairs[cut] += (wholes - pairs[cut].mean(axis=1))[:, None]
    return weights, pairs.reshape(means.shape)


def _cautious(norm: Norm) -> Norm:
    """The halves of a speaker who was trained on agree too well, so nothing surer than the default holds."""
    prior, interval = (
        max(norm.prior_weight, Norm().prior_weight),
        max(norm.interval_weight, Norm().interval_weight),
    )
    return Norm(norm.centre, norm.spread, prior, interval)


def _read(estimator: Estimator, speakers: Sequence[Example]) -> tuple[Array, Array]:
    """Each speaker's total weight, and their mean reading before any shrinking."""
    state = State()
    for batch in full_batches(as_turns(speakers)):
        estimator.update(state, batch)
    weighed = [profile.weighed(datetime.now(timezone.utc)) for profile in state.profiles.values()]
    totals = np.array([sum(weights) for weights, _ in weighed])
    return totals, np.array([sums for _, sums in weighed]) / totals[:, None]


def _norm(weights: Array, logits: Array, shares: Array) -> Norm:
    """What a speaker's halves share is the speaker. What they do not is noise, which weight averages away."""
    centre = float(np.average(logits, weights=shares.repeat(2)))
    odd, even = logits[0::2] - centre, logits[1::2] - centre
    noise = np.average((odd - even) ** 2 / (1 / weights[0::2] + 1 / weights[1::2]), weights=shares)
    # The floor is for a model that finds no trait: its scores then stay near 0.5.
    shared = max(np.average(odd * even, weights=shares), 0.01 * logits.var(), 1e-6)
    spread, prior_weight = float(np.sqrt(shared)), float(noise / shared)
    evidence = list(zip((logits - centre) / spread * weights, weights, strict=True))

    def covers_enough(interval_weight: float) -> bool:
        traits = [posterior(*half, Norm(centre, spread, prior_weight, interval_weight)) for half in evidence]
        covered = [one.low <= traits[index ^ 1].score <= one.high for index, one in enumerate(traits)]
        return sum(covered) >= COVERAGE * len(covered)

    narrowest = bisect_left(_INTERVAL_WEIGHTS, True, hi=len(_INTERVAL_WEIGHTS) - 1, key=covers_enough)
    return Norm(centre, spread, prior_weight, _INTERVAL_WEIGHTS[narrowest])
