from datetime import datetime

import pytest

from mien import TRAITS, Estimate, MienError, StylePolicy
from mien.estimates import Evidence, Trait
from mien.style import Style

HIGH, HIGHER, LOW = Trait(0.8, 0.65, 0.9), Trait(0.95, 0.85, 0.99), Trait(0.2, 0.1, 0.35)


def estimate(ready=True, **traits):
    traits = dict.fromkeys(TRAITS, Trait(0.5, 0.3, 0.7)) | traits
    return Estimate("u", "c", None, datetime.min, "m", ready, Evidence(5, 50), traits, None)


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


def test_a_misspelt_trait_is_refused():
    with pytest.raises(MienError, match="extroversion"):
        Style(high=("extroversion",))
