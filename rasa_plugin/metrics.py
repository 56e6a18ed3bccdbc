"""Every Prometheus metric of the plugin. No label names a person."""

import logging

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, start_http_server

from mien.settings import Settings

log = logging.getLogger(__name__)

# Its own, so that it cannot collide with the bot's.
REGISTRY = CollectorRegistry()

MESSAGES = Counter(
    "mien_plugin_messages", "Messages, by the style chosen and the arm", ["style", "arm"], registry=REGISTRY
)
ADDED_TIME = Histogram(
    "mien_plugin_added_seconds",
    "The plugin's own time on a message",
    buckets=(0.0001, 0.00025, 0.0005, 0.001, 0.003, 0.01, 0.1),
    registry=REGISTRY,
)
ERRORS = Counter("mien_plugin_errors", "Messages that the plugin failed on", registry=REGISTRY)
PUBLISHED = Counter("mien_plugin_published", "Records that Kafka confirmed", ["queue"], registry=REGISTRY)
DROPPED = Counter("mien_plugin_dropped", "Records given up", ["queue", "reason"], registry=REGISTRY)
QUEUED = Gauge("mien_plugin_queued", "Records waiting for Kafka", ["queue"], registry=REGISTRY)
OUTAGE = Gauge("mien_plugin_outage", "1 while some use of Kafka is failing", registry=REGISTRY)
CAUGHT_UP = Gauge("mien_plugin_caught_up", "1 while the cache is up to date", registry=REGISTRY)
UPDATES = Counter("mien_plugin_updates", "Estimates and tombstones read into the cache", registry=REGISTRY)


def serve(settings: Settings) -> None:
    if settings.metrics_port:
        try:
            start_http_server(int(settings.metrics_port), settings.metrics_host, REGISTRY)
        except (OSError, ValueError, OverflowError) as error:
            log.warning("Mien cannot serve metrics on MIEN_METRICS_PORT=%s: %s", settings.metrics_port, error)
