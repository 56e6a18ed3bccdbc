"""A real Prometheus on a real worker and the plugin, under traffic."""

import json
import math
import re
import shutil
import time
from contextlib import closing
from urllib.parse import urlencode

import pytest
import yaml
from confluent_kafka import ConsumerGroupTopicPartitions
from confluent_kafka.admin import OffsetSpec
from prometheus_client import start_http_server

from mien import TRAITS
from mien.rasa_events import RasaEvent
from mien.topics import DEFAULT_PARTITIONS, Admin
from rasa_plugin import metrics
from rasa_plugin.link import Link
from rasa_plugin.stylist import Conversation, Stylist
from stream.processes import answers, free_port, running
from tests.deploy.programs import DEPLOY, output, program
from tests.support import ANXIOUS, EXUBERANT, eventually, http

DASHBOARD = json.loads((DEPLOY / "grafana" / "dashboards" / "mien.json").read_text())
QUERIES = [
    pytest.param(target["expr"].replace("$__rate_interval", "1m"), id=f"{panel['title']}-{target['refId']}")
    for panel in DASHBOARD["panels"]
    for target in panel.get("targets", [])
]


def ask(port, path, **parameters):
    status, body = http(port, f"/api/v1/{path}?{urlencode(parameters)}")
    assert status == 200, body
    return json.loads(body)["data"]


def values(port, query):
    """Without NaN, which Grafana draws as nothing."""
    found = [float(series["value"][1]) for series in ask(port, "query", query=query)["result"]]
    return [value for value in found if math.isfinite(value)]


def configure(folder, ports):
    """The shipped configuration, quicker and aimed at loopback."""
    config = yaml.safe_load((DEPLOY / "prometheus" / "prometheus.yml").read_text())
    config["global"] = {"scrape_interval": "500ms", "evaluation_interval": "500ms"}
    for job in config["scrape_configs"]:
        job["static_configs"] = [{"targets": [f"127.0.0.1:{ports[job['job_name']]}"]}]
    (folder / "prometheus.yml").write_text(yaml.safe_dump(config))
    shutil.copy(DEPLOY / "prometheus" / "alerts.yml", folder)


def backfill(folder):
    """Evenly spread scores from two days ago, as drift needs a baseline."""
    then, edges = int(time.time()) - 2 * 86_400, {**{str(n / 10): n for n in range(1, 11)}, "+Inf": 10}
    lines = [
        f'mien_score_bucket{{trait="{trait}",le="{edge}"}} {count * minute} {then + 60 * minute}\n'
        for trait in TRAITS
        for edge, count in edges.items()
        for minute in range(3)
    ]
    (folder / "past").write_text("".join(lines) + "# EOF\n")
    output("promtool", "tsdb", "create-blocks-from", "openmetrics", folder / "past", folder / "data")


def converse(cluster):
    with closing(Link(cluster.client.settings)) as link, pytest.MonkeyPatch.context() as patch:
        patch.setattr("rasa_plugin.stylist.shared_link", lambda: link)
        stylist = Stylist({})
        for sender, texts in ("ana", ANXIOUS * 2), ("ben", EXUBERANT * 2):
            for text in texts:
                said = RasaEvent("user", time.time(), text, None, "rest", {})
                with metrics.ADDED_TIME.time():
                    stylist.slot_changes(Conversation(sender, [said], {"style": None}))
            cluster.estimate(sender, len(texts))
    cluster.send_raw([b"not an event"])


@pytest.fixture(scope="module")
def prometheus(request, tmp_path_factory):
    """Its port, once it has seen the traffic."""
    port, folder = free_port(), tmp_path_factory.mktemp("prometheus")
    command = [program("prometheus"), f"--web.listen-address=127.0.0.1:{port}"]
    command += ["--config.file=prometheus.yml", "--storage.tsdb.path=data"]
    backfill(folder)
    live = request.getfixturevalue("live")  # only now, so that a skip starts no worker
    bot, _ = start_http_server(0, "127.0.0.1", metrics.REGISTRY)
    configure(folder, {"mien-worker": live.port, "mien-bot": bot.server_port})
    with bot, running("Prometheus", command, folder / "log", lambda: answers(port, "/-/ready")):
        try:
            # A rate needs a sample from before the traffic.
            eventually(lambda: values(port, "sum(up)") == [2])
            converse(live)
            done = time.time()
            eventually(lambda: values(port, "mien_rejected_total") == [1])
            eventually(lambda: values(port, f"min(timestamp(up)) > {done + 1}"))
            yield port
        finally:
            bot.shutdown()


@pytest.mark.parametrize("query", QUERIES)
def test_each_query_of_the_dashboard_returns_data(prometheus, query):
    assert eventually(lambda: values(prometheus, query), seconds=5)


def test_the_rules_evaluate_and_none_fires_on_a_healthy_worker(prometheus):
    rules = [rule for group in ask(prometheus, "rules")["groups"] for rule in group["rules"]]
    assert {rule["health"] for rule in rules} == {"ok"}
    assert not [rule["name"] for rule in rules if rule.get("state") == "firing"]


def test_the_rules_read_only_series_that_exist(prometheus):
    """promtool's tests make up their series, so they would pass after a metric was renamed."""
    queries = [rule["query"] for group in ask(prometheus, "rules")["groups"] for rule in group["rules"]]
    names = set(re.findall(r"[\w:]*mien_[\w:]+", " ".join(queries)))
    assert names
    assert [name for name in names if not values(prometheus, name)] == []


@pytest.mark.usefixtures("prometheus")
def test_the_lag_that_keda_reads_falls_to_zero(live):
    """KEDA goes by the group's committed offsets, not by the worker's gauge."""
    admin, topic, group = Admin(live.client.settings), live.topics.events, live.topics.group
    ends = admin.offsets(topic, range(DEFAULT_PARTITIONS), OffsetSpec.latest())

    def lag():
        with admin.asking() as client:
            found = client.list_consumer_group_offsets([ConsumerGroupTopicPartitions(group)])[group].result()
        return sum(ends.values()) - sum(max(p.offset, 0) for p in found.topic_partitions if p.topic == topic)

    assert sum(ends.values()) > 0
    eventually(lambda: lag() == 0, seconds=10)
