"""The example bot on a real Rasa server, through the real worker and model."""

import json
import os
import shutil
import subprocess
from contextlib import contextmanager

import pytest

from mien.events import parse_event
from stream.processes import answers, free_port, running
from tests.support import ANXIOUS, EXUBERANT, ROOT, eventually, http

RASA = ROOT / ".venv-rasa" / "bin" / "rasa"
QUESTION = "When will my order arrive?"
DEFAULT = "Your order arrives on Friday."

pytestmark = pytest.mark.skipif(not RASA.exists(), reason="run `make setup` first")


def environment(broker, prefix="mien"):
    return os.environ | {
        "RASA_TELEMETRY_ENABLED": "false",
        "MIEN_BROKER": broker,
        "MIEN_TOPIC_PREFIX": prefix,
    }


@pytest.fixture(scope="module")
def bot(tmp_path_factory):
    folder = tmp_path_factory.mktemp("rasa") / "bot"
    shutil.copytree(ROOT / "examples" / "order_bot", folder, ignore=shutil.ignore_patterns("models", ".rasa"))
    subprocess.run([RASA, "train"], cwd=folder, env=environment(f"127.0.0.1:{free_port()}"), check=True)
    return folder


@contextmanager
def serving(bot, env):
    port = free_port()
    command = [RASA, "run", "--enable-api", "--interface", "127.0.0.1", "--port", str(port)]
    with running("Rasa", command, bot / f"{port}.log", lambda: answers(port, "/status"), env):
        yield port


@pytest.fixture(scope="module")
def rasa(bot, live):
    with serving(bot, environment(live.broker, live.prefix)) as port:
        yield port


def say(port, sender, message):
    _, body = http(port, "/webhooks/rest/webhook", {"sender": sender, "message": message})
    [reply] = json.loads(body)
    return reply["text"]


def introduce(port, cluster, sender, messages):
    """Talk, and return the first answer to the question that is not the default one."""
    for message in messages:
        say(port, sender, message)
    cluster.estimate(sender, turns=len(messages))
    return eventually(lambda: (reply := say(port, sender, "/ask_delivery")) != DEFAULT and reply, seconds=20)


def published(cluster, conversation):
    turns = [
        parse_event(r.value) for r in cluster.records(cluster.topics.events) if r.key == conversation.encode()
    ]
    return [(turn.role, turn.text) for turn in turns]


def test_two_very_different_users_get_the_same_fact_in_different_words(rasa, live):
    introduce(rasa, live, "anxious", ANXIOUS)
    introduce(rasa, live, "exuberant", EXUBERANT)
    assert (
        say(rasa, "anxious", QUESTION) == "Nothing to worry about, your order is safe and arrives on Friday."
    )
    assert say(rasa, "exuberant", QUESTION) == "Good news! Your order arrives on Friday. Enjoy!"
    assert say(rasa, "stranger", QUESTION) == DEFAULT


def test_an_erased_user_is_back_on_the_default_wording(rasa, live):
    introduce(rasa, live, "erased", ANXIOUS)
    live.client.erase("erased")
    assert eventually(lambda: say(rasa, "erased", "/ask_delivery") == DEFAULT, seconds=20)


def test_the_bots_turns_are_published_as_context_and_payloads_are_not(rasa, live):
    say(rasa, "context", "/ask_delivery")
    say(rasa, "context", "thanks")
    live.estimate("context", turns=1)
    assert published(live, "context") == [("bot", DEFAULT), ("user", "thanks")]


def test_a_user_cannot_forge_a_style(rasa):
    assert say(rasa, "forger", '/ask_delivery{"style": "warm"}') == DEFAULT


def test_parsing_alone_publishes_nothing(rasa, live):
    assert http(rasa, "/model/parse", {"text": QUESTION})[0] == 200
    say(rasa, "later", "hello")
    live.estimate("later", turns=1)
    assert published(live, "default") == []


def test_without_kafka_the_bot_answers_and_the_log_says_why_once(bot):
    with serving(bot, environment(f"127.0.0.1:{free_port()}")) as port:
        assert [say(port, "u", QUESTION) for _ in range(3)] == [DEFAULT] * 3
        log = bot / f"{port}.log"
        eventually(lambda: "Mien cannot publish turns" in log.read_text())
    assert log.read_text().count("Mien cannot read estimates") == 1
