"""Real conversations as a stream. Every turn is a user's, so every turn costs an estimate."""

from itertools import zip_longest

from mien import Turn
from trainer.corpora import load_corpus

WORKLOADS = ("friendspersona", "casino", "written")
_CONCURRENT_CHATS = 20


def load_turns(name: str, data: str | None) -> list[Turn]:
    """The corpus's chats, interleaved as a server would see them."""
    chats = [
        [
            Turn(f"{name}-{n}", f"{name}-{n}-{speaker}", text, id=str(i))
            for i, (speaker, text) in enumerate(chat)
        ]
        for n, chat in enumerate({side.chat: side.turns for side in load_corpus(name, data)}.values())
    ]
    return [
        turn
        for start in range(0, len(chats), _CONCURRENT_CHATS)
        for moment in zip_longest(*chats[start : start + _CONCURRENT_CHATS])
        for turn in moment
        if turn
    ]
