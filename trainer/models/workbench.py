"""What the models of one run share, so that nothing is loaded or encoded twice."""

from collections.abc import Sequence
from functools import cache

from trainer.experiments.dataset import Dataset
from trainer.features.sets import Features
from trainer.models.encoder import Encoder
from trainer.models.transformer import Inputs
from trainer.models.views import View
from trainer.options import Options
from trainer.recipes import RECIPES

BERT = RECIPES["hade"].encoder
ROBERTA = "FacebookAI/roberta-base"


class Workbench:
    def __init__(self, datasets: Sequence[Dataset], options: Options) -> None:
        """With two datasets, the second is tested on."""
        self.options, self.features = options, Features([part.examples for part in datasets], options)
        self.tested_labels = datasets[-1].labels
        self.examples = self.features.examples
        encoders = cache(Encoder)
        self._inputs = cache(lambda name, view: Inputs(encoders(name), self.examples, view))

    def inputs(self, encoder: str, view: View) -> Inputs:
        return self._inputs(self.options.encoder or encoder, view)

    def encoder_stand_in(self, *usual: str) -> tuple[str, ...]:
        other = self.options.encoder
        return tuple(f"{other}, for {name}" for name in usual if other and other != name)

    def epochs(self, full: int, reduced: int) -> tuple[int, tuple[str, ...]]:
        """How many to train for, and the mark that says if it is fewer than the full number."""
        epochs = self.options.epochs or (full if self.options.full else reduced)
        return epochs, (f"{epochs} epochs of {full}",) * (epochs < full)
