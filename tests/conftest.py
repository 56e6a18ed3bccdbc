import os

import pytest
from hypothesis import settings

from mien import Estimator
from stream.broker import local_broker
from stream.processes import free_port
from tests.support import SHARED_DATA, new_cluster

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")

GIVEN_BROKER = os.environ.get("MIEN_BROKER")
for variable in [name for name in os.environ if name.startswith("MIEN_")]:
    del os.environ[variable]
# A missing corpus would be sought on the internet. The tests of that name a mirror on loopback.
os.environ["MIEN_OFFLINE"] = "on"


def pytest_addoption(parser):
    parser.addoption("--long-faults", action="store_true", help="the long form of the fault suite")
    parser.addoption("--fault-seed", type=int, default=0, help="seeds the fault suite's choices")


@pytest.fixture(scope="session")
def estimator():
    return Estimator(device="cpu")


@pytest.fixture(scope="session")
def hearing():
    return Estimator(device="cpu", voice=True)


@pytest.fixture(scope="session")
def shared_data():
    if not SHARED_DATA.is_dir():
        pytest.skip("the corpora are not in ../shared/data")
    return str(SHARED_DATA)


@pytest.fixture(scope="session")
def broker(tmp_path_factory):
    if GIVEN_BROKER:
        yield GIVEN_BROKER
    else:
        with local_broker(free_port(), tmp_path_factory.mktemp("broker")) as address:
            yield address


@pytest.fixture
def cluster(broker, tmp_path_factory):
    """Topics of the test's own, and no worker yet."""
    yield from new_cluster(broker, tmp_path_factory)


@pytest.fixture(scope="module")
def live(broker, tmp_path_factory):
    """Topics and a running worker, shared by a module."""
    for cluster in new_cluster(broker, tmp_path_factory):
        with cluster.worker(cluster.port):
            yield cluster
