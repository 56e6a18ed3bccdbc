"""Helpers that several test modules share."""

import json
import os
import shutil
import subprocess
import sys
import time
import urllib.error
import urllib.request
import uuid
from contextlib import closing
from datetime import datetime, timezone
from pathlib import Path

import msgspec
import numpy as np
from kafka import KafkaConsumer, KafkaProducer, TopicPartition
from prometheus_client.parser import text_string_to_metric_families

from mien import TRAITS, Client, Estimate, Turn
from mien.estimates import Evidence, Trait
from mien.events import parse_event
from mien.model.bundle import DEFAULT_BUNDLE
from mien.topics import Admin, Topics
from stream.processes import answers, free_port, running, worker_process
from trainer.corpora import load_corpus
from trainer.scoring import scores

ROOT = Path(__file__).parent.parent
SHARED_DATA = ROOT.parent / "shared" / "data"

ANXIOUS = [
    "Sorry, I'm getting really worried about my parcel.",
    "I couldn't sleep last night, I keep thinking something has gone wrong.",
    "What if it never turns up? I'm so stressed about this.",
]
EXUBERANT = [
    "Hello hello! What a gorgeous day, I love your shop!",
    "I told all my friends about you, we're throwing a huge party!!",
    "Thank you so much, you're amazing! Woohoo!",
]


def said(speaker, texts, conversation=None):
    return [Turn(conversation or speaker, speaker, text) for text in texts]


HIGH, MIDDLING = Trait(0.8, 0.65, 0.9), Trait(0.5, 0.3, 0.7)
KEY = "a key of sixteen characters or more"


def made_estimate(speaker="u", ready=True, **traits):
    traits = dict.fromkeys(TRAITS, MIDDLING) | traits
    return Estimate(speaker, "c", None, datetime.now(timezone.utc), "m", ready, Evidence(5, 50), traits, None)


def written_turns(chats, start=0):
    """Turns from the packaged chats. Speakers recur across conversations."""
    dialogs = [example for example in load_corpus("written", None) if len(example.turns) > 1]
    return [
        Turn(example.chat, f"u-{number % 97}" if role == "user" else "bot", text, role=role)
        for number, example in enumerate(dialogs[start : start + chats], start)
        for role, text in example.turns
    ]


def another_model(folder):
    """The bundled model, under another name and digest."""
    config = shutil.copytree(DEFAULT_BUNDLE, folder / "another") / "bundle.json"
    config.write_text(json.dumps(json.loads(config.read_text()) | {"name": "another", "digest": "0"}))
    return config.parent


def mangled(rng, raw):
    pieces = [b'"', b"\\", b"\\ud800", b"\\u0000", b"\xff", b"{", b"[", b"null", b"1e999", b"-", b"9" * 30]
    for _ in range(rng.randint(1, 3)):
        start = rng.randrange(len(raw))
        raw = (
            raw[:start]
            + rng.choice([*pieces, rng.randbytes(1), b""])
            + raw[start + rng.choice([0, 0, 1, 4]) :]
        )
    return raw


def final(estimates):
    return {estimate.speaker: estimate for estimate in estimates}


def mien(*args, **options):
    command = [sys.executable, "-m", "stream", *map(str, args)]
    return subprocess.run(command, capture_output=True, encoding="utf-8", timeout=300, **options)


def eventually(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.05)
    return result


def http(port, path, body=None, headers=None):
    data = None if body is None else json.dumps(body).encode()
    request = urllib.request.Request(f"http://127.0.0.1:{port}{path}", data, headers or {})
    try:
        with urllib.request.urlopen(request, timeout=60) as response:
            return response.status, response.read().decode()
    except urllib.error.HTTPError as error:
        return error.code, error.read().decode()


def metrics(port):
    """Each sample's value, summed over its labels."""
    totals = {}
    for family in text_string_to_metric_families(http(port, "/metrics")[1]):
        for sample in family.samples:
            totals[sample.name] = totals.get(sample.name, 0) + sample.value
    return totals


