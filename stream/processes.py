"""Start servers as child processes, wait for them, and stop them again."""

import signal
import socket
import subprocess
import sys
import time
import urllib.request
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from mien.errors import MienError

_START_SECONDS = 120
_STOP_SECONDS = 30
_without_proxy = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


def listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def fetch(port: int, path: str) -> bytes:
    with _without_proxy.open(f"http://127.0.0.1:{port}{path}", timeout=5) as response:
        return bytes(response.read())


def answers(port: int, path: str) -> bool:
    try:
        fetch(port, path)
    except OSError:
        return False
    return True


def stop_on_sigterm() -> None:
    """Exit by unwinding, so that child processes are stopped too."""
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(128 + signal.SIGTERM))


@contextmanager
def running(
    name: str,
    command: Sequence[str],
    log: Path,
    ready: Callable[[], bool],
    env: Mapping[str, str] | None = None,
) -> Iterator["subprocess.Popen[bytes]"]:
    """Run `command` in the folder of its `log` file, and yield once it is `ready`."""
    with log.open("wb") as output:
        # Its own process group keeps Ctrl-C from stopping it before the parent has finished with it.
        process = subprocess.Popen(
            command,
            cwd=log.parent,
            env=env,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
    try:
        deadline = time.monotonic() + _START_SECONDS
        while not ready():
            if process.poll() is not None or time.monotonic() > deadline:
                ending = log.read_text(errors="replace")[-2000:]
                raise MienError(f"{name} did not start. Its log, {log}, ends:\n{ending}")
            time.sleep(0.1)
        yield process
    finally:
        process.terminate()
        try:
            process.wait(_STOP_SECONDS)
        except subprocess.TimeoutExpired:
            process.kill()
            process.wait()


@contextmanager
def worker_process(
    folder: Path, port: int, flags: Sequence[str], env: Mapping[str, str] | None = None
) -> Iterator["subprocess.Popen[bytes]"]:
    """`mien serve`, ready for events, with its log and its state in `folder`."""
    command = [
        sys.executable,
        "-m",
        "stream",
        "serve",
        "--port",
        str(port),
        "--data-dir",
        str(folder),
        *flags,
    ]
    log = folder / f"worker-{port}.log"
    with running("The worker", command, log, lambda: answers(port, "/readyz"), env) as worker:
        yield worker
