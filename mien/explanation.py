"""Which turns moved each trait."""

from collections.abc import Iterable
from statistics import NormalDist

import msgspec

from mien.estimates import TRAITS, Estimate
from mien.events import Turn
from mien.model.config import BundleConfig
from mien.profile import Profile
from mien.substance import measure

_NORMAL = NormalDist()


class Influence(msgspec.Struct, frozen=True):
    conversation: str
    event: str | None
    text: str
    #: The turn's part of the way from 0.5 to the score.
    moved: float


def influences(
    estimate: Estimate, profile: Profile, turns: Iterable[Turn], model: BundleConfig
) -> dict[str, list[Influence]]:
    """A profile holds no text, so its readings are matched to `turns` by fingerprint."""
    said = {
        substance.fingerprint: (turn.conversation, turn.id, turn.text)
        for turn in turns
        if turn.speaker == estimate.speaker and turn.role == "user" and turn.text
        if (substance := measure(turn.text)).weight
    }
    weights, columns = profile.pulls(estimate.time)
    explanation = {}
    for name, column in zip(TRAITS, columns, strict=True):
        whole = 100 * (sum(weights) + model.norms[name].prior_weight)
        pulls = [weight * value / whole for weight, value in zip(weights, column, strict=True)]
        # The pulls add up in standard deviations. The slope of the chord makes them add up as percentiles.
        mean = sum(pulls)
        slope = (_NORMAL.cdf(mean) - 0.5) / mean if abs(mean) > 1e-6 else _NORMAL.pdf(0)
        found = [
            Influence(*said[reading.fingerprint], round(pull * slope, 3))
            for reading, pull in zip(profile.readings, pulls, strict=True)
            if reading.fingerprint in said
        ]
        explanation[name] = sorted(found, key=lambda influence: -abs(influence.moved))
    return explanation
