import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mien import Erase, State
from tests.support import ANXIOUS, EXUBERANT, said


@settings(max_examples=20)
@given(st.lists(st.sampled_from([*ANXIOUS, *EXUBERANT, "It is a blue lamp.", "yes"]), min_size=1))
def test_the_turns_influences_add_up_to_the_score(estimator, texts):
    turns = said("other", ANXIOUS, "c") + said("u", texts, "c")
    state, estimates = estimator.update(State(), turns)
    for trait, found in estimator.explain(state, estimates[-1], turns).items():
        assert sorted(influence.text for influence in found) == sorted(set(texts) - {"yes"})
        moved = sum(influence.moved for influence in found)
        assert 0.5 + moved == pytest.approx(estimates[-1].traits[trait].score, abs=0.005)


def test_erased_turns_explain_nothing(estimator):
    before, after = said("u", ANXIOUS), said("u", EXUBERANT)
    state, estimates = estimator.update(State(), [*before, Erase("u"), *after])
    found = estimator.explain(state, estimates[-1], before + after)["neuroticism"]
    assert {influence.text for influence in found} == set(EXUBERANT)
