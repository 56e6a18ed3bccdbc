"""Chats whose speakers filled in a Big Five questionnaire."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from mien.estimates import TRAITS
from mien.tables import Row, read_table
from trainer.corpora.labels import mid_ranks
from trainer.examples import Example, joined
from trainer.sources import corpus_file, reading

_PERSUASION = "persuasion-for-good"
SELF_REPORTED = (_PERSUASION, "casino")
_PERSUASION_TRAITS = ("open.x", "conscientious.x", "extrovert.x", "agreeable.x", "neurotic.x")
_CASINO_BUTTONS = {"Submit-Deal", "Accept-Deal", "Reject-Deal", "Walk-Away"}


def persuasion_for_good(data: str | None) -> list[Example]:
    return _as_percentiles([side for side in persuasion_sides(data) if side.traits])


def persuasion_sides(data: str | None) -> list[Example]:
    chats = defaultdict(list)
    for row in read_table(corpus_file(data, _PERSUASION, "full_dialog.csv"), "b2", "b4", "unit"):
        if row["unit"]:
            chats[row["b2"]].append((row["b4"], row["unit"]))
    return [
        Example(_PERSUASION, row["b2"], row["b4"], row["b3"], chats[row["b2"]], _answers(row))
        for row in persuasion_participants(data)
    ]


def persuasion_participants(data: str | None, *columns: str) -> Iterator[Row]:
    """A row for each side of each chat: b2 is the chat, b3 the person and b4 the side."""
    path = corpus_file(data, _PERSUASION, "full_info.csv")
    return read_table(path, "b2", "b3", "b4", *_PERSUASION_TRAITS, *columns)


def _answers(row: Row) -> list[float]:
    answered = all(row[column] for column in _PERSUASION_TRAITS)
    return [row.number(column) for column in _PERSUASION_TRAITS] if answered else []


def casino(data: str | None) -> list[Example]:
    examples = []
    for split in ("train", "valid", "test"):
        with reading(corpus_file(data, "casino", f"casino_{split}.json")) as chats:
            for chat in chats:
                logs = [(log["id"], log["text"].strip()) for log in chat["chat_logs"]]
                turns = [(speaker, text) for speaker, text in logs if text and text not in _CASINO_BUTTONS]
                for speaker, about in chat["participant_info"].items():
                    five = about["personality"]["big-five"]
                    traits = [five["openness-to-experiences"], *(five[trait] for trait in TRAITS[1:4])]
                    traits.append(-five["emotional-stability"])
                    # There is no user id, but a person's questionnaire repeats across their chats.
                    person = json.dumps([about["personality"], about["demographics"]], sort_keys=True)
                    examples.append(
                        Example("casino", str(chat["dialogue_id"]), speaker, person, turns, traits)
                    )
    return _as_percentiles(examples)


def per_person(sides: Iterable[Example]) -> list[Example]:
    """Join each person's chats, so that those who took part often count once."""
    people = defaultdict(list)
    for side in sides:
        people[side.group].append(side)
    return [joined(own) for own in people.values()]


def _as_percentiles(examples: list[Example]) -> list[Example]:
    scores = np.array([example.traits for example in examples])
    ranks = mid_ranks(scores, among=scores[[example.split == "train" for example in examples]])
    return [replace(example, traits=row) for example, row in zip(examples, ranks.tolist(), strict=True)]
