"""How readings add up, with readings made up so that no model is involved."""

from datetime import datetime, timedelta, timezone
from itertools import pairwise

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mien import TRAITS
from mien.model.bundle import Bundle
from mien.model.config import Norm
from mien.profile import KEPT_TURNS, Observation, Profile
from mien.substance import Substance

MODEL = msgspec.structs.replace(Bundle().config, norms=dict.fromkeys(TRAITS, Norm()))
START = datetime(2025, 1, 1, tzinfo=timezone.utc)


def observed(levels, first=0, start=START, weight=3.0):
    """A turn a minute, each a new sentence, read as so many standard deviations on every trait."""
    return [
        Observation(
            "u",
            "c",
            None,
            start + timedelta(minutes=n),
            Substance(12, weight, n),
            None,
            [round(100 * level)] * 5,
        )
        for n, level in enumerate(levels, first)
    ]


def history(observations, profile=None):
    profile = profile or Profile()
    return [profile.add(seen) or profile.estimate(seen, MODEL) for seen in observations]


def last(observations):
    return history(observations)[-1].traits["openness"]


def test_intervals_narrow_with_every_new_turn():
    traits = [estimate.traits["openness"] for estimate in history(observed([0] * KEPT_TURNS))]
    widths = [trait.high - trait.low for trait in traits]
    assert all(later < earlier for earlier, later in pairwise(widths[:30]))
    assert widths[-1] < widths[0] / 2


def test_one_long_outburst_does_not_overturn_a_long_history():
    calm = observed([-0.7] * 30)
    assert last(calm + observed([8], first=30, weight=6)).score < last(calm).score + 0.1


def test_a_lasting_change_overturns_any_history():
    assert last(observed([-1] * 500 + [1] * 40)).low > 0.5


def test_evidence_fades_with_time():
    old, a_year_on = observed([1.5] * 30), START + timedelta(days=365)
    back = history(old + observed([0], first=30, start=a_year_on, weight=1))[-1]
    assert not back.ready
    assert back.traits["openness"].low < 0.3 < 0.8 < last(old).low


def test_turns_dated_far_ahead_neither_age_nor_crowd_out_those_that_follow():
    misdated = observed([-1] * 100, start=datetime(2190, 1, 1, tzinfo=timezone.utc))
    after = history(misdated + observed([1] * 40, first=100, start=datetime.now(timezone.utc)))[-1]
    assert after.ready
    assert after.traits["openness"].low > 0.5


@given(st.lists(st.tuples(st.integers(0, 80), st.floats(-9, 9)), min_size=1, max_size=150), st.randoms())
def test_the_order_of_arrival_changes_nothing(sentences, random):
    turns = observed([level for _, level in sentences])
    for seen, (sentence, _) in zip(turns, sentences, strict=True):
        seen.substance = Substance(12, 3.0, sentence)
    shuffled = history(random.sample(turns, len(turns)))[-1]
    assert shuffled.traits == history(turns)[-1].traits
    assert all(0 <= trait.low <= trait.score <= trait.high <= 1 for trait in shuffled.traits.values())


def test_a_profile_stays_small():
    history(observed([3.33] * 1000), profile := Profile())
    assert len(msgspec.msgpack.encode(profile)) < 2500


@pytest.mark.parametrize(("weights", "ready"), [([9, 9], False), ([0.5] * 4, False), ([0.9] * 3, True)])
def test_readiness_takes_three_turns_and_some_weight(weights, ready):
    turns = [observed([0], first=n, weight=weight)[0] for n, weight in enumerate(weights)]
    assert history(turns)[-1].ready == ready
