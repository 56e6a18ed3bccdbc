"""From corpora to a bundle."""

import hashlib
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import torch

from mien import TRAITS, MienError
from mien.model.bundle import CONFIG_FILE
from mien.model.config import Norm
from mien.model.export import refuse_to_overwrite, save_bundle
from mien.substance import measure
from trainer.affect import Lexicon, load_emobank
from trainer.corpora import load_corpus
from trainer.examples import in_split
from trainer.norms import calibrate, reference_halves
from trainer.precision import choose_int8_layers, round_weights
from trainer.pretrained import build_model
from trainer.recipes import Recipe
from trainer.training import Training


def fit(recipe: Recipe, corpus_names: Sequence[str], data: str | None, out: Path, seed: int) -> None:
    refuse_to_overwrite(out)
    corpora = {name: load_corpus(name, data) for name in corpus_names}
    training = {
        name: [e for e in in_split(examples, "train") if any(measure(text).weight for text in e.said)]
        for name, examples in corpora.items()
    }
    if empty := [name for name, examples in training.items() if not examples]:
        raise MienError(f"{', '.join(empty)} has no rated speakers of English to train on.")
    reference = reference_halves([example for examples in corpora.values() for example in examples])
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
    sources = [Path(name).name for name in (*corpus_names, "emobank", "vader")]
    # Finished aside, so that a run stopped before its norms are measured leaves nothing that opens.
    with TemporaryDirectory(dir=out) as aside:
        draft, norms = Path(aside), dict.fromkeys(TRAITS, Norm())
        save_bundle(draft, model, tokenizer, name=out.resolve().name, norms=norms, corpora=sources)
        calibrate(draft, reference)
        choose_int8_layers(draft, reference)
        for file in sorted(draft.iterdir(), key=lambda file: file.name == CONFIG_FILE):
            file.replace(out / file.name)
    checkpoint.unlink(missing_ok=True)
