"""Users' own data: a CSV or JSON Lines file with a row for each turn. It also serves as a manifest of CXD."""

import json
import logging
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from mien import MienError
from mien.events import MAX_TEXT_CHARACTERS
from mien.headers import column_names
from mien.model.bundle import Array
from mien.model.config import Architecture
from mien.tables import Row, cell_id, read_table
from trainer.corpora.labels import known_mean, mid_ranks, trait_labels
from trainer.examples import Chat, Example

log = logging.getLogger(__name__)

#: No speaker has this name, as a blank one is refused.
_BOT = ""
_WINDOW = Architecture().window
_ROLES = {"": False, "user": False, "bot": True, "assistant": True}


def read_rated_turns(path: Path) -> list[Example]:
    """An example for each rated speaker in each conversation. A row that names none stands alone."""
    rows = read_rows(path)
    labels = speakers_labels(rows)
    chats: dict[tuple[str, int], list[int]] = defaultdict(list)
    for index, row in enumerate(rows):
        chats[_chat(row)].append(index)

    if not any(name for name, _ in chats):
        log.info("%s has no `conversation` column, so each row stands alone.", path)

    examples = []
    for (name, line), indices in chats.items():
        spoken = [index for index in indices if rows[index]["text"]]
        turns = [(speaker_of(rows[index]), rows[index]["text"]) for index in spoken]
        sides: dict[str, list[int]] = defaultdict(list)
        for index in indices:
            sides[speaker_of(rows[index])].append(index)
        for speaker, own in sides.items():
            traits, places = labels[own[0]], [bisect_left(spoken, i) for i in own if rows[i]["text"]]
            if np.isnan(traits).all():
                continue
            recordings = tuple(recording_of(rows[index]) for index in own if rows[index]["audio_path"])
            if places or recordings:
                chat, near = name or f"line {line}", _around(places, turns)
                examples.append(Example(str(path), chat, speaker, speaker, near, traits.tolist(), recordings))
    if not examples:
        raise MienError(f"No speaker in {path} has both a label and a `text` or an `audio_path`.")
    return examples


def read_rows(path: Path) -> list[Row]:
    with path.open(encoding="utf-8-sig", errors="surrogateescape") as lines:
        first = next((line.strip() for line in lines if line.strip()), "")
    if first == "[" or first.startswith("[{"):
        raise MienError(f"{path} is a JSON array. Write one turn on each line, as `jq -c '.[]'` does.")
    is_json = first.startswith("{")
    rows = list(_json_rows(path) if is_json else read_table(path, "speaker", one_of=("text", "audio_path")))
    if not rows:
        raise MienError(f"{path} has no turns under its header.")
    for row in rows:
        if len(row["text"]) > MAX_TEXT_CHARACTERS:
            raise row.error(f"`text` is longer than {MAX_TEXT_CHARACTERS:,} characters; split it into turns")
    return rows


def speakers_labels(rows: Sequence[Row]) -> Array:
    """For each row, its speaker's labels in its conversation, from 0 to 1.

    They are the mean of those given there. A speaker who only ever has one value has it everywhere.
    """
    given = trait_labels(rows)
    sides: dict[str, dict[tuple[str, int], list[int]]] = defaultdict(lambda: defaultdict(list))
    for index, row in enumerate(rows):
        if (speaker := speaker_of(row)) != _BOT:
            sides[speaker][_chat(row)].append(index)

    labels, distinct = np.full(given.shape, np.nan), list[Array]()
    for chats in sides.values():
        # Rounded, so that a mean of equal values equals them.
        means = np.array([known_mean(given[indices]) for indices in chats.values()]).round(9)
        least = np.fmin.reduce(means)
        means = np.where(least == np.fmax.reduce(means), least, means)
        for indices, mean in zip(chats.values(), means, strict=True):
            labels[indices] = mean
        distinct += {mean.tobytes(): mean for mean in means}.values()
    return mid_ranks(labels, np.reshape(distinct, (-1, given.shape[1])))


def speaker_of(row: Row) -> str:
    if (role := row["role"].lower()) not in _ROLES:
        raise row.error(f"`role` is {row['role'][:20]!r}, and must be user or bot")
    if not _ROLES[role] and not row["speaker"]:
        raise row.error("`speaker` is missing")
    return _BOT if _ROLES[role] else cell_id(row["speaker"])


def recording_of(row: Row) -> Path:
    if not (path := row.path.parent / row["audio_path"].replace("\\", "/")).is_file():
        raise row.error(f"there is no file {path}")
    return path


def _around(places: Sequence[int], turns: Chat) -> Chat:
    """No model looks further than a window, and a crowded channel would be copied for each speaker."""
    near = {n for place in places for n in range(max(0, place - _WINDOW), min(place + _WINDOW, len(turns)))}
    return [turns[n] for n in sorted(near)]


def _chat(row: Row) -> tuple[str, int]:
    name = row["conversation"] or row["conversation_id"]
    return cell_id(name), 0 if name else row.line


def _json_rows(path: Path) -> Iterator[Row]:
    with path.open(encoding="utf-8-sig", errors="surrogateescape") as lines:
        for number, line in enumerate(lines, 1):
            if not line.strip():
                continue
            try:
                fields = json.loads(line)  # which, unlike msgspec, takes the NaN that Python writes
                json.dumps(fields, ensure_ascii=False).encode()
            except UnicodeError:
                raise MienError(f"{path}, line {number}: not UTF-8.") from None
            except (ValueError, RecursionError) as error:
                raise MienError(f"{path}, line {number}: not JSON ({error}).") from None
            if not isinstance(fields, dict):
                raise MienError(f"{path}, line {number}: not a JSON object.")
            if isinstance(traits := fields.pop("traits", None), dict):
                fields |= traits
            cells = ["" if value is None else str(value) for value in fields.values()]
            row = Row(path, number, dict(zip(column_names(fields), cells, strict=True)))
            for name, value in zip(column_names(fields), fields.values(), strict=True):
                if name in ("conversation", "speaker", "text") and isinstance(value, list | dict):
                    raise row.error(f"`{name}` must be a string")
            yield row
