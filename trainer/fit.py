"""From corpora to a bundle."""

from collections.abc import Collection, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import torch
from tokenizers import Tokenizer

from mien import TRAITS
from mien.model.bundle import CONFIG_FILE, Bundle
from mien.model.config import Norm
from mien.model.export import refuse_to_overwrite, save_bundle
from mien.model.hade import Hade
from trainer.cache import digest
from trainer.lessons import gather_lessons
from trainer.models.hardware import device
from trainer.norms import Reference, calibrate
from trainer.precision import choose_int8_layers, round_weights
from trainer.pretrained import build_model
from trainer.recipes import Recipe
from trainer.training import Training


def fit(recipe: Recipe, corpus_names: Sequence[str], data: str | None, out: Path, seed: int) -> None:
    refuse_to_overwrite(out)
    lessons = gather_lessons(corpus_names, data, recipe.start)
    training, reference = lessons.training, lessons.reference

    torch.manual_seed(seed)
    texts = sorted({text for examples in training.values() for e in examples for _, text in e.turns})
    model, tokenizer = build_model(recipe, texts)
    model.to(device())
    # Named after its inputs, so that only the same run resumes from it.
    checkpoint = out / f"checkpoint-{digest(recipe, training, seed)[:8]}.pt"
    out.mkdir(parents=True, exist_ok=True)
    Training(model, tokenizer, recipe, training, lessons.sentences, lessons.lexicon, seed).run(checkpoint)

    others = Bundle(recipe.start).config.corpora if recipe.start else ["emobank", "vader"]
    finish(model, tokenizer, out, [*corpus_names, *others], reference, lessons.untaught)
    checkpoint.unlink(missing_ok=True)


def finish(
    model: Hade,
    tokenizer: Tokenizer,
    out: Path,
    corpora: Sequence[str],
    reference: Reference,
    untaught: Collection[str],
) -> None:
    """Write a trained model as a bundle, with its norms and its int8 layers."""
    round_weights(model)
    sources = list(dict.fromkeys(Path(name).name for name in corpora))
    # Finished aside, so that a run stopped before its norms are measured leaves nothing that opens.
    with TemporaryDirectory(dir=out) as aside:
        draft, norms = Path(aside), dict.fromkeys(TRAITS, Norm())
        save_bundle(draft, model, tokenizer, name=out.resolve().name, norms=norms, corpora=sources)
        calibrate(draft, reference, untaught)
        choose_int8_layers(draft, reference.halves)
        for file in sorted(draft.iterdir(), key=lambda file: file.name == CONFIG_FILE):
            file.replace(out / file.name)
