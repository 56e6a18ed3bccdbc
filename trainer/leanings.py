"""Two cues that people's ratings follow more than the model-labelled ones do: length and pleasantness.

The written data holds every manner at every length and in every mood, so it teaches that neither matters.
Training takes these terms off the logits before it compares them with such labels, and the model learns to
add them itself.
"""

from collections.abc import Sequence

import torch
from torch import Tensor

MODEL_LABELLED = frozenset({"written", "impressions", "sentences"})

#: Ordinary chat turns are shorter than this range, and the labels already cover their length.
_WORDS = 25, 70
#: Logits for each trait, in the order of `TRAITS`. Any larger, and the five scores start to merge.
_PER_LOG_WORDS = 0.4, 0.5, 0.6, 0.5, -0.3
_PER_VALENCE = 1.8, 0.0, 0.0, 3.0, -2.4


def leanings(texts: Sequence[str], valence: Tensor) -> Tensor:
    """Five logits for each turn, given the model's own reading of its valence from 0 to 1."""
    words = valence.new_tensor([len(text.split()) for text in texts])
    cues = torch.stack([(words.clamp(*_WORDS) / _WORDS[0]).log(), valence.detach().clamp(0, 1) - 0.5], dim=1)
    return cues @ cues.new_tensor([_PER_LOG_WORDS, _PER_VALENCE])
