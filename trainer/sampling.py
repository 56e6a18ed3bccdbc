"""Draw training windows of the kinds that a served model meets: any length, beside any bot."""

from collections.abc import Mapping, Sequence
from random import Random

from trainer.corpora import Example
from trainer.forward import TextWindow

# Self-reports say little about how someone comes across, so they are drawn least. Other corpora weigh 1.
_WEIGHTS = {"impressions": 0.25, "persuasion-for-good": 0.07, "casino": 0.04}
_REMIXED_SHARE = 0.5


def draw_examples(corpora: Mapping[str, Sequence[Example]], count: int, random: Random) -> list[Example]:
    names = random.choices(list(corpora), [_WEIGHTS.get(name, 1.0) for name in corpora], k=count)
    return [random.choice(corpora[name]) for name in names]


def draw_windows(examples: Sequence[Example], size: int, random: Random) -> list[TextWindow]:
    """One window for each example. Remixed ones reuse the batch's turns, so they cost no encoding."""
    windows = [_excerpt(example, size, random) for example in examples]
    context = [text for window in windows for text, own in zip(*window, strict=True) if not own]
    return [
        _remix(window, context, size, random) if random.random() < _REMIXED_SHARE else window
        for window in windows
    ]


def _excerpt(example: Example, size: int, random: Random) -> TextWindow:
    """Consecutive turns that end, as every served window does, with one of the speaker's."""
    ends = [index + 1 for index, (speaker, _) in enumerate(example.turns) if speaker == example.speaker]
    end = random.choices(ends, weights=ends)[0]
    turns = example.turns[max(0, end - random.randint(size // 3 + 1, size)) : end]
    return TextWindow([text for _, text in turns], [speaker == example.speaker for speaker, _ in turns])


def _remix(window: TextWindow, context: Sequence[str], size: int, random: Random) -> TextWindow:
    """The speaker's turns among other chats' replies, so that length and the partner's tone tell nothing."""
    said = [text for text, own in zip(*window, strict=True) if own]
    own_share = random.uniform(0.3, 1.2) if context else 1.0
    own = [random.random() < own_share for _ in range(random.randint(size // 5, size - 1))] + [True]
    return TextWindow([random.choice(said if mine else context) for mine in own], own)
