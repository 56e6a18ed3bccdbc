"""How much a turn can say about its speaker. Codes, links, buttons and other languages say nothing."""

import re
import zlib
from math import sqrt

import msgspec
import pycld2

_MOST_WORDS = 100
#: The detector takes one English turn in seven that is shorter than this for another language.
_WORDS_TO_TELL_LANGUAGE = 3
#: It calls random keystrokes English for want of anything better, but seldom scores them this high.
_LEAST_ENGLISH_SCORE = 350

_LETTER = re.compile(r"[^\W\d_]")
_WORD = re.compile(r"[^\W\d_]+(?:'[^\W\d_]+)?")
_CODE = re.compile(r"[\d_/\\@=#{}<>]|\w[.:]\w")
_PAYLOAD_OPENINGS = ("/", "{", '["', "[{")
#: Words that only acknowledge, greet, or hand over a number or a link.
_ROUTINE_WORDS = """yes yeah yep yup ya y no nope nah n ok okay k alright sure right correct confirm confirmed
hi hello hey bye goodbye thanks thank thx you please pls
my the a it its it's is that that's this here here's order number id ref reference code tracking link"""
_ROUTINE = frozenset(_ROUTINE_WORDS.split())


class Substance(msgspec.Struct, frozen=True, array_like=True):
    words: int
    weight: float = 0.0
    #: The same for a sentence said again. At 16 bits, it is too short to recover the sentence from.
    fingerprint: int = 0
    foreign: bool = False


def measure(text: str) -> Substance:
    """Weight grows with the root of the distinct words, as one long turn says less than several short ones.

    >>> [measure(text).weight for text in ("Where is my parcel?", "Yes!", "Order A-4417", "¿Dónde está?")]
    [1.5, 0.0, 0.0, 0.0]
    """
    count, words = 0, []
    for token in text.lower().replace("\u2019", "'").split():
        if token.isalpha():  # most are, and this is quicker than any pattern
            count += 1
            words.append(token)
        elif _LETTER.search(token):
            count += 1
            words += [] if _CODE.search(token) else _WORD.findall(token)
    distinct = set(words)
    if text.startswith(_PAYLOAD_OPENINGS) or distinct <= _ROUTINE:
        return Substance(count)
    prose = " ".join(words)
    _, language, _, score = pycld2.detect(prose, isPlainText=True, bestEffort=True)[2][0]
    telling = len(words) >= _WORDS_TO_TELL_LANGUAGE
    if language != "en" and (telling or not prose.isascii()):
        return Substance(count, foreign=True)
    fingerprint = zlib.crc32(" ".join(sorted(distinct)).encode()) & 0xFFFF
    foreign = language != "en" or (telling and score < _LEAST_ENGLISH_SCORE)
    return Substance(count, sqrt(min(len(distinct), _MOST_WORDS)) - 0.5, fingerprint, foreign)
