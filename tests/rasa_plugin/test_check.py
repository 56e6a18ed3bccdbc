"""`mien-check`, in Rasa's environment."""

import shutil
import subprocess

import pytest
import yaml

from benchmarks.rasa_server import EXAMPLE_BOT, RASA_BIN

pytestmark = pytest.mark.usefixtures("with_rasa")


def when(style, slot="style", **variant):
    return {"text": f"As {style}.", "condition": [{"type": "slot", "name": slot, "value": style}], **variant}


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(EXAMPLE_BOT, tmp_path / "bot", ignore=shutil.ignore_patterns("models", ".rasa"))


def edit(path, change):
    content = yaml.safe_load(path.read_text())
    change(content)
    path.write_text(yaml.dump(content))


def check(folder):
    result = subprocess.run([RASA_BIN / "mien-check"], cwd=folder, capture_output=True, text=True)
    problems = [line for line in result.stdout.splitlines() if line.startswith("Problem: ")]
    assert result.returncode == bool(problems or result.stderr), result.stderr
    return problems, result.stdout + result.stderr


def assert_found(problems, *phrases):
    assert len(problems) == len(phrases), problems
    assert all(any(phrase in problem for problem in problems) for phrase in phrases), problems


def test_the_example_passes_and_each_response_is_previewed_in_each_style(folder):
    problems, shown = check(folder)
    assert problems == []
    assert "  direct      Friday.\n" in shown
    assert "  curious     I see. What would you like to know?  (the default)\n" in shown


def test_each_fault_in_the_responses_is_found_and_sound_ones_are_left_alone(folder):
    plain, slack = {"text": "Plain."}, {"text": "On Slack.", "channel": "slack"}
    faulty = {
        "utter_typo": [plain, when("reasuring")],
        "utter_bare": [when("warm")],
        "utter_slack_only": [slack, when("warm", channel="slack"), when("direct")],
        "utter_wrong_slot": [plain, when("warm", slot="stlye")],
    }
    sound = {
        "utter_both": [plain, when("Warm"), slack, when("warm", channel="slack")],
        "utter_unstyled": [when("gold", slot="tier"), when("silver", slot="tier")],
    }

    def change(domain):
        domain["responses"] |= faulty | sound
        domain["slots"]["tier"] = {"type": "any", "mappings": [{"type": "custom"}]}

    edit(folder / "domain.yml", change)
    hidden = {"version": "3.1", "responses": {"utter_faq/hours": [plain, when("warm"), slack]}}
    (folder / "data" / "responses.yml").write_text(yaml.dump(hidden))
    problems, shown = check(folder)
    assert_found(
        problems,
        "utter_typo has a variant for the unknown style `reasuring`. Did you mean `reassuring`?",
        "utter_bare has no default,",
        "utter_slack_only has no default,",
        "utter_slack_only ignores the style on slack: that channel's own variant hides direct.",
        "utter_faq/hours ignores the style on slack: that channel's own variant hides warm.",
        "utter_wrong_slot tests the slot `stlye`, which is missing. Did you mean `style`?",
    )
    assert "utter_unstyled with tier=gold\n  any style   As gold.\n" in shown


def test_a_missing_slot_and_component_are_found_in_a_domain_folder(folder):
    edit(folder / "domain.yml", lambda domain: domain.pop("slots"))
    edit(folder / "config.yml", lambda config: config["pipeline"].pop())
    (folder / "domain").mkdir()
    (folder / "domain.yml").rename(folder / "domain" / "main.yml")
    assert_found(check(folder)[0], "The slot `style` is missing", "Nothing sets the style")


def test_an_actions_own_options_count_and_an_unsafe_slot_is_found(folder):
    def change(domain):
        domain |= {"actions": ["action_set_style"], "entities": ["style"]}
        domain["slots"]["style"] = {"type": "text", "mappings": [{"type": "from_entity", "entity": "style"}]}
        domain["responses"] = {"utter_hi": [{"text": "Hi."}, when("gentle")]}

    edit(folder / "domain.yml", change)
    edit(folder / "config.yml", lambda config: config["pipeline"].pop())
    (folder / "endpoints.yml").write_text("event_broker: {type: kafka}")
    (folder / "actions").mkdir()
    (folder / "actions" / "style.py").write_text(
        "from rasa_plugin.action import ActionSetStyle\n"
        "class Ours(ActionSetStyle):\n"
        "    options = {'styles': {'gentle': {'high': ['neuroticism']}}, 'consent_slot': 'agreed'}\n"
    )
    problems, shown = check(folder)
    assert_found(problems, "could forge", "would steer the dialogue", "consent slot `agreed` is missing")
    assert "MIEN_CONSENT_SLOT=agreed" in shown


def test_a_broken_file_or_the_wrong_folder_is_named_without_a_traceback(folder, tmp_path):
    (folder / "domain.yml").write_text("responses: [")
    for place, cause in (folder, "domain.yml"), (tmp_path, "Run this in the bot's folder"):
        _, shown = check(place)
        assert cause in shown
        assert "Traceback" not in shown
