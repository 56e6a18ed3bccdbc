"""Questionnaire items, as things that a user says and as a bot's questions.

An answer such as "All the time" means nothing without its question, so these teach the flow to read context.
"""

import re
from random import Random

from mien.estimates import TRAITS
from trainer.examples import USER, Chat, Example
from trainer.sources import corpus_file
from trainer.tables import read_table

_STRENGTH = 0.3
_ANSWERS_EACH_WAY = 3
#: The items take the facets in turn. One facet asks for beliefs, which a score should not reveal.
_FACETS, _POLITICS_AND_RELIGION = 30, 28
_AGREEING = """All the time.|Yes, very much so|That's me exactly.|Oh, definitely|yeah, a lot
Absolutely, always have.|Pretty much every day, yes.|More than most people|I'd say so, for sure.
Very true of me|yes, constantly|Totally."""
_DISAGREEING = """Not at all.|No, never|That's not me.|Oh, definitely not|nah, not really
Hardly ever, to be honest.|Quite the opposite, actually.|Less than most people|I wouldn't say so, no.
Not true of me|no, almost never|Very rarely."""
#: An item that is itself a denial, or lacks a plain verb, makes no clear question.
_UNASKABLE = re.compile(r"\b(not|never|seldom|rarely|can|would|willing|interested)\b|n't")
_SECOND_PERSON = {
    "I am": "you are",
    "I'm": "you're",
    "I": "you",
    "my": "your",
    "me": "you",
    "myself": "yourself",
}
_FIRST_PERSON = re.compile(rf"\b({'|'.join(_SECOND_PERSON)})\b")


def ipip(data: str | None) -> list[Example]:
    examples, random = [], Random(0)
    for row in read_table(corpus_file(data, "ipip", "ipip-neo-300.csv"), "item", "text", "trait", "key"):
        if row.number("item") % _FACETS == _POLITICS_AND_RELIGION:
            continue
        chats: list[tuple[Chat, int]] = [([(USER, row["text"])], 1)]
        if not _UNASKABLE.search(row["text"]):
            for answers, sign in ((_AGREEING, 1), (_DISAGREEING, -1)):
                for answer in random.sample(re.split(r"[|\n]", answers), _ANSWERS_EACH_WAY):
                    chats.append(([("bot", _as_question(row["text"])), (USER, answer)], sign))
        for turns, sign in chats:
            lean = _STRENGTH * sign * row.number("key")
            traits = [0.5 + lean * (trait == row["trait"].lower()) for trait in TRAITS]
            examples.append(Example("ipip", row["item"], USER, row["item"], turns, traits))
    return examples


def _as_question(item: str) -> str:
    statement = _FIRST_PERSON.sub(lambda match: _SECOND_PERSON[match[0]], item)
    rest = statement.removeprefix("you are ")
    return f"Do {statement}?" if rest == statement else f"Are you {rest}?"
