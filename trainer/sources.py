"""Where the corpora are on disk."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from platformdirs import user_data_path

from mien.errors import MienError
from mien.settings import Settings
from trainer.download import DownloadError, download
from trainer.publishers import PUBLISHERS

OWN_DATA = Path(__file__).parent / "data"


class MissingSourceError(MienError):
    """A corpus or a pretrained model is not to be had here."""


def corpus_file(data: str | None, corpus: str, name: str) -> Path:
    """The file's path. If it is not there, and its publisher offers it, it is downloaded first."""
    path, publisher = Path(data or user_data_path("mien") / "corpora") / corpus / name, PUBLISHERS[corpus]
    for found in path, path.with_stem(f"{path.stem}_rebuilt"):  # the essays go round in a second layout
        if found.is_file():
            return found
    remedy = f"Put {name} from {publisher.credit} at {path}"
    remedy += "." if data else ", or name another folder for corpora in MIEN_DATA."
    settings = Settings.load()
    if not publisher.address or settings.offline:
        raise MissingSourceError(remedy)
    if settings.data_mirror:
        publisher = replace(publisher, address=f"{settings.data_mirror.rstrip('/')}/{corpus}")
    try:
        download(publisher, path)
    except DownloadError as error:
        raise MissingSourceError(f"{error} {remedy}") from error
    return path


@contextmanager
def reading(path: Path) -> Iterator[Any]:
    """A JSON file's content, naming the file if the block finds it laid out otherwise than published."""
    try:
        yield json.loads(path.read_bytes())
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise MienError(f"{path} is not in its publisher's layout: {error!r}") from None
