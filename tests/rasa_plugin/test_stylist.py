"""What the component and the action share, on the real broker and without Rasa."""

import time
from contextlib import closing

import pytest
from kafka import KafkaAdminClient

from mien import Erase, Turn
from mien.estimates import Trait
from mien.rasa_events import RasaEvent
from mien.settings import Settings
from rasa_plugin import metrics, outbox
from rasa_plugin.link import Link
from rasa_plugin.outages import Outages
from rasa_plugin.outbox import Outbox, Parcel
from rasa_plugin.stylist import Conversation, Stylist, never_failing
from stream.processes import free_port
from tests.support import HIGH, eventually

WOBBLE = Trait(0.7, 0.5, 0.85)


@pytest.fixture
def connect(monkeypatch):
    links = []

    def connect(settings):
        links.append(Link(settings))
        monkeypatch.setattr("rasa_plugin.stylist.shared_link", lambda: links[-1])
        return links[-1]

    monkeypatch.setattr("rasa_plugin.link.SHUTDOWN_SECONDS", 0.2)
    yield connect
    for link in links:
        link.close()


def answer(stylist, sender="u", stored=None, **metadata):
    said = RasaEvent("user", time.time(), "Hello", str(time.time()), "rest", metadata)
    return stylist.slot_changes(Conversation(sender, [said], {"style": stored})).get("style", stored)


def sample(name, **labels):
    return metrics.REGISTRY.get_sample_value(f"mien_plugin_{name}", labels) or 0


def nowhere():
    return Settings(f"127.0.0.1:{free_port()}")


def test_the_stored_slot_stands_until_the_cache_has_caught_up_except_where_nobody_may_be_adapted(connect):
    connect(nowhere())
    assert answer(Stylist({}), stored="warm") == "warm"
    for options in (
        {"mode": "shadow"},
        {"holdout": 1},
        {"consent_metadata": "ok"},
        {"styles": {"direct": None}},
    ):
        assert answer(Stylist(options), stored="warm") is None


def test_hysteresis_follows_the_shared_slot_and_works_in_shadow_too(connect, cluster):
    cluster.send_estimate("elsewhere", extraversion=WOBBLE)
    cluster.send_estimate("u", extraversion=HIGH)
    link = connect(cluster.client.settings)
    eventually(lambda: link.caught_up)
    adapting, shadow = Stylist({}), Stylist({"mode": "shadow"})
    assert answer(adapting, "elsewhere") is None
    assert answer(adapting, "elsewhere", stored="warm") == "warm"

    answer(shadow)
    cluster.send_estimate("u", extraversion=WOBBLE)
    eventually(lambda: link.profile("u").traits["extraversion"] == WOBBLE)
    answer(shadow)
    eventually(lambda: [e.style for e in cluster.client.exposures() if e.arm == "shadow"] == ["warm", "warm"])


def test_a_refusal_before_the_cache_has_caught_up_erases_only_those_with_a_profile(
    connect, cluster, monkeypatch
):
    cluster.send_estimate("known", extraversion=HIGH)
    with monkeypatch.context() as patch:
        patch.setattr("mien.feed.Feed.caught_up", False)
        connect(cluster.client.settings)
        for sender in "stranger", "known":
            answer(Stylist({"consent_metadata": "ok"}), sender, ok=False)
    assert eventually(lambda: cluster.events("known"))[0] == Erase("known")
    assert b"stranger" not in cluster.everything()


def test_a_refusal_erases_a_profile_that_the_worker_has_yet_to_publish(connect, cluster):
    link, stylist = connect(cluster.client.settings), Stylist({"consent_metadata": "ok"})
    eventually(lambda: link.caught_up)
    link.erase_if_profiled("late", time.time() + 600)  # the estimate below is then of an earlier turn
    answer(stylist, "agreed again", ok=False)
    for speaker in "agreed again", "late":
        cluster.send_estimate(speaker, extraversion=HIGH)
    assert eventually(lambda: cluster.events("late"))[0] == Erase("late")
    assert cluster.events("agreed again") == []


def test_a_wrong_option_of_the_action_turns_mien_off_and_not_the_action_server(caplog):
    assert answer(Stylist({"holdout": 10}), stored="warm") == "warm"
    assert "Mien is off" in caplog.text


@pytest.mark.parametrize(("pin", "style"), [("warm", "warm"), ("default", None)])
def test_a_pinned_style_opens_no_connection(monkeypatch, pin, style):
    monkeypatch.setenv("MIEN_STYLE", pin)
    monkeypatch.setattr("rasa_plugin.stylist.shared_link", pytest.fail)
    stylist = Stylist({"holdout": 1})
    stylist.connect()
    assert answer(stylist, stored="direct") == style


@pytest.mark.parametrize(
    ("variable", "value", "cause"),
    [("MIEN_STYLE", "wram", "Did you mean `warm`"), ("MIEN_PSEUDONYM_KEY", "short", "16 characters")],
)
def test_a_wrong_setting_turns_mien_off_and_not_the_bot(monkeypatch, caplog, variable, value, cause):
    monkeypatch.setenv(variable, value)
    monkeypatch.setattr("rasa_plugin.stylist.shared_link", pytest.fail)
    assert answer(Stylist({})) is None
    assert cause in caplog.text


def test_a_fault_of_ours_is_counted_and_never_reaches_rasa(caplog):
    before = sample("errors_total")
    with never_failing():
        raise RuntimeError("a bug")
    assert sample("errors_total") == before + 1
    assert "a bug" in caplog.text


@pytest.mark.parametrize(
    ("text", "kept"), [("Hi", outbox.MAX_RECORDS), ("A" * 2**20, 31)], ids=["many", "large"]
)
def test_a_full_queue_counts_what_it_drops_says_so_once_and_still_takes_an_erasure(caplog, text, kept):
    queue = Outbox(f"full of {kept}", nowhere(), Outages())
    for _ in range(kept + 5):
        queue.put(Parcel(Turn("c", "u", "Hi", audio=text), time.time()))
    queue.put(Parcel(Erase("u"), time.time()))
    assert sample("dropped_total", queue=f"full of {kept}", reason="full") == 5
    assert queue.drain(0)[-1].record == Erase("u")
    assert caplog.text.count("the queue is full") == 1


def test_a_record_that_kafka_refuses_is_counted_and_holds_up_no_other(cluster):
    with closing(KafkaAdminClient(bootstrap_servers=cluster.client.settings.servers)) as admin:
        admin.create_topics({cluster.topics.events: {"configs": {"max.message.bytes": "1000"}}})
    queue = Outbox("refused", cluster.client.settings, Outages())
    for text in "word " * 1000, "Hi":
        queue.put(Parcel(Turn("c", "u", text), time.time()))
        assert queue.drain(60) == []
    assert [turn.text for turn in cluster.events("c")] == ["Hi"]
    assert sample("dropped_total", queue="refused", reason="refused") == 1
    assert sample("published_total", queue="refused") == 1


def test_an_erasure_that_cannot_be_sent_before_shutdown_is_named(connect, caplog):
    link = connect(nowhere())
    link.erase("u-42", time.time())
    link.close()
    assert "Run `mien erase` for 'u-42'" in caplog.text
