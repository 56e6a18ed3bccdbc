"""Who may read profiles, and from which worker."""

import json
import socket
from urllib.parse import quote

import pytest
from aiohttp import web
from aiohttp.test_utils import make_mocked_request

from mien import Turn
from mien.settings import Settings
from stream.processes import answers, free_port
from stream.worker.web.access import Access
from stream.worker.web.lookup import own_address
from tests.support import eventually, http, new_cluster

TOKEN = "a-token-of-sixteen-characters"
BEARER = {"Authorization": f"Bearer {TOKEN}"}
SPEAKERS = ["a/b", "..x", "é 🙂?#%", "two\nlines", *(f"person-{n}" for n in range(24))]


@pytest.fixture(scope="module")
def shared(broker, tmp_path_factory):
    yield from new_cluster(broker, tmp_path_factory)


@pytest.fixture(scope="module")
def ports(shared):
    ports = free_port(), free_port()
    with shared.worker(ports[0], token=TOKEN), shared.worker(ports[1], token=TOKEN):
        shared.publish(Turn(name, name, "Hello there") for name in SPEAKERS)
        eventually(lambda: shared.counted_turns() == len(SPEAKERS) and answers(ports[0], "/readyz"))
        yield ports


def test_any_worker_answers_for_any_speaker(ports):
    for port in ports:
        assert http(port, "/metrics")[1].count("mien_consumer_lag{") == 8  # half of each topic
        for name in SPEAKERS:
            status, body = http(port, "/v1/profiles/" + quote(name, safe=""), headers=BEARER)
            assert (status, json.loads(body)["speaker"]) == (200, name)
        assert {http(port, f"/v1/profiles/nobody-{n}", headers=BEARER)[0] for n in range(9)} == {404}
        assert http(port, "/v1/profiles/" + "x" * 300, headers=BEARER)[0] == 400


@pytest.mark.parametrize(
    "path", ["/", "/v1/profiles/person-1", "/console/view", "/internal/profiles/" + "0" * 32]
)
@pytest.mark.parametrize("given", [None, f"Bearer {TOKEN}x", f"Basic {TOKEN}", "Bearer é"])
def test_profiles_and_the_console_need_the_token(ports, path, given):
    assert http(ports[0], path, headers=given and {"Authorization": given})[0] == 401


def test_metrics_and_health_are_open_and_name_no_one(ports):
    for path in "/metrics", "/healthz", "/readyz":
        status, body = http(ports[0], path)
        assert (status, "person-" in body) == (200, False)


@pytest.mark.parametrize(
    "marks", [{"Origin": "http://127.0.0.1:1"}, {"Origin": "null"}, {"Sec-Fetch-Site": "same-site"}]
)
def test_another_origin_can_neither_read_nor_write_even_with_the_token(ports, marks):
    headers = BEARER | {"Content-Type": "application/json"}
    erasure = {"type": "erase", "speaker": "console-1"}
    assert http(ports[0], "/v1/profiles/person-1", headers=headers | marks)[0] == 403
    assert http(ports[0], "/console/events", erasure, headers | marks)[0] == 403
    assert http(ports[0], "/console/events", erasure, headers)[0] == 202


def test_a_malformed_request_is_refused_and_not_logged_with_its_token(shared, ports):
    with socket.create_connection(("127.0.0.1", ports[0])) as connection:
        connection.sendall(f"GET / HTTP/1.1\r\nAuthorization Bearer {TOKEN}\r\n\r\n".encode())
        assert b" 400 " in connection.recv(100)
    assert not any(TOKEN in log.read_text() for log in shared.folder.glob("*.log"))


class Bound:
    """A socket that tests need not open to the network."""

    family = socket.AF_INET

    def __init__(self, host):
        self.getsockname = lambda: (host, 6066)


def test_off_loopback_and_without_a_token_nobody_gets_in():
    request = make_mocked_request("GET", "/", {"Host": "localhost:6066"})
    Access(None, Bound("127.0.0.1")).check_caller(request)
    with pytest.raises(web.HTTPForbidden) as refusal:
        Access(None, Bound("0.0.0.0")).check_caller(request)
    assert "needs a MIEN_TOKEN" in refusal.value.text


def test_a_worker_gives_its_group_an_address_that_others_can_use():
    assert own_address(Settings(), Bound("::1")) == "http://[::1]:6066"
    assert own_address(Settings(advertise="pod:80"), Bound("0.0.0.0")) == "http://pod:80"
