"""`trainer stats`: a corpus in the figures of the HADE paper's section 5.1."""

from argparse import Namespace
from collections import Counter

import msgspec
import numpy as np

from mien import TRAITS
from mien.settings import Settings
from trainer.evaluation.tables import markdown_table
from trainer.experiments.dataset import Dataset
from trainer.experiments.loading import FRIENDS, load_dataset
from trainer.features.nrc_vad import token_vad
from trainer.models.encoder import Encoder
from trainer.models.workbench import BERT

_PUBLISHED = {
    "examples": 711,
    "utterances": 8157,
    "utterances an example": 11.47,
    "tokens an utterance": 16.27,
    "tokens without punctuation": 96_801,
    "of them in NRC-VAD": 27_669,
    "coverage of tokens": 0.286,
    "distinct tokens without punctuation": 5346,
    "distinct ones in NRC-VAD": 2796,
    "coverage of distinct tokens": 0.523,
}


def run(args: Namespace) -> None:
    data = Settings.load(data=args.data).data
    dataset = load_dataset(args.corpus, data)
    figures = _of_labels(dataset)
    if any(example.turns for example in dataset.examples):
        figures |= _of_text(dataset, Encoder(args.encoder or BERT), data)
    theirs = _PUBLISHED if args.corpus == FRIENDS else {}
    if args.json:
        found = {"corpus": args.corpus, "measured": figures, "published": theirs, "notes": dataset.notes}
        print(msgspec.json.encode(found).decode())
        return
    cells = [[args.corpus, "measured", "published"]]
    cells += [[name, f"{n:,}", f"{theirs[name]:,}" if name in theirs else ""] for name, n in figures.items()]
    print(markdown_table([row[: 3 if theirs else 2] for row in cells]), *dataset.notes, sep="\n\n")


def _of_labels(dataset: Dataset) -> dict[str, float]:
    shares = {
        f"share high in {trait}": round(float(np.nanmean(column)), 3)
        for trait, column in zip(TRAITS, dataset.labels.T, strict=True)
        if not np.isnan(column).all()
    }
    return {"examples": len(dataset.examples), "scenes or speakers": int(dataset.groups.max()) + 1, **shares}


def _of_text(dataset: Dataset, encoder: Encoder, data: str | None) -> dict[str, float]:
    texts = [text for example in dataset.examples for _, text in example.turns]
    counts = Counter(token for ids in encoder.tokenize(texts) for token in ids)
    vocabulary = encoder.tokenizer.get_vocab()
    words = [n for token, n in vocabulary.items() if n in counts and any(map(str.isalnum, token))]
    lexicon = token_vad(vocabulary, data)
    rated = [number for number in words if not np.isnan(lexicon[number, 0])]
    spoken, covered = (sum(counts[number] for number in numbers) for numbers in (words, rated))
    return {
        "utterances": len(texts),
        "utterances an example": round(len(texts) / len(dataset.examples), 2),
        "tokens an utterance": round(counts.total() / len(texts), 2),
        "tokens without punctuation": spoken,
        "of them in NRC-VAD": covered,
        "coverage of tokens": round(covered / max(spoken, 1), 3),
        "distinct tokens without punctuation": len(words),
        "distinct ones in NRC-VAD": len(rated),
        "coverage of distinct tokens": round(len(rated) / max(len(words), 1), 3),
    }
