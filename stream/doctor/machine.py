"""What the worker needs of this machine."""

import json
import os
import shutil
import urllib.error
from collections.abc import Iterator
from pathlib import Path

from mien.errors import EventError
from mien.estimator import Estimator, State
from mien.events import Turn
from mien.settings import Settings
from stream.doctor.findings import Finding, fault, ok, warning
from stream.processes import fetch, listening
from stream.worker.web.access import is_loopback

_LEAST_FREE_BYTES = 2**30


def check_model(settings: Settings) -> Iterator[Finding]:
    estimator = Estimator.of(settings)
    errors: list[EventError] = []
    estimator.update(State(), [Turn("c", "u", "Where is my parcel?")], lambda _, error: errors.append(error))
    if errors:
        yield fault(f"On a test turn, {errors[0]}. Try MIEN_DEVICE=cpu, or another MIEN_MODEL.")
    else:
        yield ok(f"{estimator.config.name} scores a turn on {estimator.runner.backend.label}.")
    if estimator.voice:
        yield ok(f"{estimator.voice.config.name} is loaded.")


def check_folder(folder: Path) -> Iterator[Finding]:
    existing = next(path for path in (folder, *folder.parents) if os.access(path, os.F_OK))
    if not (existing.is_dir() and os.access(existing, os.W_OK | os.X_OK)):
        yield fault(f"{existing} is not a folder that this user can write to. Choose another --data-dir.")
    elif (free := shutil.disk_usage(existing).free) < _LEAST_FREE_BYTES:
        yield warning(f"{existing} has {free // 2**20} MB free. Make room, or choose another --data-dir.")
    else:
        yield ok(f"{folder} can be written, with {free // 2**30} GB free.")


def check_port(host: str, port: int, settings: Settings) -> Iterator[Finding]:
    if not (settings.token or is_loopback(host)):
        yield warning(f"On {host}, profiles and the console stay closed until you set MIEN_TOKEN.")
    if not listening(port):
        yield ok(f"Nothing listens on 127.0.0.1:{port}.")
        return
    try:
        try:
            healthy, answer = True, json.loads(fetch(port, "/healthz"))["status"]
        except urllib.error.HTTPError as refusal:
            healthy, answer = False, json.load(refusal)["error"]
    except (OSError, ValueError, LookupError, TypeError):
        yield fault(f"Port {port} is taken, and no worker answers there. Free it, or choose another --port.")
        return
    if healthy:
        yield ok(f"The worker on port {port} is {answer}.")
    else:
        yield fault(f"The worker on port {port} is stalled. {answer} Check Kafka, then restart the worker.")
