import shutil
import subprocess

import pytest

from benchmarks.rasa_server import RASA_BIN, rasa_environment
from stream.processes import free_port
from tests.support import ROOT


@pytest.fixture(scope="session")
def with_rasa():
    if not (RASA_BIN / "rasa").exists():
        pytest.skip("run `make setup` first")


@pytest.fixture(scope="session")
def bot(with_rasa, tmp_path_factory):
    """Trained with no Kafka, and with secrets in the environment."""
    folder = shutil.copytree(ROOT / "tests" / "rasa_plugin" / "bot", tmp_path_factory.mktemp("rasa") / "bot")
    env = rasa_environment(
        broker=f"127.0.0.1:{free_port()}", sasl_username="trainer", sasl_password="hunter2"
    )
    command = [RASA_BIN / "rasa", "train", "--fixed-model-name", "plain"]
    trained = subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True)
    assert trained.returncode == 0, trained.stderr
    assert "Mien" not in trained.stderr
    return folder
