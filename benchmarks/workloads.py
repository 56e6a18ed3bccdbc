"""Real conversations as a stream."""

from collections.abc import Iterator, Sequence
from itertools import count, islice, zip_longest
from typing import Literal

from mien import Turn
from trainer.corpora import load_corpus
from trainer.corpora.tasks import TASK_CORPORA, task_users
from trainer.examples import USER

WORKLOADS = ("friendspersona", "casino", "persuasion-for-good", *TASK_CORPORA, "written")
#: Each line's speaker and text.
Chat = Sequence[tuple[str, str]]


def load_chats(name: str, data: str | None) -> list[Chat]:
    sides = task_users(name, data) if name in TASK_CORPORA else load_corpus(name, data)
    chats = {side.chat: [line for line in side.turns if line[1].strip()] for side in sides}
    return [chat for chat in chats.values() if chat]


def load_turns(name: str, data: str | None) -> list[Turn]:
    """The whole corpus, twenty chats at a time."""
    chats = load_chats(name, data)
    return stream(chats, sum(map(len, chats)), concurrent=20, name=name)


def stream(
    chats: Sequence[Chat], turns: int, *, concurrent: int = 0, name: str = "chat", bots: bool = False
) -> list[Turn]:
    """Chats interleaved as a server would see them, and repeated under new names if they run out.

    By default all are open at once, so that a batch seldom holds two turns of one speaker. And unless
    there are `bots`, every turn is a user's, so that every turn costs an estimate and none is cached.
    """
    concurrent = concurrent or max(1, turns * len(chats) // sum(map(len, chats)))

    def chat(number: int) -> Iterator[Turn]:
        for place, (speaker, text) in enumerate(chats[number % len(chats)]):
            role: Literal["user", "bot"] = "bot" if bots and speaker != USER else "user"
            yield Turn(f"{name}-{number}", f"{name}-{number}-{speaker}", text, id=str(place), role=role)

    waves = (zip_longest(*map(chat, range(first, first + concurrent))) for first in count(0, concurrent))
    return list(islice((turn for wave in waves for moment in wave for turn in moment if turn), turns))
