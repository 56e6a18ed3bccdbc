"""`rasa shell`, `test` and `train nlu` never turn to Kafka, so they need none and leave no profile."""

import os
import pty
import select
import subprocess
from concurrent.futures import ThreadPoolExecutor

from benchmarks.rasa_server import RASA_BIN, rasa_environment
from mien.topics import Admin
from stream.processes import free_port
from tests.rasa_plugin.support import QUESTION
from tests.support import eventually

MODEL = ["--model", "models/plain.tar.gz"]


def shell(bot, env):
    """Ask one question at a terminal, and return all that it showed."""
    ours, theirs = pty.openpty()
    command = [RASA_BIN / "rasa", "shell", *MODEL, "--port", str(free_port()), "-i", "127.0.0.1"]
    process = subprocess.Popen(command, cwd=bot, env=env, stdin=theirs, stdout=theirs, stderr=theirs)
    shown = bytearray()

    def shows(*words):
        while select.select([ours], [], [], 0)[0]:
            shown.extend(os.read(ours, 65536))
        return any(word in shown for word in words)

    try:
        eventually(lambda: shows(b"Your input"), seconds=180)
        os.write(ours, QUESTION.encode() + b"\r")
        eventually(lambda: shows(b"\x1b[94mwarm", b"\x1b[94mdefault"))  # the bot's replies are blue
    finally:
        process.kill()
        process.wait()
        os.close(ours)
        os.close(theirs)
    return shown.decode(errors="replace")


def run(bot, env, *words):
    return subprocess.run([RASA_BIN / "rasa", *words], cwd=bot, env=env, capture_output=True, text=True)


def test_they_work_and_touch_no_topic_and_a_pinned_style_shows(bot, cluster):
    settings = {"broker": cluster.broker, "topic_prefix": cluster.prefix}
    with ThreadPoolExecutor() as pool:
        plain = pool.submit(shell, bot, rasa_environment(**settings))
        pinned = pool.submit(shell, bot, rasa_environment(**settings, style="warm"))
    tested = run(
        bot, rasa_environment(**settings), "test", *MODEL, "--fail-on-prediction-errors", "--no-plot"
    )
    trained = run(bot, rasa_environment(**settings), "train", "nlu", "--out", "nlu-models")
    assert trained.returncode == 0, trained.stderr
    assert tested.returncode == 0, tested.stderr
    assert (bot / "results" / "intent_report.json").exists()
    assert "Mien" not in tested.stderr
    assert "\x1b[94mdefault" in plain.result()
    assert "MIEN_PROFILE_SHELL=on" in plain.result()
    assert "\x1b[94mwarm" in pinned.result()
    admin = Admin(cluster.client.settings)
    assert not any(admin.partitions(topic) for topic in cluster.topics.configs)
