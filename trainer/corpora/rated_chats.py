"""The JSON Lines format of the written chats and of users' own."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import msgspec

from mien.errors import MienError
from mien.estimates import TRAITS
from trainer.examples import Example, from_rating


class _RatedChat(msgspec.Struct):
    id: str | int
    turns: list[tuple[str, str]]
    traits: dict[str, dict[str, Annotated[float, msgspec.Meta(ge=1, le=9)]]]


def read_rated_chats(path: Path, corpus: str) -> Iterator[Example]:
    with path.open(encoding="utf-8-sig", errors="surrogateescape") as lines:
        for number, line in enumerate(lines, 1):
            if not line.strip():
                continue
            try:
                chat = msgspec.json.decode(line, type=_RatedChat)
            except (msgspec.DecodeError, UnicodeError) as error:
                raise MienError(f"{path}, line {number}: {error}") from None
            turns = [(speaker, text.strip()) for speaker, text in chat.turns if text.strip()]
            for speaker, ratings in chat.traits.items():
                if missing := [trait for trait in TRAITS if trait not in ratings]:
                    raise MienError(
                        f"{path}, line {number}: {speaker} has no rating for {', '.join(missing)}"
                    )
                if all(name != speaker for name, _ in turns):
                    raise MienError(f"{path}, line {number}: {speaker} is rated but has no turn")
                traits = [from_rating(ratings[trait]) for trait in TRAITS]
                yield Example(corpus, str(chat.id), speaker, str(chat.id), turns, traits)
