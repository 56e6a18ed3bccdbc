"""The action server alone, called as Rasa calls it. test_adapter.py runs it behind real Rasa."""

import json
import time

import pytest

from mien.style import DEFAULT_STYLES
from stream.processes import free_port
from tests.rasa_plugin.support import action_server
from tests.support import http

pytestmark = pytest.mark.usefixtures("with_rasa")


def call(port, sender, channel="rest"):
    said = {
        "event": "user",
        "timestamp": time.time(),
        "text": "Hi",
        "message_id": sender,
        "input_channel": channel,
    }
    tracker = {"sender_id": sender, "events": [said], "slots": {"style": None, "style_instruction": None}}
    request = {"next_action": "action_set_style", "tracker": tracker, "domain": {}, "version": "3.6.21"}
    return {
        event["name"]: event["value"] for event in json.loads(http(port, "/webhook", request)[1])["events"]
    }


def test_a_pinned_style_needs_no_kafka(tmp_path):
    with action_server(tmp_path, port := free_port(), {}, style="warm", broker=f"127.0.0.1:{free_port()}"):
        assert call(port, "u") == {"style": "warm", "style_instruction": DEFAULT_STYLES["warm"].instruction}


def test_forked_workers_flush_as_they_stop_and_the_shell_is_not_profiled(tmp_path, cluster):
    settings = {"broker": cluster.broker, "topic_prefix": cluster.prefix}
    with action_server(tmp_path, port := free_port(), {}, workers=2, **settings) as server:
        call(port, "tester", channel="cmdline")
        for number in range(10):
            call(port, f"u-{number}")
    assert server.returncode == 0
    assert {record.key for record in cluster.records(cluster.topics.events)} == {
        b"u-%d" % n for n in range(10)
    }


def test_with_kafka_down_it_stops_and_says_what_was_left(tmp_path):
    with action_server(tmp_path, port := free_port(), {}, broker=f"127.0.0.1:{free_port()}") as server:
        assert call(port, "u") == {}
    assert server.returncode == 0
    assert "1 records that Kafka has not confirmed" in (tmp_path / "actions.log").read_text()
