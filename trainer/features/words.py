"""What counts as a word, for every lexical feature."""

import re

from trainer.examples import Example

_WORD = re.compile(r"\w+(?:'\w+)*")


def words_of(text: str) -> list[str]:
    return _WORD.findall(text.lower().replace("\N{RIGHT SINGLE QUOTATION MARK}", "'"))


def spoken_words(example: Example) -> list[str]:
    return words_of(" ".join(example.said))
