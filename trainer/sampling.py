"""Draw training windows of the kinds that a served model meets: any length, beside any bot."""

from collections.abc import Mapping, Sequence
from random import Random
from typing import NamedTuple, TypeVar

from mien.model.config import Architecture
from mien.substance import measure
from trainer.examples import Example
from trainer.forward import TextWindow
from trainer.rewording import as_recognised, swap_gender

# Self-reports say little about how someone comes across, so they are drawn least. Other corpora weigh 1.
_WEIGHTS = {"impressions": 0.28, "sentences": 0.12, "ipip": 0.05, "persuasion-for-good": 0.06, "casino": 0.02}
_WEIGHTS["emobank"] = 0.3  # only a student is taught the traits of its sentences
_MOST_READ_TURNS = 5
_REMIXED_SHARE = 0.7
_SWAPPED_SHARE = 0.5
_CROPPED_FROM_WORDS = 30
_RECOGNISED_SHARE = 0.08
#: As in a profile, a little evidence is shrunk toward the average speaker.
_PRIOR_WEIGHT = 2.0

T = TypeVar("T")


class Sample(NamedTuple):
    """Windows of one speaker. Their logits, each times its share, should add up to the label."""

    windows: list[TextWindow]
    shares: list[float]


class _Line(NamedTuple):
    text: str
    own: bool
    #: 0 for a turn that is only context.
    weight: float = 0.0


def draw_examples(corpora: Mapping[str, Sequence[T]], count: int, random: Random) -> list[T]:
    names = random.choices(list(corpora), [_WEIGHTS.get(name, 1.0) for name in corpora], k=count)
    return [random.choice(corpora[name]) for name in names]


def draw_samples(examples: Sequence[Example], architecture: Architecture, random: Random) -> list[Sample]:
    """One for each example. Remixed ones borrow the others' replies, which then cost no encoding."""
    excerpts = [_excerpt(example, random) for example in examples]
    remixed = [random.random() < _REMIXED_SHARE for _ in examples]
    intact = [lines for lines, remix in zip(excerpts, remixed, strict=True) if not remix]
    replies = [line for lines in intact for line in lines if not line.own]
    return [
        _sample(_remix(lines, replies, architecture.window, random) if remix else lines, architecture)
        for lines, remix in zip(excerpts, remixed, strict=True)
    ]


def _excerpt(example: Example, random: Random) -> list[_Line]:
    """Consecutive turns that end with one of the speaker's, perhaps reworded."""
    swapped, recognised = random.random() < _SWAPPED_SHARE, random.random() < _RECOGNISED_SHARE
    lines = []
    for speaker, text in example.turns:
        own = speaker == example.speaker
        weight = measure(text).weight if own else 0.0
        text = _cropped(text, random)
        text = swap_gender(text) if swapped else text
        lines.append(_Line(as_recognised(text) if recognised else text, own, weight))
    read = [index for index, line in enumerate(lines) if line.weight]
    first = random.randint(0, max(0, len(read) - _MOST_READ_TURNS))
    start = read[first - 1] + 1 if first else 0
    return lines[start : read[first:][:_MOST_READ_TURNS][-1] + 1]


def _cropped(text: str, random: Random) -> str:
    """Half the time, only a stretch of a long turn, so that the model cannot learn it by one phrase."""
    words = text.split()
    if len(words) < _CROPPED_FROM_WORDS or random.random() < 0.5:
        return text
    length = random.randint(len(words) * 3 // 5, len(words))
    return " ".join(words[random.randint(0, len(words) - length) :][:length])


def _remix(lines: list[_Line], replies: list[_Line], size: int, random: Random) -> list[_Line]:
    """The speaker's turns among other chats' replies, so that length and the partner's tone tell nothing."""
    said = [line for line in lines if line.weight]
    random.shuffle(said)
    replies = replies if random.random() < 0.75 else []
    earlier = random.choices([line._replace(weight=0.0) for line in said], k=size // 2)
    earlier += random.choices(replies or earlier, k=size // 2)
    mixed = random.sample(earlier, random.choice([0, 0, random.randint(0, len(earlier))]))
    for line in said:
        mixed += [*random.choices(replies, k=random.choice([0, 1, 1, 1, 2]) if replies else 0), line]
    return mixed


def _sample(lines: list[_Line], architecture: Architecture) -> Sample:
    def window(end: int) -> TextWindow:
        seen = lines[:end][-architecture.window :]
        return TextWindow([line.text for line in seen], [line.own for line in seen])

    if architecture.readout == "window":
        return Sample([window(len(lines))], [1.0])
    weights = {end: line.weight for end, line in enumerate(lines, 1) if line.weight}
    total = sum(weights.values()) + _PRIOR_WEIGHT
    return Sample([window(end) for end in weights], [weight / total for weight in weights.values()])
