"""Real Rasa, from `.venv-rasa`. The tests run it through here too."""

import http.client
import os
import subprocess
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path

from stream.processes import answers, running

_ROOT = Path(__file__).parent.parent
RASA_BIN = _ROOT / ".venv-rasa" / "bin"
EXAMPLE_BOT = _ROOT / "examples" / "order_bot"


def rasa_environment(**settings: object) -> dict[str, str]:
    """With Mien's `settings`, such as `broker`, and no others."""
    env = {name: value for name, value in os.environ.items() if not name.startswith("MIEN_")}
    env |= {f"MIEN_{name.upper()}": str(value) for name, value in settings.items()}
    return env | {"RASA_TELEMETRY_ENABLED": "false", "SANIC_HOST": "127.0.0.1"}


@contextmanager
def rasa_server(
    bot: Path, port: int, env: Mapping[str, str], *flags: str
) -> Iterator["subprocess.Popen[bytes]"]:
    """Its log is `PORT.log` in the bot's folder."""
    command = [str(RASA_BIN / "rasa"), "run", "--enable-api", "-i", "127.0.0.1", "-p", str(port), *flags]
    with running("Rasa", command, bot / f"{port}.log", lambda: answers(port, "/status"), env) as server:
        yield server


def plugin_metric(port: int, sample: str) -> float:
    """`sample` is a name after `mien_plugin_`, with its labels."""
    with closing(http.client.HTTPConnection("127.0.0.1", port)) as connection:
        connection.request("GET", "/metrics")
        lines = connection.getresponse().read().decode().splitlines()
    return sum(float(line.split()[-1]) for line in lines if line.startswith(f"mien_plugin_{sample} "))
