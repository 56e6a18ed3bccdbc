"""Read events from JSON Lines or CSV. A bad row becomes an error in its place, and reading goes on."""

import csv
import sys
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple, TextIO

import msgspec

from mien.errors import AudioError, EventError, MienError
from mien.events import MAX_EVENT_BYTES, Event, Turn, check_event, parse_event, parse_fields
from mien.headers import column_names, header_separator
from mien.recordings import MAX_FILE_BYTES, SUFFIXES, read_recording, with_recording
from mien.tables import cell_id
from mien.times import respell_time

_COLUMNS = ("type", "conversation", "speaker", "text", "audio", "audio_path", "id", "role", "time")
#: How far down the first event or the header may be.
_PREAMBLE_LINES = 100


class Row(NamedTuple):
    #: 0 for a recording, which has none.
    line: int
    event: Event | EventError


def open_events(path: str) -> TextIO:
    """Open a file, or standard input for `-`. Bytes that are not UTF-8 fail only their own row."""
    return open(  # noqa: PTH123
        sys.stdin.fileno() if path == "-" else path,
        encoding="utf-8-sig",
        errors="surrogateescape",
        newline="",
    )


def read_file(path: str, speaker: str | None = None, conversation: str | None = None) -> Iterator[Row]:
    """A file of events, or a recording. That is a turn of `speaker`, who is by default named after it."""
    if Path(path).suffix.lower() in SUFFIXES:
        speaker = speaker or Path(path).stem
        fields = {"speaker": speaker, "conversation": conversation or speaker, "audio_path": path}
        yield from _rows(0, fields, Path())
    elif speaker or conversation:
        raise MienError(f"--speaker and --conversation are for recordings, and {path} is not named as one.")
    else:
        with open_events(path) as source:
            yield from read_events(source, Path(path).parent)


def read_events(source: Iterable[str], folder: Path = Path()) -> Iterator[Row]:
    """The content decides the format, so a pipe needs no file name. An `audio_path` starts from `folder`."""
    lines = iter(source)
    preamble: list[str] = []
    for line in islice(lines, _PREAMBLE_LINES):
        if line.lstrip().startswith("{"):
            yield from _json_rows(chain(preamble, [line], lines), folder)
            return
        if separator := header_separator(line, ("conversation", "speaker")):
            yield from _csv_rows(chain([line], lines), separator, folder, skipped=len(preamble))
            return
        if line.lstrip().startswith("[{") or line.strip() == "[":
            raise MienError("This is a JSON array. Write one event on each line, as `jq -c '.[]'` does.")
        preamble.append(line)
    if any(line.strip() for line in chain(preamble, lines)):
        raise MienError(
            "Found neither JSON Lines nor a CSV header with the columns conversation, speaker and text. "
            "The file must be saved as UTF-8."
        )


def _json_rows(lines: Iterable[str], folder: Path) -> Iterator[Row]:
    for number, line in enumerate(lines, 1):
        if line.strip():
            try:
                raw = line.encode(errors="surrogateescape")
                if b'"audio' in raw:
                    yield from _rows(number, parse_fields(raw), folder)
                else:
                    yield Row(number, parse_event(raw))
            except EventError as error:
                yield Row(number, error)


def _rows(line: int, fields: dict[str, Any], folder: Path) -> Iterator[Row]:
    """An event, or the turns that its recording makes. The text counts even if that cannot be read."""
    path = fields.get("audio_path")
    try:
        if path and fields.get("audio"):
            raise EventError("give `audio` or `audio_path`, not both")
        event = check_event(fields | {"audio": "to come"} if path else fields)
        if not (isinstance(event, Turn) and event.audio):
            yield Row(line, event)
            return
        try:
            recording = read_recording(folder / str(path).replace("\\", "/")) if path else event.audio
        except AudioError:
            if event.text:
                yield Row(line, msgspec.structs.replace(event, audio=None))
            raise
        yield from (Row(line, turn) for turn in with_recording(event, recording))
    except EventError as error:
        yield Row(line, error)


def _csv_rows(lines: Iterable[str], separator: str, folder: Path, skipped: int) -> Iterator[Row]:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    header: list[str] = []
    while True:
        first = skipped + reader.line_num + 1
        try:
            cells = next(reader, None)
            if cells is None:
                return
            if not header:
                header = _checked_header(cells)
                longest = MAX_FILE_BYTES if "audio" in header else MAX_EVENT_BYTES
                csv.field_size_limit(max(csv.field_size_limit(), longest))
            elif any(cell.strip() for cell in cells) and column_names(cells) != header:
                yield from _rows(first, _csv_fields(header, cells), folder)
        except EventError as error:
            yield Row(first, error)
        except csv.Error as error:
            last = skipped + reader.line_num
            span = f"; a quote opened here took in every line up to {last}" if last > first else ""
            yield Row(first, EventError(f"not valid CSV ({error}){span}"))


def _checked_header(cells: list[str]) -> list[str]:
    header = column_names(cells)
    if repeated := [name for name in _COLUMNS if header.count(name) > 1]:
        raise MienError(f"The header has more than one `{repeated[0]}` column.")
    if "text" not in header and "audio" not in header and "audio_path" not in header:
        raise MienError("The header has no `text` column, nor `audio_path`.")
    return header


def _csv_fields(header: list[str], cells: list[str]) -> dict[str, str]:
    if any(cell.strip() for cell in cells[len(header) :]):
        raise EventError(
            f"{len(cells)} cells under {len(header)} columns; quote text that holds the separator"
        )
    filled = {name: cell.strip() for name, cell in zip(header, cells, strict=False) if cell.strip()}
    for name in filled.keys() & {"conversation", "speaker", "id"}:
        filled[name] = cell_id(filled[name])
    if "time" in filled:
        filled["time"] = respell_time(filled["time"])
    return {name: cell for name, cell in filled.items() if name in _COLUMNS}
