"""Put labelled speakers through the estimator, as the worker would."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from mien import Estimate, Estimator, Turn
from mien.model.bundle import Array
from mien.substance import measure
from trainer.examples import Example


def as_turns(examples: Iterable[Example]) -> Iterator[Turn]:
    """Each example is a conversation of its own, and its speaker is named by its number."""
    for number, example in enumerate(examples):
        for speaker, text in example.turns:
            yield Turn(str(number), str(number), text, role="user" if speaker == example.speaker else "bot")


def histories(estimator: Estimator, examples: Sequence[Example]) -> list[list[Estimate]]:
    """Each speaker's estimate after each of their turns."""
    found: list[list[Estimate]] = [[] for _ in examples]
    for estimate in estimator.score(as_turns(examples)):
        found[int(estimate.speaker)].append(estimate)
    return found


def final_estimates(estimator: Estimator, examples: Sequence[Example]) -> list[Estimate]:
    return [history[-1] for history in histories(estimator, examples)]


def final_scores(estimator: Estimator, examples: Sequence[Example]) -> Array:
    return scores(final_estimates(estimator, examples))


def scores(estimates: Iterable[Estimate]) -> Array:
    return np.array([[trait.score for trait in estimate.traits.values()] for estimate in estimates])


def halves(examples: Iterable[Example], *, alternate: bool = True) -> list[Example]:
    """Each speaker twice in a row: with their odd then even turns, or their early then late ones.

    Speakers with fewer than two turns of any weight are left out.
    """
    found = []
    for example in examples:
        own = [
            index
            for index, (speaker, text) in enumerate(example.turns)
            if speaker == example.speaker and measure(text).weight
        ]
        if len(own) < 2:
            continue
        for others in (own[1::2], own[::2]) if alternate else (own[len(own) // 2 :], own[: len(own) // 2]):
            turns = [turn for index, turn in enumerate(example.turns) if index not in others]
            found.append(replace(example, turns=turns))
    return found
