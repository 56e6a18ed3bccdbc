"""What Mien is measured against."""

import os
from collections import defaultdict, deque
from collections.abc import Sequence
from pathlib import Path

import ctranslate2
import torch
from torch import nn
from transformers import AutoModel, AutoTokenizer

from benchmarks.timing import System
from mien import Turn

_WINDOW, _TOKENS, _WIDTH, _BATCH = 20, 64, 512, 32


def paper_hade(encoder: str) -> System:
    """HADE as the paper runs it: for each turn and one trait, the whole padded window through BERT."""
    tokenizer, bert = AutoTokenizer.from_pretrained(encoder), AutoModel.from_pretrained(encoder)
    upper = nn.Sequential(
        nn.Linear(bert.config.hidden_size, _WIDTH),
        nn.TransformerEncoderLayer(_WIDTH, 4),
        nn.Linear(_WIDTH, 2),
    ).eval()
    windows: defaultdict[str, deque[str]] = defaultdict(lambda: deque([""] * _WINDOW, _WINDOW))

    @torch.inference_mode()
    def run(turns: Sequence[Turn]) -> None:
        for turn in turns:
            window = windows[turn.conversation]
            window.append(turn.text or "")
            padded = tokenizer(
                list(window), padding="max_length", max_length=_TOKENS, truncation=True, return_tensors="pt"
            )
            upper(bert(**padded).pooler_output).mean(0)

    return run


def ctranslate2_encoder(encoder: str, folder: Path) -> System:
    """The fastest CPU engine that we know, running the encoder alone in int8 on length-sorted batches."""
    if not folder.exists():
        ctranslate2.converters.TransformersConverter(encoder).convert(str(folder), quantization="int8")
    tokenizer = AutoTokenizer.from_pretrained(encoder)
    engine = ctranslate2.Encoder(str(folder), compute_type="int8", intra_threads=os.cpu_count())

    def run(turns: Sequence[Turn]) -> None:
        ids = sorted(tokenizer([turn.text for turn in turns], truncation=True)["input_ids"], key=len)
        for start in range(0, len(ids), _BATCH):
            engine.forward_batch(ids[start : start + _BATCH])

    return run
