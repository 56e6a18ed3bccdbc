"""Chats whose speakers have Big Five labels."""

import csv
import json
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated

import msgspec
import numpy as np

from mien.errors import MienError
from mien.estimates import TRAITS
from trainer.sources import corpus_file

_OWN_DATA = Path(__file__).parent / "data"
_HELD_OUT_PERCENT = 15
_CASINO_BUTTONS = {"Submit-Deal", "Accept-Deal", "Reject-Deal", "Walk-Away"}


@dataclass(frozen=True)
class Example:
    """One labelled speaker in one chat."""

    corpus: str
    chat: str
    speaker: str
    #: Names the person, so that nobody is on both sides of the split.
    person: str
    #: (speaker, text)
    turns: Sequence[tuple[str, str]]
    #: From 0 to 1, in the order of `TRAITS`.
    traits: Sequence[float]

    @property
    def held_out(self) -> bool:
        return zlib.crc32(self.person.encode()) % 100 < _HELD_OUT_PERCENT


def load_corpus(name: str, data: str | None) -> list[Example]:
    """Load a corpus by name, or a JSON Lines file of rated chats by path."""
    if name in CORPORA:
        return CORPORA[name](data)
    if not Path(name).is_file():
        raise MienError(f"{name} is neither a file nor a known corpus ({', '.join(CORPORA)}).")
    return list(_rated_chats(Path(name), Path(name).stem))


def _persuasion_for_good(data: str | None) -> list[Example]:
    examples = _persuasion_sides(data)
    return _as_percentiles([example for example in examples if example.traits])


def _persuasion_sides(data: str | None) -> list[Example]:
    corpus = "persuasion-for-good"
    chats = defaultdict(list)
    for row in read_csv(corpus_file(data, corpus, "full_dialog.csv")):
        chats[row["B2"]].append((row["B4"], row["Unit"]))
    examples = []
    for row in read_csv(corpus_file(data, corpus, "full_info.csv")):
        cells = [row[f"{name}.x"] for name in ("open", "conscientious", "extrovert", "agreeable", "neurotic")]
        traits = [float(cell) for cell in cells] if all(cells) else []
        examples.append(Example(corpus, row["B2"], row["B4"], row["B3"], chats[row["B2"]], traits))
    return examples


def _casino(data: str | None) -> list[Example]:
    examples = []
    for split in ("train", "valid", "test"):
        for chat in json.loads(corpus_file(data, "casino", f"casino_{split}.json").read_bytes()):
            turns = [
                (log["id"], log["text"]) for log in chat["chat_logs"] if log["text"] not in _CASINO_BUTTONS
            ]
            for speaker, about in chat["participant_info"].items():
                five = about["personality"]["big-five"]
                traits = [five["openness-to-experiences"], *(five[trait] for trait in TRAITS[1:4])]
                traits.append(-five["emotional-stability"])
                # There is no user id, but a person's questionnaire repeats across their chats.
                person = json.dumps([about["personality"], about["demographics"]], sort_keys=True)
                examples.append(Example("casino", str(chat["dialogue_id"]), speaker, person, turns, traits))
    return _as_percentiles(examples)


def _impressions(data: str | None) -> list[Example]:
    """Model-labelled ratings of how speakers in the two corpora above come across."""
    sides = {(side.corpus, side.chat, side.speaker): side for side in _persuasion_sides(data) + _casino(data)}
    return [
        replace(
            sides[row["corpus"], row["chat"], row["speaker"]],
            corpus="impressions",
            traits=[_unit(float(row[trait])) for trait in TRAITS],
        )
        for row in read_csv(_OWN_DATA / "impressions.csv")
    ]


def _written(data: str | None) -> list[Example]:
    """Model-written, model-labelled chats with a bot."""
    paths = sorted((_OWN_DATA / "written").glob("*.jsonl"))
    return [example for path in paths for example in _rated_chats(path, "written")]


CORPORA: dict[str, Callable[[str | None], list[Example]]] = {
    "written": _written,
    "impressions": _impressions,
    "persuasion-for-good": _persuasion_for_good,
    "casino": _casino,
}


class _RatedChat(msgspec.Struct):
    id: str | int
    turns: list[tuple[str, str]]
    traits: dict[str, dict[str, Annotated[float, msgspec.Meta(ge=1, le=9)]]]


def _rated_chats(path: Path, corpus: str) -> Iterator[Example]:
    with path.open(encoding="utf-8-sig", errors="surrogateescape") as lines:
        for number, line in enumerate(lines, 1):
            if not line.strip():
                continue
            try:
                chat = msgspec.json.decode(line, type=_RatedChat)
            except (msgspec.DecodeError, UnicodeError) as error:
                raise MienError(f"{path}, line {number}: {error}") from None
            for speaker, ratings in chat.traits.items():
                if missing := [trait for trait in TRAITS if trait not in ratings]:
                    raise MienError(
                        f"{path}, line {number}: {speaker} has no rating for {', '.join(missing)}"
                    )
                if all(name != speaker for name, _ in chat.turns):
                    raise MienError(f"{path}, line {number}: {speaker} is rated but has no turn")
                traits = [_unit(ratings[trait]) for trait in TRAITS]
                yield Example(corpus, str(chat.id), speaker, str(chat.id), chat.turns, traits)


def read_csv(path: Path) -> list[dict[str, str]]:
    with path.open(encoding="utf-8-sig", newline="") as lines:
        return list(csv.DictReader(lines))


def _unit(rating: float) -> float:
    return (rating - 1) / 8


def _as_percentiles(examples: list[Example]) -> list[Example]:
    """Questionnaires differ in scale, so each score becomes its mid-rank among the training speakers."""
    scores = np.array([example.traits for example in examples])
    known = np.sort(scores[[not example.held_out for example in examples]], axis=0)
    ranks = [
        np.searchsorted(reference, column, "left") + np.searchsorted(reference, column, "right")
        for reference, column in zip(known.T, scores.T, strict=True)
    ]
    percentiles = (np.transpose(ranks) / (2 * len(known))).tolist()
    return [replace(example, traits=row) for example, row in zip(examples, percentiles, strict=True)]
