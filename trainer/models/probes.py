"""Ridge regression on what frozen models make of a dialog."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from mien import TRAITS, Estimator, MienError
from mien.model.bundle import DEFAULT_BUNDLE, Array
from mien.model.cues import surface_cues
from trainer.examples import Example
from trainer.features.sets import standardised
from trainer.models import views
from trainer.models.classical import Classical, ridges
from trainer.models.learner import Learner
from trainer.models.transformer import Inputs
from trainer.models.workbench import BERT, ROBERTA, Workbench
from trainer.scoring import final_scores

_PENALTIES = ridges(10, 30, 100, 300, 1000, 3000)


def probes(bench: Workbench) -> Learner:
    blocks = [
        _mean_states(bench.inputs(BERT, views.each_turn)),
        _mean_states(bench.inputs(ROBERTA, views.speaker_alone)),
        _mean_states(bench.inputs(ROBERTA, views.named_dialog)),
        *_bundled_models_view(bench.examples),
        _manner(bench.examples),
    ]
    stand_ins = bench.encoder_stand_in(BERT, ROBERTA)
    return Classical(partial(_side_by_side, blocks), _PENALTIES, quick=True, stand_ins=stand_ins)


def chat_probe(bench: Workbench) -> Learner:
    """It needs no download, and shows quickly whether `trainer fit` would find anything to learn."""
    features, examples = bench.features, bench.examples
    blocks = [*_bundled_models_view(examples), _manner(examples)] if features.has_text else []
    sound = [features.acoustic] if features.has_sound else []
    blocks += [found.values for found in sound]
    stand_ins = tuple(stand_in for found in sound for stand_in in found.stand_ins)
    return Classical(partial(_side_by_side, blocks), ridges(1, 3) | _PENALTIES, True, stand_ins)


def _side_by_side(blocks: Sequence[Array], train: Array) -> Array:
    """Each block weighs the same, however wide it is."""
    return np.hstack([standardised(block, train) * block.shape[1] ** -0.5 for block in blocks])


def _mean_states(inputs: Inputs) -> Array:
    """Of the speaker's own tokens, beneath the encoder's last layer."""
    inputs.cache_states()
    means = np.full((len(inputs.numbers), inputs.encoder.config.hidden_size), np.nan, np.float32)
    for mean, numbers in zip(means, inputs.numbers, strict=True):
        own = np.vstack([inputs.states[n].numpy()[list(inputs.sequences[n].own)] for n in numbers])
        if len(own):
            mean[:] = own.mean(axis=0, dtype=np.float32)
    return means


def _bundled_models_view(examples: Sequence[Example]) -> list[Array]:
    """Its five scores, and the mean of its vectors of the speaker's turns."""
    estimator = Estimator(DEFAULT_BUNDLE, voice=False)
    if seen := {example.corpus for example in examples} & set(estimator.config.corpora):
        raise MienError(f"The probes read {estimator.config.name}, which was trained on {min(seen)}.")
    spoke = [index for index, example in enumerate(examples) if example.said]
    encoded = iter(estimator.runner.encode([text for example in examples for text in example.said]))
    scores = np.full((len(examples), len(TRAITS)), np.nan)
    scores[spoke] = final_scores(estimator, [examples[index] for index in spoke])
    vectors = np.full((len(examples), estimator.config.architecture.flow_width), np.nan)
    for index in spoke:
        own = [np.frombuffer(next(encoded).vector, "<f2") for _ in examples[index].said]
        vectors[index] = np.mean(own, axis=0, dtype=float)
    return [scores, vectors]


def _manner(examples: Sequence[Example]) -> Array:
    """How the speaker types, and how much of the talk is theirs."""

    def cues(example: Example) -> list[float]:
        own, everyone = example.said or [""], [text for _, text in example.turns] or [""]
        words, all_words = (sum(len(text.split()) for text in texts) + 1 for texts in (own, everyone))
        typed = np.mean([surface_cues(text) for text in own], axis=0)
        return [*typed, np.log(words), words / all_words, len(own) / len(everyone)]

    return np.array([cues(example) for example in examples])
