"""One real Rasa server, through every way in which Kafka can fail it."""

import signal

from mien import Client
from rasa_plugin.link import SHUTDOWN_SECONDS
from tests.rasa_plugin.support import serving
from tests.secure_broker import SecureBroker
from tests.support import HIGH, Cluster, eventually


def test_every_message_is_answered_each_cause_is_logged_once_and_no_turn_is_lost(bot, tmp_path):
    broker, sent = SecureBroker(tmp_path), []
    cluster = Cluster(Client(broker.open), tmp_path)

    def chat(expected):
        for _ in range(3):
            sent.append(f"order number {len(sent)}")
            assert rasa.say("u", sent[-1]) == expected

    def complaints(count):
        eventually(lambda: rasa.log().count("Mien cannot") >= count)
        found = [line for line in rasa.log().splitlines() if "Mien cannot" in line]
        assert len(found) == count
        return found[-1]

    def recovers():
        eventually(lambda: rasa.metric("caught_up") and not rasa.metric("outage"))
        eventually(lambda: not rasa.metric('queued{queue="events"}'))

    with serving(bot, broker=broker.sasl, sasl_username="bot", sasl_password="open-sesame") as rasa:
        chat("default")
        assert "Connection refused" in complaints(1)

        with broker.running(password="another") as kafka:
            chat("default")
            assert "Invalid username or password" in complaints(2)
            cluster.send_estimate("u", extraversion=HIGH)

        with broker.running(password="open-sesame") as kafka:
            recovers()
            chat("warm")
            kafka.send_signal(signal.SIGSTOP)  # as slow as a broker can be
            chat("warm")
            assert "timed out" in complaints(3).lower()
            kafka.send_signal(signal.SIGCONT)
            recovers()
            kafka.kill()

        chat("warm")
        complaints(4)
        assert not rasa.metric("caught_up")
        chat("warm")  # from the stored slot alone

        with broker.running(password="open-sesame"):
            cluster.send_estimate("u")
            recovers()
            chat("default")
            rasa.process.terminate()
            assert rasa.process.wait(10 * SHUTDOWN_SECONDS) == 0
            heard = [turn.text for turn in cluster.events("u") if turn.role == "user"]

    assert list(dict.fromkeys(heard)) == sent
    complaints(4)
    assert rasa.log().count("connected to Kafka again") == 3
    assert "open-sesame" not in rasa.log()
    assert "Traceback" not in rasa.log()
