"""From corpora to a bundle."""

import hashlib
from collections.abc import Sequence
from pathlib import Path

import torch

from mien import Estimator, MienError
from mien.model.bundle import CONFIG_FILE
from mien.model.export import save_bundle
from trainer.affect import Lexicon, load_emobank
from trainer.corpora import load_corpus
from trainer.evaluation import affect_agreement, trait_agreement
from trainer.norms import measure_norms, reference_halves
from trainer.precision import choose_int8_layers, round_weights
from trainer.pretrained import build_model
from trainer.recipes import Recipe
from trainer.training import Training


def fit(
    recipe: Recipe, corpus_names: Sequence[str], data: str | None, out: Path, seed: int
) -> dict[str, dict[str, float]]:
    """Train, write the bundle to `out`, and return its correlations with held-out labels by corpus."""
    if (out / CONFIG_FILE).exists():
        raise MienError(f"{out} already holds a bundle. Choose another --out, or remove it.")
    corpora = {name: load_corpus(name, data) for name in corpus_names}
    training = {name: [e for e in examples if not e.held_out] for name, examples in corpora.items()}
    held_out = {name: [e for e in examples if e.held_out] for name, examples in corpora.items()}
    if empty := [name for name, examples in training.items() if not examples]:
        raise MienError(f"{', '.join(empty)} has no rated speakers to train on.")
    reference = reference_halves(list(held_out.values()), recipe.architecture.window)
    sentences, lexicon = load_emobank(data, "train"), Lexicon(data)

    torch.manual_seed(seed)
    texts = sorted({text for examples in training.values() for e in examples for _, text in e.turns})
    model, tokenizer = build_model(recipe, texts)
    model.to("cuda" if torch.cuda.is_available() else "cpu")
    # Named after its inputs, so that only the same run resumes from it.
    run = hashlib.sha256(repr((recipe, training, seed)).encode()).hexdigest()[:8]
    checkpoint = out / f"checkpoint-{run}.pt"
    out.mkdir(parents=True, exist_ok=True)
    Training(model, tokenizer, recipe, training, sentences, lexicon, seed).run(checkpoint)

    round_weights(model)
    norms = measure_norms(model, tokenizer, reference)
    sources = [Path(name).name for name in (*corpus_names, "emobank", "vader")]
    save_bundle(out, model, tokenizer, name=out.resolve().name, norms=norms, corpora=sources)
    choose_int8_layers(out, list(held_out.values()))
    checkpoint.unlink(missing_ok=True)

    estimator = Estimator(out)
    report = {name: trait_agreement(estimator, found) for name, found in held_out.items() if len(found) > 1}
    return {**report, "emobank": affect_agreement(estimator, load_emobank(data, "test"))}
