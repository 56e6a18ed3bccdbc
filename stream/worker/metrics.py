"""Every Prometheus metric of the worker. No label names a person."""

import time
from collections.abc import Iterable

from prometheus_client import Counter, Gauge, Histogram, Info

from mien.estimates import TRAITS, Estimate

_SECONDS = (0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 60, 600)

EVENTS = Counter("mien_events", "Records read from the events topic, good or bad")
TURNS = Counter("mien_turns", "Turns handed to the estimator", ["role"])
REJECTED = Counter("mien_rejected", "Records sent to the rejected topic")
AUDIO_SKIPPED = Counter("mien_audio_skipped", "Turns whose audio was not analysed")
AUDIO = Counter("mien_audio", "Turns whose audio was analysed or rejected")
SPEECH = Counter("mien_speech_seconds", "Speech found in that audio")
VOICE_LATENCY = Histogram("mien_voice_latency_seconds", "The time to hear a batch of audio", buckets=_SECONDS)
ESTIMATES = Counter("mien_estimates", "Estimates published")
MODEL_ERRORS = Counter("mien_model_errors", "Turns rejected because the model failed on them")
EXPIRED = Counter("mien_expired", "Windows and profiles dropped for being idle", ["kind"])
ERASURES = Counter("mien_erasures", "Speakers erased")
OVERTAKEN = Counter("mien_overtaken", "Turns left out for being older than their speaker's erasure")
BRIDGE_WAITING = Gauge("mien_bridge_waiting", "1 while the bridge cannot read Rasa's topic")
BRIDGED = Counter("mien_bridged", "Turns published from the topic of Rasa's event broker")
BRIDGE_DELAY = Histogram(
    "mien_bridge_delay_seconds", "How old the bridge's latest event was, for each batch", buckets=_SECONDS
)
BATCH_SIZE = Histogram(
    "mien_batch_size", "Records in a micro-batch", buckets=[2**power for power in range(10)]
)
MODEL_LATENCY = Histogram("mien_model_latency_seconds", "The time to encode a micro-batch", buckets=_SECONDS)
END_TO_END_LATENCY = Histogram(
    "mien_end_to_end_latency_seconds",
    "From a turn's Kafka timestamp to its estimate's delivery",
    buckets=_SECONDS,
)
LAG = Gauge("mien_consumer_lag", "Records waiting in a partition of this worker's", ["topic", "partition"])
SCORES = Histogram(
    "mien_score", "The scores of estimates that are ready", ["trait"], buckets=[n / 10 for n in range(1, 11)]
)
READY = Gauge("mien_ready", "1 once the worker has joined its group and restored its state")
STALLED = Gauge("mien_stalled", "1 while the health check fails")
REBALANCES = Counter("mien_rebalances", "Times that the group's partitions were dealt out")
RESTORED = Counter("mien_restored", "Changelog records read into the local tables")
CHANGELOG_BYTES = Counter("mien_changelog_bytes", "Keys and values written to the changelogs")
STATE_BYTES = Gauge("mien_state_bytes", "The size of the local tables on disk")
MODEL = Info("mien_model", "The text model and its device")

_SCORES = {trait: SCORES.labels(trait) for trait in TRAITS}
for _kind in "window", "profile":  # a rate needs a series that starts at zero
    EXPIRED.labels(_kind)


def note_estimate(estimate: Estimate) -> None:
    ESTIMATES.inc()
    if estimate.ready:
        for trait, histogram in _SCORES.items():
            histogram.observe(estimate.traits[trait].score)


def note_answers(sent: Iterable[float]) -> None:
    now = time.time()
    for moment in sent:
        END_TO_END_LATENCY.observe(max(0.0, now - moment))
