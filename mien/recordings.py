"""Put a recording into turns that each fit in a Kafka record."""

import base64
from collections.abc import Iterator
from pathlib import Path

import msgspec

from mien.errors import AudioError, MienError, needs_extra
from mien.events import MAX_EVENT_BYTES, MAX_ID_CHARACTERS, Turn

SUFFIXES = (".wav", ".flac", ".ogg", ".oga", ".opus", ".mp3", ".webm", ".m4a", ".mp4")
MAX_FILE_BYTES = 2**30
# What the ids and the time leave of a record.
_ROOM = MAX_EVENT_BYTES - 10_000
# Even noise, which FLAC cannot shrink, then fits.
_PART_SECONDS = 40


def read_recording(path: Path) -> bytes:
    # A manifest must not be able to publish any file that it cares to name.
    if path.suffix.lower() not in SUFFIXES:
        raise AudioError(f"{path} is not named as audio: it must end in one of {' '.join(SUFFIXES)}")
    try:
        if not path.is_file():
            raise AudioError(f"there is no file {path}")
        if not 0 < path.stat().st_size <= MAX_FILE_BYTES:
            raise AudioError(f"{path} has {path.stat().st_size:,} bytes; it needs 1 to {MAX_FILE_BYTES:,}")
        return path.read_bytes()
    except (OSError, ValueError) as error:
        raise AudioError(f"cannot read the audio: {error}") from None


def with_recording(turn: Turn, recording: bytes | str) -> Iterator[Turn]:
    """The turn with a file's bytes or their base64. If too long: its text, and then parts of the audio."""
    characters = len(recording) if isinstance(recording, str) else len(recording) * 4 // 3
    # JSON may spell a character of the text in six.
    if characters + 6 * len(turn.text or "") <= _ROOM:
        yield msgspec.structs.replace(
            turn, audio=recording if isinstance(recording, str) else _base64(recording)
        )
        return
    if turn.text:
        yield msgspec.structs.replace(turn, audio=None)
    for number, part in enumerate(_parts(recording), 1):
        name = turn.id and f"{turn.id[: MAX_ID_CHARACTERS - 4]}#{number}"
        yield msgspec.structs.replace(turn, text=None, audio=_base64(part), id=name)


def _parts(recording: bytes | str) -> Iterator[bytes]:
    try:
        with needs_extra("audio"):
            from mien.voice import decoding
    except MienError as error:
        raise AudioError(f"the audio is too large for one record, and cannot be split: {error}") from None
    samples = decoding.decode(recording) if isinstance(recording, str) else decoding.decode_file(recording)
    return decoding.in_parts(samples, _PART_SECONDS)


def _base64(data: bytes) -> str:
    return base64.b64encode(data).decode()
