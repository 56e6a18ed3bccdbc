"""Two replicas with a pseudonym key, one of which also feeds Rasa's own Kafka event broker."""

import os
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

from mien import Turn
from mien.pseudonyms import pseudonym
from tests.rasa_plugin.support import serving
from tests.support import ANXIOUS, KEY, eventually, mien, new_cluster

SHARED = {"pseudonym_key": KEY, "speaker_metadata": "user_id", "consent_slot": "consent"}


@pytest.fixture(scope="module")
def deployment(bot, broker, tmp_path_factory):
    for cluster in new_cluster(broker, tmp_path_factory):
        topic = f"{cluster.prefix}.rasa"
        kafka = {
            "type": "kafka",
            "url": broker,
            "topic": topic,
            "security_protocol": "PLAINTEXT",
            "client_id": "r",
        }
        settings = SHARED | {"broker": broker, "topic_prefix": cluster.prefix}
        servers = [
            serving(bot, kafka, **settings),
            serving(bot, **settings),
            cluster.worker(cluster.port, "--rasa-topic", topic, **SHARED),
        ]
        with ExitStack() as stack, ThreadPoolExecutor() as pool:
            both_ways, other, _ = pool.map(stack.enter_context, servers)
            yield cluster, both_ways, other


def test_a_turn_that_arrives_both_ways_counts_once_and_every_replica_sees_the_profile(deployment):
    cluster, both_ways, other = deployment
    phone, about = "+15555550100", {"user_id": "account-42"}
    both_ways.say(phone, "order before consent", about)
    both_ways.say(phone, "/agree")
    for message in ANXIOUS:
        both_ways.say(phone, message)
    conversation, speaker = pseudonym(phone, KEY), pseudonym("account-42", KEY)
    eventually(lambda: sum(turn.role == "user" for turn in cluster.events(conversation)) == 2 * len(ANXIOUS))
    both_ways.say(phone, "one last word")
    eventually(lambda: sum(turn.text == "one last word" for turn in cluster.events(conversation)) == 2)
    cluster.publish([Turn(conversation, "marker", "This follows both copies.")])
    cluster.estimate("marker", turns=1)
    assert cluster.estimate(speaker, turns=4).evidence.turns == 4
    bots = [turn.id for turn in cluster.events(conversation) if turn.role == "bot"]
    assert bots.count(bots[0]) == 2

    other.say("web", "/agree", about)
    for rasa, sender in (both_ways, phone), (other, "web"):
        rasa.comes_to_say("reassuring", sender)
    stored = cluster.everything()
    assert not any(secret in stored for secret in (b"5555550100", b"account-42", b"before consent"))

    erased = mien("erase", "account-42", *cluster.flags, env=os.environ | {"MIEN_PSEUDONYM_KEY": KEY})
    assert speaker in erased.stderr
    for rasa, sender in (both_ways, phone), (other, "web"):
        rasa.comes_to_say("default", sender)
