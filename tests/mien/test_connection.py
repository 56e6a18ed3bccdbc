"""TLS and SASL, on the real broker."""

import time
from contextlib import closing

import pytest
from confluent_kafka.admin import (
    AdminClient,
    ScramCredentialInfo,
    ScramMechanism,
    UserScramCredentialUpsertion,
)

from mien import Client, MienError
from mien.errors import AccessError
from mien.settings import Settings
from rasa_plugin.link import Link
from stream.processes import free_port
from tests.secure_broker import SecureBroker
from tests.support import ANXIOUS, Cluster, eventually, said

PASSWORD = "open-sesame"
USER = {"sasl_username": "bot", "sasl_password": PASSWORD}


@pytest.fixture(scope="module")
def secure(tmp_path_factory):
    broker = SecureBroker(tmp_path_factory.mktemp("secure"))
    with broker.running(PASSWORD):
        scram = ScramCredentialInfo(ScramMechanism.SCRAM_SHA_512, 4096)
        admin = AdminClient({"bootstrap.servers": broker.open, "log_level": 0})
        user = UserScramCredentialUpsertion("bot", scram, PASSWORD.encode())
        admin.alter_user_scram_credentials([user])["bot"].result()
        yield broker


def ways(secure):
    return {
        "plain": {"broker": secure.sasl, **USER},
        "scram over tls": {
            "broker": secure.sasl_tls,
            "tls_ca": secure.ca,
            "sasl_mechanism": "scram-sha-512",
            **USER,
        },
        "certificate": {
            "broker": secure.mutual_tls,
            "tls_ca": secure.ca,
            "tls_cert": secure.cert,
            "tls_key": secure.key,
        },
    }


@pytest.mark.parametrize("way", ["plain", "scram over tls", "certificate"])
def test_the_client_the_worker_and_the_plugin_connect_and_print_no_secret(secure, tmp_path, way):
    settings, port = ways(secure)[way] | {"topic_prefix": way.split()[0]}, free_port()
    with Client(settings=Settings(**settings)) as client:
        cluster = Cluster(client, tmp_path)
        with cluster.worker(port, **settings), closing(Link(client.settings)) as link:
            for turn in said("u", ANXIOUS):
                link.publish(turn, time.time())
            assert cluster.estimate("u", turns=3).ready
            eventually(lambda: (cached := link.profile("u")) and cached.traits)
            client.erase("u")
            eventually(lambda: link.profile("u") == (None, None))
    assert PASSWORD not in (tmp_path / f"worker-{port}.log").read_text() + repr(client.settings)


@pytest.mark.parametrize(
    ("way", "change", "cause"),
    [
        ("plain", {"sasl_password": "wrong-guess"}, "Invalid username or password.*MIEN_SASL_PASSWORD"),
        ("scram over tls", {"tls_ca": None, "tls": True}, "certificate verify failed.*MIEN_TLS_CA"),
    ],
)
def test_a_refusal_names_its_cause_and_no_password(secure, monkeypatch, way, change, cause):
    monkeypatch.setattr("mien.connection.TIMEOUT_SECONDS", 2)
    with (
        pytest.raises(AccessError, match=cause) as refusal,
        Client(settings=Settings(**ways(secure)[way] | change)) as client,
    ):
        client.erase("u")
    assert "wrong-guess" not in str(refusal.value)


@pytest.mark.parametrize(
    ("variable", "value", "cause"),
    [
        ("MIEN_SASL_USERNAME", "bot", "Set both MIEN_SASL_USERNAME and MIEN_SASL_PASSWORD"),
        ("MIEN_SASL_MECHANISM", "GSSAPI", "none of PLAIN"),
        ("MIEN_TLS", "maybe", "on or off"),
        ("MIEN_TLS_CA", "absent.pem", "MIEN_TLS_CA does not name a file"),
        ("MIEN_BROKER", "bot:hunter2@kafka:9092", "MIEN_SASL_USERNAME"),
        ("MIEN_TOKEN", "hunter2", "16 characters"),
        ("MIEN_TOKEN", "hunter2 and some more\n", "without spaces"),
        ("MIEN_PROFILE_EXPIRY", "90", "like 30s, 15m, 12h or 90d"),
        ("MIEN_WINDOW_EXPIRY", "0d", "like 30s"),
        ("MIEN_TURN_CACHE", "-1", "whole number"),
        ("MIEN_PSEUDONYM_KEY", "hunter2", "16 characters"),
    ],
)
def test_a_wrong_setting_is_named_and_a_secret_is_not_repeated(monkeypatch, variable, value, cause):
    monkeypatch.setenv(variable, value)
    with pytest.raises(MienError, match=cause) as refusal:
        Client()
    assert "hunter2" not in str(refusal.value)
