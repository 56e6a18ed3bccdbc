"""Measure how a model's logits spread among reference speakers, which turns them into percentiles."""

from collections.abc import Sequence

import numpy as np
import torch
from tokenizers import Tokenizer

from mien.errors import MienError
from mien.estimates import TRAITS
from mien.model.config import Norm
from mien.model.hade import Hade
from mien.profile import turn_weight
from trainer.corpora import Example
from trainer.forward import TextWindow, distinct_texts, encode_texts, read_windows

FEWEST_SPEAKERS = 10
#: From each corpus, so that a large one does not become the whole reference.
MOST_SPEAKERS = 150

Halves = tuple[TextWindow, TextWindow]


def reference_halves(corpora: Sequence[Sequence[Example]], size: int) -> list[Halves]:
    """Each reference speaker's chat twice: with their odd turns, and with their even turns."""
    halves = []
    for examples in corpora:
        split = [(_half(example, 0, size), _half(example, 1, size)) for example in examples]
        usable = [pair for pair in split if all(map(_weight, pair))]
        halves += usable[:: len(usable) // MOST_SPEAKERS + 1]
    if len(halves) < FEWEST_SPEAKERS:
        raise MienError(
            f"Only {len(halves)} held-out speakers have two turns or more, and percentiles need "
            f"{FEWEST_SPEAKERS}. Train on 100 rated speakers or more."
        )
    return halves


@torch.inference_mode()
def measure_norms(model: Hade, tokenizer: Tokenizer, halves: Sequence[Halves]) -> dict[str, Norm]:
    """What the halves share is the speaker; what they do not is noise, which shrinks with more words."""
    windows = [half for pair in halves for half in pair]
    texts = distinct_texts(windows)
    logits = (
        read_windows(model, windows, texts, encode_texts(model, tokenizer, texts)[0]).double().cpu().numpy()
    )
    odd, even = logits[0::2], logits[1::2]
    inverse_weights = np.array([[1 / _weight(first) + 1 / _weight(second)] for first, second in halves])

    centre = logits.mean(axis=0)
    noise_per_word = ((odd - even) ** 2 / inverse_weights).mean(axis=0)
    # The floor is for a model that finds no trait: its scores then stay near 0.5.
    shared = np.maximum(((odd - centre) * (even - centre)).mean(axis=0), 0.01 * logits.var(axis=0))
    rows = np.transpose([centre, np.sqrt(shared), noise_per_word / shared]).tolist()
    return {trait: Norm(*row) for trait, row in zip(TRAITS, rows, strict=True)}


def _half(example: Example, parity: int, size: int) -> TextWindow:
    own = [index for index, (speaker, _) in enumerate(example.turns) if speaker == example.speaker]
    left_out = set(own[1 - parity :: 2])
    turns = [turn for index, turn in enumerate(example.turns) if index not in left_out][:size]
    return TextWindow([text for _, text in turns], [speaker == example.speaker for speaker, _ in turns])


def _weight(window: TextWindow) -> int:
    return sum(turn_weight(text) for text, own in zip(*window, strict=True) if own)
