"""The component on a real Rasa server, through the real worker and model."""

import base64
import json
import tarfile

import pytest

from benchmarks.rasa_server import EXAMPLE_BOT
from mien import TRAITS, Erase
from mien.experiment import held_out
from mien.style import DEFAULT_STYLES
from tests.rasa_plugin.support import QUESTION, action_server, serving
from tests.support import ANXIOUS, EXUBERANT, HIGH, eventually, http


@pytest.fixture(scope="module")
def rasa(bot, live):
    with serving(bot, broker=live.broker, topic_prefix=live.prefix) as rasa:
        yield rasa


def talk(rasa, cluster, sender, messages, metadata=None, speaker=None):
    for message in messages:
        rasa.say(sender, message, metadata)
    return cluster.estimate(speaker or sender, turns=len(messages))


def said_in(cluster, conversation):
    return [(turn.role, turn.text) for turn in cluster.events(conversation)]


def exposures(cluster, speaker):
    return eventually(lambda: {(e.style, e.arm) for e in cluster.client.exposures() if e.speaker == speaker})


def test_two_very_different_users_of_the_example_get_the_same_fact_in_different_words(rasa, live):
    with rasa.running(EXAMPLE_BOT):
        talk(rasa, live, "anxious", ANXIOUS)
        talk(rasa, live, "exuberant", EXUBERANT)
        eventually(lambda: "Enjoy" in rasa.say("exuberant", "/ask_delivery"))
        assert [rasa.say(user, "When will my order arrive?") for user in ("anxious", "exuberant", "new")] == [
            "Nothing to worry about, your order is safe and arrives on Friday.",
            "Good news! Your order arrives on Friday. Enjoy!",
            "Your order arrives on Friday.",
        ]


def test_only_the_style_reaches_the_tracker_and_an_erasure_empties_it(rasa, live):
    talk(rasa, live, "erased", ANXIOUS)
    rasa.comes_to_say("reassuring", "erased")
    assert exposures(live, "erased") == {("reassuring", "adapted")}
    tracker = rasa.tracker("erased")
    assert tracker["slots"]["style_instruction"] == DEFAULT_STYLES["reassuring"].instruction
    assert not any(word in json.dumps(tracker) for word in (*TRAITS, "score", "adapted"))
    live.client.erase("erased")
    rasa.comes_to_say("default", "erased")
    tracker = rasa.tracker("erased")
    assert tracker["slots"]["style_instruction"] is None
    assert any(event.get("value") == "reassuring" for event in tracker["events"])  # as the docs warn


def test_the_bots_turns_are_context_and_payloads_and_triggered_intents_are_nobodys_words(rasa, live):
    rasa.say("context", "/ask")
    assert http(rasa.port, "/conversations/context/trigger_intent", {"name": "ask"})[0] == 200
    talk(rasa, live, "context", ["thanks"])
    assert said_in(live, "context") == [("bot", "default"), ("bot", "default"), ("user", "thanks")]


def test_a_triggered_intent_keeps_the_stored_style(rasa, live):
    live.send_estimate("triggered", extraversion=HIGH)
    rasa.comes_to_say("warm", "triggered")
    _, body = http(rasa.port, "/conversations/triggered/trigger_intent", {"name": "ask"})
    assert [message["text"] for message in json.loads(body)["messages"]] == ["warm"]


@pytest.mark.parametrize(
    ("message", "metadata"), [('/ask{"style": "warm"}', None), (QUESTION, {"style": "warm", "mien": "warm"})]
)
def test_a_user_cannot_forge_a_style(rasa, message, metadata):
    assert rasa.say("forger", message, metadata) == "default"


def test_the_slot_changes_no_prediction_and_comes_back_after_a_fallback_or_a_restart(rasa, live):
    live.send_estimate("puzzler", extraversion=HIGH)
    rasa.comes_to_say("warm", "puzzler")
    rasa.say("puzzler", "/restart")
    assert rasa.say("puzzler", "/puzzle") == "warm fallback"
    assert rasa.tracker("puzzler")["slots"]["style"] is None
    assert rasa.say("puzzler", "/ask") == "warm"


def test_parsing_and_messages_with_no_sender_publish_nothing(rasa, live):
    assert http(rasa.port, "/model/parse", {"text": QUESTION})[0] == 200
    assert http(rasa.port, "/webhooks/rest/webhook", {"message": QUESTION})[0] == 200
    talk(rasa, live, "later", ["hello"])
    assert live.events("default") == []


