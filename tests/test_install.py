"""The ways that users install Mien, each used from outside the checkout."""

import json
import shutil
import subprocess
import sys

import pytest

from stream.demo_script import ANSWERS
from tests.support import ROOT

UV = shutil.which("uv", path=ROOT / ".tools" / "bin")
EVENT = '{"conversation": 1, "speaker": "u", "text": "Hello"}'

pytestmark = pytest.mark.skipif(not UV, reason="run `make setup` first")


@pytest.fixture
def run(tmp_path):
    def run(*command, check=True):
        result = subprocess.run(command, cwd=tmp_path, input=EVENT, capture_output=True, encoding="utf-8")
        assert not (check and result.returncode), result.stderr
        return result

    run(UV, "venv", "--python", sys.executable, ".venv")
    return run


def install(run, requirement):
    """Without constraints.txt, as users have none."""
    run(UV, "pip", "install", "--python", ".venv", requirement)


def assert_scores_and_demos(run):
    assert json.loads(run(".venv/bin/mien", "score", "-").stdout)["model"] == "chat-1"
    assert ANSWERS["reassuring"] in run(".venv/bin/mien", "demo", "--no-kafka").stdout


def test_a_wheel_names_the_missing_extra_and_runs_with_it(run, tmp_path):
    run(UV, "build", "--wheel", "--python", sys.executable, "--out-dir", ".", ROOT)
    [wheel] = tmp_path.glob("*.whl")
    install(run, wheel)
    run(".venv/bin/python", "-c", "from mien import Client, StylePolicy")
    assert "`serve` extra" in run(".venv/bin/mien", "score", "-", check=False).stderr
    install(run, f"mien[serve] @ {wheel.as_uri()}")
    assert_scores_and_demos(run)


@pytest.mark.skipif(not (ROOT / ".git").exists(), reason="this is not a git checkout")
def test_an_install_from_git_runs(run):
    install(run, f"mien[serve] @ git+{ROOT.as_uri()}")
    assert_scores_and_demos(run)
