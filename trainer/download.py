"""Fetch one file from its publisher, and keep it only if it is the one that Mien was measured on."""

import hashlib
import io
import logging
from http.client import HTTPException
from pathlib import Path, PurePosixPath
from urllib.request import urlopen
from zipfile import BadZipFile, ZipFile

from mien import MienError
from trainer.atomic import written_whole
from trainer.publishers import Publisher

log = logging.getLogger(__name__)

#: The largest is NRC-VAD's archive.
MOST_BYTES = 200 * 2**20
_TIMEOUT_SECONDS = 30


class DownloadError(MienError):
    pass


def download(publisher: Publisher, path: Path) -> None:
    zipped = publisher.address.endswith(".zip")
    address = publisher.address if zipped else f"{publisher.address}/{path.name}"
    log.info("Downloading %s, by %s. Its terms: %s.", path.name, publisher.credit, publisher.terms)
    try:
        with urlopen(address, timeout=_TIMEOUT_SECONDS) as response:
            body = response.read(MOST_BYTES + 1)
        if len(body) > MOST_BYTES:
            raise DownloadError(f"{address} is larger than {MOST_BYTES:,} bytes.")
        copies = _members(body, path.name) if zipped else [body]
    except (OSError, ValueError, HTTPException, BadZipFile) as error:
        raise DownloadError(f"Could not download {address}: {error}.") from error

    pinned = publisher.files[path.name]
    if not (right := [copy for copy in copies if hashlib.sha256(copy).hexdigest() == pinned]):
        raise DownloadError(f"{address} has no {path.name} with the pinned checksum {pinned}.")
    path.parent.mkdir(parents=True, exist_ok=True)
    with written_whole(path) as draft:
        draft.write_bytes(right[0])


def _members(archive: bytes, name: str) -> list[bytes]:
    with ZipFile(io.BytesIO(archive)) as files:
        named = [entry for entry in files.infolist() if PurePosixPath(entry.filename).name == name]
        return [files.read(entry) for entry in named if entry.file_size <= MOST_BYTES]
