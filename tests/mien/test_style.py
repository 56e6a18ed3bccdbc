import pytest
from hypothesis import given
from hypothesis import strategies as st

from mien import TRAITS, MienError, StylePolicy
from mien.estimates import Trait
from mien.style import DEFAULT_STYLES, Style
from tests.support import HIGH
from tests.support import made_estimate as estimate

HIGHER, LOW = Trait(0.95, 0.85, 0.99), Trait(0.2, 0.1, 0.35)
intervals = (
    st.lists(st.floats(0, 1), min_size=3, max_size=3).map(sorted).map(lambda v: Trait(v[1], v[0], v[2]))
)


@pytest.mark.parametrize(
    ("traits", "style"),
    [
        ({}, None),
        ({"neuroticism": HIGH}, "reassuring"),
        ({"neuroticism": LOW}, None),
        ({"extraversion": HIGH}, "warm"),
        ({"agreeableness": LOW}, "direct"),
        ({"conscientiousness": HIGH}, "detailed"),
        ({"openness": HIGH}, "curious"),
        ({"neuroticism": HIGH, "openness": HIGHER}, "curious"),
        ({"neuroticism": Trait(0.8, 0.45, 0.97)}, None),
    ],
)
def test_the_best_supported_style_is_chosen(traits, style):
    assert StylePolicy().choose(estimate(**traits)) == style


def test_the_style_in_use_survives_a_wobble_but_not_a_reversal():
    policy, wobble = StylePolicy(), estimate(neuroticism=Trait(0.75, 0.55, 0.9))
    assert policy.choose(wobble) is None
    assert policy.choose(wobble, current="reassuring") == "reassuring"
    assert policy.choose(estimate(neuroticism=LOW), current="reassuring") is None


def test_no_style_without_a_ready_estimate():
    assert StylePolicy().choose(estimate(ready=False, neuroticism=HIGHER)) is None
    assert StylePolicy().choose(None) is None


@given(st.fixed_dictionaries(dict.fromkeys(TRAITS, intervals)), st.sampled_from([None, *DEFAULT_STYLES]))
def test_an_unchanged_estimate_never_changes_the_style_again(traits, current):
    chosen = StylePolicy().fit(traits, current)
    assert StylePolicy().fit(traits, chosen) == chosen


def test_a_style_may_need_all_its_traits_and_a_threshold_of_its_own():
    shy = Style(high=("neuroticism",), low=("extraversion",), match="all")
    policy = StylePolicy({"shy": shy, "erudite": Style(high=("openness",), threshold=0.8)})
    assert policy.choose(estimate(neuroticism=HIGH)) is None
    assert policy.choose(estimate(neuroticism=HIGH, extraversion=LOW)) == "shy"
    assert policy.choose(estimate(openness=HIGH)) is None
    assert policy.choose(estimate(openness=HIGHER)) == "erudite"


def test_each_built_in_style_has_a_one_line_instruction_and_the_default_has_none():
    lines = {StylePolicy().instruction(style) for style in DEFAULT_STYLES}
    assert len(lines) == len(DEFAULT_STYLES)
    assert all("facts" in line and "\n" not in line for line in lines)
    assert StylePolicy().instruction(None) is None


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"high": ("extroversion",)}, "extroversion"),
        ({}, "needs a trait"),
        ({"low": TRAITS, "threshold": 70}, "70"),
    ],
)
def test_a_wrong_style_is_refused(fields, cause):
    with pytest.raises(MienError, match=cause):
        Style(**fields)
