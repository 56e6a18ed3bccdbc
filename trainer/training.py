"""HADE's two-stage training (section 4.2.4), resumable from a checkpoint."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from random import Random

import torch
from tokenizers import Tokenizer
from torch import Tensor

from mien.model.hade import Hade
from trainer.affect import Lexicon, Vad
from trainer.descent import descend
from trainer.examples import Example
from trainer.forward import add_up, distinct_texts, encode_texts, read_windows
from trainer.leanings import MODEL_LABELLED, leanings
from trainer.losses import cross_entropy, vad_error
from trainer.recipes import Recipe
from trainer.sampling import draw_examples, draw_samples

#: Where a recipe gives no steps: how often an example is drawn, within the fewest and the most steps.
_PASSES, _STEPS = 4, (100, 1400)


@dataclass(frozen=True)
class Training:
    model: Hade
    tokenizer: Tokenizer
    recipe: Recipe
    corpora: Mapping[str, Sequence[Example]]
    sentences: Sequence[tuple[str, Vad]]
    lexicon: Lexicon | None
    seed: int

    def run(self, checkpoint: Path) -> None:
        steps = self.recipe.steps or self._suitable_steps()

        def loss(step: int) -> Tensor:
            return self.loss(step, with_vad=step <= self.recipe.first_stage * steps)

        self.model.train()
        descend(self.model, loss, steps, (self.recipe.encoder_rate, self.recipe.head_rate), checkpoint)
        self.model.eval()

    def loss(self, step: int, *, with_vad: bool) -> Tensor:
        """Equation 2's cross-entropy, with soft labels; in stage one, plus equation 3's VAD error."""
        # Seeded by step, so that a resumed run equals an unbroken one.
        random = Random(f"{self.seed} {step}")
        torch.manual_seed(random.getrandbits(32))
        examples = draw_examples(self.corpora, self.recipe.speakers_per_step, random)
        samples = draw_samples(examples, self.recipe.architecture, random)
        windows = [window for sample in samples for window in sample.windows]
        turns = distinct_texts(windows)
        rated = random.choices(self.sentences, k=self.recipe.sentences_per_step) if with_vad else []

        vectors, affect = encode_texts(self.model, self.tokenizer, turns + [text for text, _ in rated])
        newest, shares = [window.texts[-1] for window in windows], [sample.shares for sample in samples]
        leaning = add_up(leanings(newest, affect[[turns.index(text) for text in newest], 0]), shares)
        leaning *= leaning.new_tensor([[example.corpus in MODEL_LABELLED] for example in examples])
        logits = add_up(read_windows(self.model, windows, turns, vectors), shares) - leaning
        loss = cross_entropy(logits, logits.new_tensor([e.traits for e in examples]))
        if with_vad and self.lexicon:
            # The lexicon misses negation and knows only valence, so people's ratings weigh more.
            loss += 0.1 * vad_error(affect[: len(turns)], [self.lexicon.vad(text) for text in turns])
        if with_vad:
            loss += vad_error(affect[len(turns) :], [vad for _, vad in rated])
        return loss

    def _suitable_steps(self) -> int:
        examples = sum(map(len, self.corpora.values()))
        return min(max(_PASSES * examples // self.recipe.speakers_per_step, _STEPS[0]), _STEPS[1])
