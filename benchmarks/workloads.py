"""Real conversations as a stream. Every turn is a user's, so every turn costs an estimate."""

import re
from collections.abc import Callable, Sequence
from itertools import zip_longest

from mien import Turn
from trainer.corpora import load_corpus, read_csv
from trainer.sources import corpus_file

Chat = Sequence[tuple[str, str]]

_CONCURRENT_CHATS = 20


def _labelled(name: str) -> Callable[[str | None], list[Chat]]:
    return lambda data: list({side.chat: side.turns for side in load_corpus(name, data)}.values())


def _friends(data: str | None) -> list[Chat]:
    rows = read_csv(corpus_file(data, "friendspersona", "friends-personality.csv"))
    scenes = {row["scene_id"]: row["text"] for row in rows}
    return [re.findall(r"<b>([^<]+)</b>: *([^<\s][^<]*)", scene) for scene in scenes.values()]


WORKLOADS = {"friendspersona": _friends, "casino": _labelled("casino"), "written": _labelled("written")}


def load_turns(name: str, data: str | None) -> list[Turn]:
    """The corpus's chats, interleaved as a server would see them."""
    chats = [
        [
            Turn(f"{name}-{n}", f"{name}-{n}-{speaker}", text, id=str(i))
            for i, (speaker, text) in enumerate(chat)
        ]
        for n, chat in enumerate(WORKLOADS[name](data))
    ]
    return [
        turn
        for start in range(0, len(chats), _CONCURRENT_CHATS)
        for moment in zip_longest(*chats[start : start + _CONCURRENT_CHATS])
        for turn in moment
        if turn
    ]
