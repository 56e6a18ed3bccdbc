"""`trainer evaluate`."""

from argparse import Namespace
from collections.abc import Iterable, Sequence

import msgspec

from mien import Estimator
from mien.settings import Settings
from trainer.evaluation import VOICE_MEASURES, evaluate
from trainer.evaluation.tables import Table


def run(args: Namespace) -> None:
    report(args.corpus or [], Settings.load(**vars(args)), as_json=args.json)


def report(names: Sequence[str], settings: Settings, *, as_json: bool) -> None:
    voice = settings.voice or any(name in VOICE_MEASURES for name in names)
    estimator = Estimator(settings.model, settings.device, voice, settings.voice_model)
    print_tables(evaluate(estimator, names, settings.data), as_json=as_json)


def print_tables(tables: Iterable[tuple[str, Table]], *, as_json: bool) -> None:
    if as_json:
        print(msgspec.json.encode(dict(tables)).decode())
        return
    print("In brackets: 95% bootstrap intervals.")
    for _, table in tables:
        print(f"\n{table.markdown()}", flush=True)
