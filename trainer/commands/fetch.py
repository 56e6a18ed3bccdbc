"""`trainer fetch`."""

import logging
from argparse import Namespace
from pathlib import Path

import msgspec

from mien import MienError
from mien.settings import Settings
from trainer.publishers import PUBLISHERS
from trainer.sources import MissingSourceError, corpus_file

log = logging.getLogger(__name__)


def run(args: Namespace) -> None:
    names = args.corpus or [name for name, publisher in PUBLISHERS.items() if publisher.address]
    if unknown := [name for name in names if name not in PUBLISHERS]:
        raise MienError(f"{unknown[0]} is none of {', '.join(PUBLISHERS)}.")
    data, found = Settings.load(data=args.data).data, dict[str, list[Path]]()
    for name in names:
        try:
            found[name] = [corpus_file(data, name, file) for file in PUBLISHERS[name].files]
        except MissingSourceError as error:
            log.error("%s", error)

    if args.json:
        listed = {
            n: {"terms": PUBLISHERS[n].terms, "files": [*map(str, paths)]} for n, paths in found.items()
        }
        print(msgspec.json.encode(listed).decode())
    else:
        for name, paths in found.items():
            print(f"{name} is in {paths[0].parent}. Its terms: {PUBLISHERS[name].terms}.")
    if missing := [name for name in names if name not in found]:
        raise MienError(f"Still missing: {', '.join(missing)}.")