def test_audio_is_forwarded_and_too_much_of_it_costs_only_the_audio(rasa, live):
    clip = base64.b64encode(b"RIFF....WAVE").decode()
    rasa.say("caller", "/ask", {"audio": clip})
    talk(rasa, live, "caller", ["hello"], {"audio": "A" * 2_000_000})
    turns = [(turn.text, turn.audio) for turn in live.events("caller") if turn.role == "user"]
    assert turns == [(None, clip), ("hello", None)]


@pytest.mark.parametrize(
    ("sender", "message", "metadata"),
    [
        ("x" * 300, QUESTION, None),
        ("wordy", f"{QUESTION} " * 4000, None),
        ("odd", QUESTION, {"audio": {"nested": 1}}),
        (17, QUESTION, None),
    ],
    ids=["long sender", "long text", "odd audio", "number as sender"],
)
def test_an_odd_message_is_answered(rasa, sender, message, metadata):
    errors = rasa.metric("errors_total")
    assert rasa.say(sender, message, metadata) == "default"
    assert rasa.metric("errors_total") == errors


def test_a_message_that_the_component_fails_on_is_answered_all_the_same(rasa):
    rasa.say("unlucky")
    errors = rasa.metric("errors_total")
    assert http(rasa.port, "/conversations/unlucky/tracker/events", {"event": "bot", "text": 17})[0] == 200
    assert rasa.say("unlucky") == "default"
    assert rasa.metric("errors_total") == errors + 1


def test_a_channels_default_hides_a_styled_variant_as_the_checker_says(rasa, live):
    live.send_estimate("channelled", extraversion=HIGH)
    rasa.comes_to_say("warm", "channelled")
    on_rest = {"text": "hidden", "channel": "collector"}  # the name of the REST channel's output
    with rasa.running(edit=lambda bot: bot["responses"]["utter_style"].append(on_rest)):
        assert rasa.say("channelled") == "hidden"


def test_no_setting_is_frozen_into_the_model(bot):
    with tarfile.open(bot / "models" / "plain.tar.gz") as model:
        content = b"".join(model.extractfile(member).read() for member in model if member.isfile())
    assert b"PersonalityAdapter" in content
    assert b"hunter2" not in content


def test_a_wrong_option_fails_the_training(rasa):
    error = rasa.train(rasa.folder, lambda bot: bot["pipeline"][-1].update(consent_slots="consent"))
    assert "Did you mean `consent_slot`" in error + rasa.log()


def test_shadow_mode_computes_and_records_but_never_adapts(rasa, live):
    live.send_estimate("shadowed", extraversion=HIGH)
    rasa.comes_to_say("warm", "shadowed")
    with rasa.running(mode="shadow"):
        assert rasa.say("shadowed", "/ask") == "default"
        eventually(lambda: ("warm", "shadow") in exposures(live, "shadowed"))
        assert rasa.metric('messages_total{arm="shadow",style="warm"}') == 1


def test_a_holdout_keeps_the_default_and_a_new_model_brings_its_own_styles(rasa, live):
    speakers = [f"trial-{number}" for number in range(8)]
    for speaker in speakers:
        live.send_estimate(speaker, neuroticism=HIGH)
    expected = ["default" if held_out(speaker, 0.5) else "gentle" for speaker in speakers]
    assert set(expected) == {"default", "gentle"}
    with rasa.running(holdout=0.5, styles={"gentle": {"high": ["neuroticism"]}}):
        eventually(lambda: [rasa.say(speaker, "/ask") for speaker in speakers] == expected)
    for speaker, reply in zip(speakers, expected, strict=True):
        assert exposures(live, speaker) == {("gentle", "holdout" if reply == "default" else "adapted")}


def test_a_model_that_is_loaded_again_publishes_each_turn_once(rasa, live):
    rasa.load(rasa.folder / "models" / "plain.tar.gz")
    talk(rasa, live, "reloaded", ["hello"])
    assert said_in(live, "reloaded") == [("user", "hello")]
    assert "cannot serve metrics" not in rasa.log()


