"""`mien doctor`"""

import re
import socket
from contextlib import closing

import pytest
from kafka import KafkaAdminClient

from mien.topics import Admin
from stream.cli import main
from stream.processes import free_port
from tests.support import eventually, said


@pytest.fixture
def doctor(capsys, tmp_path):
    def doctor(*flags):
        defaults = ["--device=cpu", f"--port={free_port()}", f"--data-dir={tmp_path}"]
        return main(["doctor", *defaults, *map(str, flags)]), capsys.readouterr().out

    return doctor


def test_a_working_set_up_is_sound_and_rejections_are_explained(live, doctor):
    live.publish(said("u", ["Hello"]))
    live.estimate("u", turns=1)
    status, report = doctor(*live.flags, "--port", live.port)
    assert (status, {line.split()[0] for line in report.splitlines()}) == (0, {"ok"})
    assert "is alive" in report

    live.send_raw([b'{"conversation": "c", "text": "Hi"}'])
    eventually(lambda: live.records(live.topics.rejected))
    assert re.search(r"warning +events .*`speaker` is missing", doctor(*live.flags)[1])


def test_it_names_each_fault_of_the_topics_with_its_remedy_and_creates_nothing(cluster, doctor):
    topics, admin = cluster.topics, Admin(cluster.client.settings)
    with closing(KafkaAdminClient(bootstrap_servers=cluster.client.settings.servers)) as other:
        forever = {"num_partitions": 3, "configs": {"retention.ms": "-1"}}
        other.create_topics({topics.events: forever, topics.windows: {"num_partitions": 2}})
    eventually(lambda: admin.partitions(topics.events) and admin.partitions(topics.windows))
    cluster.publish(said("u", ["Hello", "Anyone?"]))
    status, report = doctor(*cluster.flags)
    assert status == 1
    assert re.search(
        r"fault .*windows has cleanup.policy=delete.*--add-config cleanup.policy=compact", report
    )
    assert re.search(r"fault .*windows has 2 partitions.*--alter --partitions 3", report)
    assert re.search(r"warning .*lingers in \S+events.*retention.ms=604800000", report)
    assert "No worker is running, and 2 records wait" in report
    assert not admin.partitions(topics.profiles)


def test_it_goes_on_past_each_fault_of_the_machine(doctor, tmp_path, monkeypatch):
    monkeypatch.setattr("mien.connection.TIMEOUT_SECONDS", 1)
    monkeypatch.setattr("stream.doctor.machine.fetch", lambda *_: b"<html>")
    (file := tmp_path / "file").touch()
    with socket.create_server(("127.0.0.1", 0)) as taken:
        flags = [
            "--broker",
            f"127.0.0.1:{free_port()}",
            "--port",
            taken.getsockname()[1],
            "--host",
            "0.0.0.0",
        ]
        status, report = doctor(*flags, "--model", tmp_path, "--data-dir", file)
    assert status == 1
    for finding in (
        r"fault +model .*bundle.json is missing",
        r"fault +folder .*--data-dir",
        r"warning +port .*MIEN_TOKEN",
        r"fault +port .*is taken",
        r"fault +broker .*Connection refused.*MIEN_BROKER",
    ):
        assert re.search(finding, report)
