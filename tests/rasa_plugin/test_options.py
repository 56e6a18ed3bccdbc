import pytest

from mien import MienError
from mien.settings import Settings
from mien.style import DEFAULT_STYLES, Style
from rasa_plugin.options import parse_options


def test_styles_are_built_in_by_name_or_the_authors_own():
    shy = {"high": ["neuroticism"], "low": ["extraversion"], "match": "all", "threshold": 0.7}
    policy = parse_options({"styles": {"warm": None, "shy": shy}, "hysteresis": "0.1"}).policy()
    own = Style(("neuroticism",), ("extraversion",), "all", 0.7)
    assert (policy.styles, policy.hysteresis) == ({"warm": DEFAULT_STYLES["warm"], "shy": own}, 0.1)


def test_an_option_wins_over_its_variable_and_the_variable_serves_without_it():
    settings = parse_options({"consent_slot": "ours"}).over(
        Settings(consent_slot="theirs", speaker_metadata="id")
    )
    assert (settings.consent_slot, settings.speaker_metadata) == ("ours", "id")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"consent": "agreed"}, "`consent` is unknown. Did you mean `consent_slot`"),
        ({"consent_slot": ""}, "length >= 1.*consent_slot"),
        ({"holdout": 10}, "<= 1.*holdout"),
        ({"mode": "on"}, "'on'.*mode"),
        ({"threshold": 60}, "`threshold` is 60"),
        ({"sasl_password": "hunter2"}, "frozen into the model. Set MIEN_SASL_PASSWORD"),
        ({"styles": {"wamr": None}}, "Did you mean `warm`"),
        ({"styles": {"shy": {"hihg": ["neuroticism"]}}}, "style `shy`.*Did you mean `high`"),
        ({"styles": {"shy": {"high": ["shyness"]}}}, "style `shy`.*choose from openness"),
        ({"styles": {"default": {"high": ["openness"]}}}, "stands for no style"),
    ],
)
def test_a_wrong_option_is_refused_with_the_cause(options, cause):
    with pytest.raises(MienError, match=cause):
        parse_options(options)
