"""Agreement of a served bundle with labels that it was not trained on."""

from collections.abc import Iterator, Sequence

import msgspec
import numpy as np

from mien import TRAITS, Estimator, Turn
from mien.estimates import Affect
from trainer.affect import Vad
from trainer.corpora import Example


def trait_agreement(estimator: Estimator, examples: Sequence[Example]) -> dict[str, float]:
    """Pearson's r between each speaker's final score and their label."""
    final = {estimate.speaker: estimate for estimate in estimator.score(as_turns(examples))}
    scores = [[trait.score for trait in estimate.traits.values()] for estimate in final.values()]
    return _correlations(TRAITS, scores, [examples[int(speaker)].traits for speaker in final])


def affect_agreement(estimator: Estimator, sentences: Sequence[tuple[str, Vad]]) -> dict[str, float]:
    readings = [encoded.affect for encoded in estimator.runner.encode([text for text, _ in sentences])]
    names = [field.name for field in msgspec.structs.fields(Affect)]
    return _correlations(names, readings, [vad for _, vad in sentences])


def as_turns(examples: Sequence[Example]) -> Iterator[Turn]:
    for number, example in enumerate(examples):
        for speaker, text in example.turns:
            if text.strip():
                yield Turn(
                    str(number), str(number), text, role="user" if speaker == example.speaker else "bot"
                )


def _correlations(
    names: Sequence[str], predicted: Sequence[Sequence[float]], actual: Sequence[Sequence[float]]
) -> dict[str, float]:
    columns = zip(names, np.transpose(predicted), np.transpose(actual), strict=True)
    with np.errstate(invalid="ignore", divide="ignore"):  # a constant column has no r
        found = {name: round(float(np.corrcoef(x, y)[0, 1]), 3) for name, x, y in columns}
    return {"n": len(actual), **found}
