"""What a text model is taught: its speakers, their labels, and the targets of its VAD head."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from random import Random

import numpy as np

from mien import TRAITS, Estimator, MienError
from mien.model.bundle import Array
from mien.substance import measure
from trainer.affect import Lexicon, Vad, load_emobank
from trainer.corpora import CORPORA, load_corpus
from trainer.corpora.labels import teachable
from trainer.examples import FEWEST_TESTED, Example, in_split, per_speaker
from trainer.norms import UNTAUGHT, Reference, choose_reference
from trainer.scoring import final_scores

log = logging.getLogger(__name__)

_FEWEST_OWN_SPEAKERS = 20
_FEWEST_RATED = 10
_REMEMBERED_TURNS = 2000


@dataclass(frozen=True)
class Lessons:
    training: dict[str, list[Example]]
    reference: Reference
    sentences: Sequence[tuple[str, Vad]]
    lexicon: Lexicon | None
    #: The traits that nothing teaches.
    untaught: list[str]


def gather_lessons(names: Sequence[str], data: str | None, start: str | None) -> Lessons:
    training, reference = _split(names, data)
    pooled = [example for examples in training.values() for example in examples]
    labels, groups = np.array([e.traits for e in pooled]), np.array([e.group for e in pooled])
    taught = teachable(labels, groups, _FEWEST_RATED)
    untaught = np.array(TRAITS)[~taught].tolist()
    if not start:
        return Lessons(training, reference, load_emobank(data, "train"), Lexicon(data), untaught)

    # What the new labels do not teach would drift, so the old model's own readings teach it.
    old = Estimator(start, voice=False)
    if untaught:
        training = {name: _filled_in(examples, taught, old) for name, examples in training.items()}
    texts = sorted({text for examples in training.values() for e in examples for text in e.said})
    texts = Random(0).sample(texts, min(len(texts), _REMEMBERED_TURNS))
    sentences = [(text, found.affect) for text, found in zip(texts, old.runner.encode(texts), strict=True)]
    untaught = [trait for trait in untaught if old.config.norms[trait] == UNTAUGHT]
    return Lessons(training, reference, sentences, None, untaught)


def gather_texts(
    names: Sequence[str], data: str | None, *, with_emobank: bool
) -> tuple[dict[str, list[str]], Reference]:
    """For distilling, which needs no labels: the turns of each corpus's training split."""
    training, reference = _split(names, data)
    texts = {name: {text for e in found for _, text in e.turns} for name, found in training.items()}
    if with_emobank and set(names) <= CORPORA.keys():
        texts["emobank"] = {text for text, _ in load_emobank(data, "train")}
    return {name: sorted(filter(str.strip, said)) for name, said in texts.items()}, reference


def _split(names: Sequence[str], data: str | None) -> tuple[dict[str, list[Example]], Reference]:
    corpora = {name: load_corpus(name, data) for name in names}
    training = {name: _trainable(name, examples) for name, examples in corpora.items()}
    known = [example for name in corpora if name in CORPORA for example in corpora[name]]
    own = per_speaker(example for name in corpora if name not in CORPORA for example in corpora[name])
    return training, choose_reference(known, own)


def _trainable(name: str, examples: Sequence[Example]) -> list[Example]:
    if not any(example.said for example in examples):
        raise MienError(f"{name} has no text. To train on its recordings, add --model voice.")
    if any(example.recordings for example in examples):
        log.info("A text model does not use the recordings in %s. --model voice trains on them.", name)
    splits = {example.group: example.split for example in examples if example.said}
    held_out = sum(split != "train" for split in splits.values())
    if name not in CORPORA and (len(splits) < _FEWEST_OWN_SPEAKERS or held_out < FEWEST_TESTED):
        raise MienError(
            f"{name} has {len(splits)} rated speakers, of whom {held_out} are held out. Training needs "
            f"{_FEWEST_OWN_SPEAKERS} and {FEWEST_TESTED}. A `speaker` must name one person everywhere."
        )
    found = [e for e in in_split(examples, "train") if any(measure(text).weight for text in e.said)]
    if not found:
        raise MienError(f"{name} has no rated speakers of English to train on.")
    return found


def _filled_in(examples: Sequence[Example], taught: Array, old: Estimator) -> list[Example]:
    labels = np.where(taught, [example.traits for example in examples], final_scores(old, examples))
    return [replace(example, traits=row) for example, row in zip(examples, labels.tolist(), strict=True)]
