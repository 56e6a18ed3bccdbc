"""How a turn is typed: what an uncased encoder that averages its tokens would miss."""

import re
import unicodedata
from math import log1p

CUE_COUNT = 9
_SPELLED_EMOJI = 3

_EMOJI = re.compile("[\u2600-\u27bf\u2b50\U0001f300-\U0001faff]")
#: Skin tones and gender signs, which must not bear on a score.
_MODIFIERS = set("\u2640\u2642\U0001f3fb\U0001f3fc\U0001f3fd\U0001f3fe\U0001f3ff")
_STRETCHED = re.compile(r"([a-zA-Z])\1\1")


def surface_cues(text: str) -> list[float]:
    """`CUE_COUNT` numbers, each of the order of 1."""
    tokens = text.split()
    shouted = sum(token[1:2].isalpha() for token in filter(str.isupper, tokens))
    return [
        log1p(min(len(tokens), 100)) - 2.5,
        min(4 * shouted / (len(tokens) + 1), 2),
        text[:1].islower(),
        text.endswith("."),
        min(text.count("!"), 4) / 2,
        min(text.count("?"), 4) / 2,
        "..." in text or "…" in text,
        bool(_STRETCHED.search(text)),
        min(len(_emoji(text)), 4) / 2,
    ]


def spell_emoji(text: str) -> str:
    """Swap the emoji, which BERT's vocabulary lacks, for the names of the first few."""
    if text.isascii():
        return text
    names = [unicodedata.name(sign, "") for sign in list(dict.fromkeys(_emoji(text)))[:_SPELLED_EMOJI]]
    return " ".join([_EMOJI.sub(" ", text), *(f"({name.lower()})" for name in names)])


def _emoji(text: str) -> list[str]:
    return [] if text.isascii() else [sign for sign in _EMOJI.findall(text) if sign not in _MODIFIERS]