def test_the_action_does_the_same_from_an_action_server_that_has_no_rasa(rasa, live, tmp_path):
    def use_action(bot):
        bot["pipeline"].pop()
        bot["actions"] = ["action_set_style"]
        bot["slots"]["style"]["mappings"] = [{"type": "custom", "action": "action_set_style"}]
        bot["rules"] = [
            {
                "rule": "Ask",
                "steps": [{"or": [{"intent": "ask"}, {"intent": "agree"}]}, {"action": "utter_style"}],
            },
            {"rule": "Withdraw", "steps": [{"intent": "withdraw"}, {"action": "action_set_style"}]},
        ]

    settings = {"broker": live.broker, "topic_prefix": live.prefix}
    with (
        action_server(tmp_path, rasa.action_port, {"consent_slot": "consent"}, **settings),
        rasa.running(edit=use_action),
    ):
        rasa.say("acted", "order before consent")
        rasa.say("acted", "/agree")
        talk(rasa, live, "acted", ANXIOUS)
        rasa.comes_to_say("reassuring", "acted")
        assert rasa.tracker("acted")["slots"]["style_instruction"] == DEFAULT_STYLES["reassuring"].instruction
        assert said_in(live, "acted")[:2] == [("bot", "default"), ("user", ANXIOUS[0])]
        assert exposures(live, "acted") == {("reassuring", "adapted")}
        rasa.say("acted", "/withdraw")
        eventually(lambda: live.latest()["acted"] is None)
        assert rasa.tracker("acted")["slots"]["style"] is None


class TestSpeakersAndConsent:
    @pytest.fixture(scope="class", autouse=True)
    @staticmethod
    def asking(rasa):
        with rasa.running(speaker_metadata="user.id", consent_slot="consent", consent_metadata="agreed"):
            yield

    def test_a_profile_outlives_its_conversation(self, rasa, live):
        rasa.say("monday", "/ask", {"user": {"id": 42}, "agreed": True})
        talk(rasa, live, "monday", ANXIOUS, speaker="42")
        rasa.comes_to_say("reassuring", "tuesday", {"user": {"id": "42"}, "agreed": "yes"})
        assert rasa.say("wednesday", "/ask", {"user": {"id": 42}}) == "default"

    def test_nothing_is_published_without_consent(self, rasa, live):
        rasa.say("unasked", "order for the unasked")
        rasa.say("declined", "order for the declined", {"agreed": False, "user": {"id": "declined-user"}})
        rasa.say("declined", "forget me")
        talk(rasa, live, "willing", ["order for the willing"], {"agreed": True})
        stored = live.everything()
        assert b"willing" in stored
        assert b"unasked" not in stored
        assert b"declined" not in stored

    def test_withdrawing_by_slot_erases_at_once_and_agreeing_again_starts_afresh(self, rasa, live):
        rasa.say("fickle", "/agree")
        talk(rasa, live, "fickle", ANXIOUS)
        rasa.comes_to_say("reassuring", "fickle")
        rasa.say("fickle", "Please forget me")
        eventually(lambda: live.latest()["fickle"] is None)  # with no further message
        assert rasa.say("fickle", "order, off the record") == "default"
        rasa.say("fickle", "/agree")
        rasa.say("fickle", "hello again")
        rasa.say("fickle", "/session_start")  # which repeats the old withdrawal
        rasa.say("fickle", "and once more")
        assert live.estimate("fickle", turns=2).evidence.words == 5
        assert b"off the record" not in live.everything()

    def test_a_slot_that_starts_false_erases_no_returning_user(self, rasa, live):
        about = {"user": {"id": "regular"}}
        talk(rasa, live, "first visit", ANXIOUS, about | {"agreed": True}, speaker="regular")
        rasa.say("second visit", QUESTION, about)
        rasa.say("second visit", "/agree")
        rasa.say("second visit", "hello")
        assert live.estimate("regular", turns=4).evidence.turns == 4

    def test_refusing_in_another_conversation_erases_too(self, rasa, live):
        about = {"user": {"id": "roamer"}}
        talk(rasa, live, "phone", ANXIOUS, about | {"agreed": True}, speaker="roamer")
        rasa.comes_to_say("reassuring", "phone")
        assert rasa.say("laptop", QUESTION, about | {"agreed": False}) == "default"
        eventually(lambda: live.latest()["roamer"] is None)
        assert Erase("roamer") in live.events("roamer")
        assert live.events("laptop") == []
