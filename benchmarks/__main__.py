import argparse
import importlib
import os
import platform
import tempfile
from contextlib import nullcontext
from pathlib import Path

from benchmarks.bench import Bench
from benchmarks.workloads import WORKLOADS
from mien import MienError
from mien.settings import Settings
from stream.broker import local_broker
from stream.processes import free_port

#: Each part's module and function.
_PARTS = {
    "model": ("in_process", "default_model"),
    "bert": ("in_process", "bert_base"),
    "score": ("in_process", "score_command"),
    "worker": ("worker", "worker"),
    "interfaces": ("interfaces", "interfaces"),
    "cuda": ("cuda", "cuda"),
    "soak": ("soak", "soak"),
}
_REAL = ["friendspersona", "casino", "persuasion-for-good"]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description="Time Mien beside its peers.")
    parser.add_argument("--part", action="append", choices=_PARTS, help="repeatable (default: all but soak)")
    parser.add_argument("--corpus", action="append", choices=WORKLOADS, help=f"default: {', '.join(_REAL)}")
    parser.add_argument("--scale", type=float, default=1, help="multiplies every size")
    parser.add_argument("--hade", type=Path, help="a trained BERT-base bundle, in place of an untrained one")
    Settings.add_flags(parser, "data", "broker")
    args = parser.parse_args()
    settings = Settings.load(**vars(args))
    if not settings.data:
        print("MIEN_DATA is not set, so this runs on the packaged, model-written chats.")
    print(f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}")

    with (
        tempfile.TemporaryDirectory() as scratch,
        nullcontext(settings.broker)
        if settings.broker
        else local_broker(free_port(), Path(scratch)) as broker,
    ):
        corpora = args.corpus or (_REAL if settings.data else ["written"])
        bench = Bench(
            corpora, settings.data, broker, Path(scratch), args.scale, args.hade and args.hade.resolve()
        )
        for part in args.part or [name for name in _PARTS if name != "soak"]:
            module, function = _PARTS[part]
            getattr(importlib.import_module(f"benchmarks.{module}"), function)(bench)


try:
    main()
except MienError as error:
    raise SystemExit(f"benchmarks: {error}") from None
