"""Every Prometheus metric of the worker. No label names a person."""

from prometheus_client import Counter, Gauge, Histogram

_SECONDS = (0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 60, 600)

EVENTS = Counter("mien_events", "Records read from the events topic, good or bad")
TURNS = Counter("mien_turns", "Turns handed to the estimator", ["role"])
REJECTED = Counter("mien_rejected", "Records sent to the rejected topic")
AUDIO_SKIPPED = Counter("mien_audio_skipped", "Turns whose audio was not analysed")
AUDIO = Counter("mien_audio", "Turns whose audio was analysed or rejected")
SPEECH = Counter("mien_speech_seconds", "Speech found in that audio")
VOICE_LATENCY = Histogram("mien_voice_latency_seconds", "The time to hear a batch of audio", buckets=_SECONDS)
ESTIMATES = Counter("mien_estimates", "Estimates published")
ERASURES = Counter("mien_erasures", "Speakers erased")
BRIDGED = Counter("mien_bridged", "Turns published from the topic of Rasa's event broker")
BRIDGE_DELAY = Histogram(
    "mien_bridge_delay_seconds", "How old the bridge's latest event was, for each batch", buckets=_SECONDS
)
BATCH_SIZE = Histogram(
    "mien_batch_size", "Records in a micro-batch", buckets=[2**power for power in range(10)]
)
MODEL_LATENCY = Histogram(
    "mien_model_latency_seconds", "The estimator's time on a micro-batch", buckets=_SECONDS
)
END_TO_END_LATENCY = Histogram(
    "mien_end_to_end_latency_seconds",
    "From a turn's Kafka timestamp to its estimate's delivery",
    buckets=_SECONDS,
)
LAG = Gauge("mien_consumer_lag", "Records waiting in a partition of this worker's", ["topic", "partition"])
