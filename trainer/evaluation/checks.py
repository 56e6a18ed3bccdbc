"""The model-written chats in `data/checks`, whose domains training never sees."""

from collections.abc import Sequence
from itertools import zip_longest
from typing import TypeVar

import msgspec

from trainer.examples import USER, Example
from trainer.sources import OWN_DATA

T = TypeVar("T")


class Contrast(msgspec.Struct):
    """One errand, by a user high on the trait and by one low on it."""

    trait: str
    high: list[str]
    low: list[str]
    bot: list[str]


class Persona(msgspec.Struct):
    persona: str
    user: list[str]
    bot: list[str]


class Swap(msgspec.Struct):
    """A user's turns with {name}, {place} and {product} left open, and two bots' turns to go before them."""

    user: list[str]
    warm: list[str]
    cold: list[str]


def load_checks(kind: type[T]) -> list[T]:
    path = OWN_DATA / "checks" / f"{kind.__name__.lower()}s.jsonl"
    return msgspec.json.Decoder(kind).decode_lines(path.read_bytes())


def with_bot(user: Sequence[str], bot: Sequence[str]) -> Example:
    """They take turns, and the user has the last."""
    exchanges = list(zip_longest(reversed(bot), reversed(user)))[::-1]
    turns = [turn for exchange in exchanges for turn in zip(("bot", USER), exchange, strict=True) if turn[1]]
    return Example("checks", "", USER, "", turns)