class Cluster:
    """One set of topics on the real broker."""

    def __init__(self, client, folder):
        self.client, self.folder, self.port = client, folder, free_port()
        self.broker, self.prefix = client.settings.broker, client.settings.topic_prefix
        self.topics = Topics(self.prefix)
        self.flags = ["--broker", self.broker, "--topic-prefix", self.prefix]
        self.forget_estimates()

    def forget_estimates(self):
        self._feed, self._latest = None, {}

    def worker(self, port=None, *flags, **settings):
        env = os.environ | {f"MIEN_{name.upper()}": value for name, value in settings.items()}
        return worker_process(self.folder, port or free_port(), [*self.flags, "--device", "cpu", *flags], env)

    def patched_worker(self, patch=""):
        """On `port`, after running the code in `patch`. It is alive, but may not be ready."""
        code = f"import sys\n{patch}\nfrom stream.cli import main\nsys.exit(main())"
        flags = ["--port", str(self.port), "--data-dir", str(self.folder), "--device", "cpu", *self.flags]
        command, log = [sys.executable, "-c", code, "serve", *flags], self.folder / "patched.log"
        return running("worker", command, log, lambda: answers(self.port, "/healthz"))

    def publish(self, events):
        for event in events:
            self.client.publish(event)
        self.client.flush()

    def send_raw(self, values, topic=None, **options):
        with closing(KafkaProducer(bootstrap_servers=self.client.settings.servers)) as producer:
            return [producer.send(topic or self.topics.events, value, **options).get(30) for value in values]

    def send_estimate(self, speaker, **traits):
        """As if from a worker. With no traits, a tombstone."""
        Admin(self.client.settings).ensure([self.topics.estimates])
        value = msgspec.json.encode(made_estimate(speaker, **traits)) if traits else None
        self.send_raw([value], self.topics.estimates, key=speaker.encode())

    def events(self, key):
        """The turns of a conversation, or the erasures of a speaker."""
        return [parse_event(r.value) for r in self.records(self.topics.events) if r.key == key.encode()]

    def table(self, topic):
        """What compaction would leave of a changelog."""
        latest = {(record.partition, record.key): record.value for record in self.records(topic)}
        return {place: value for place, value in latest.items() if value is not None}

    def everything(self):
        """Every byte in Mien's topics."""
        records = [record for topic in self.topics.configs for record in self.records(topic)]
        return b"\n".join((record.key or b"") + b" " + (record.value or b"") for record in records)

    def latest(self):
        """Each speaker's latest estimate so far; None for an erased one."""
        self._feed = self._feed or self.client.follow()
        while updates := self._feed.poll(0.02):
            self._latest.update(updates)
        return self._latest

    def estimate(self, speaker, turns):
        eventually(lambda: (found := self.latest().get(speaker)) and found.evidence.turns >= turns)
        return self._latest[speaker]

    def counted_turns(self):
        return sum(estimate.evidence.turns for estimate in self.latest().values() if estimate)

    def assert_arrives_at(self, expected, seconds=90):
        """Wait for the final profiles in `expected`: the same counts, and scores within 0.02."""
        total = sum(estimate.evidence.turns for estimate in expected.values())
        eventually(lambda: self.counted_turns() >= total, seconds)
        found = [self._latest[speaker] for speaker in expected]
        assert [e.evidence for e in found] == [e.evidence for e in expected.values()]
        assert np.abs(scores(found) - scores(expected.values())).max() <= 0.02

    def records(self, topic):
        with closing(KafkaConsumer(bootstrap_servers=self.client.settings.servers)) as consumer:
            if topic not in consumer.topics():
                return []
            partitions = [TopicPartition(topic, number) for number in consumer.partitions_for_topic(topic)]
            consumer.assign(partitions)
            consumer.seek_to_beginning()
            ends, records = consumer.end_offsets(partitions), []
            while any(consumer.position(partition) < end for partition, end in ends.items()):
                records += [record for batch in consumer.poll(500).values() for record in batch]
            return records


def new_cluster(broker, tmp_path_factory):
    with Client(broker, f"test-{uuid.uuid4().hex[:8]}") as client:
        yield Cluster(client, tmp_path_factory.mktemp("cluster"))
