"""What Mien is measured against."""

from collections import defaultdict, deque
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import ctranslate2
import torch
import transformers
from tokenizers import Tokenizer
from torch import nn
from transformers import AutoModel, AutoTokenizer, BertTokenizer

from benchmarks.timing import System
from mien import Turn
from mien.cores import cores
from mien.estimator import BATCH_TURNS
from mien.model.bundle import TOKENIZER_FILE, Bundle
from mien.model.torch_backend import load_model
from trainer.recipes import RECIPES

BERT, MINILM = RECIPES["hade"].encoder, RECIPES["chat"].encoder
_WINDOW, _TOKENS, _WIDTH, _BATCH = 20, 64, 512, 16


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


def ctranslate2_folder(encoder: str, scratch: Path) -> Path:
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    if not (folder := scratch / f"ctranslate2-{Path(encoder).name}").exists():
        ctranslate2.converters.TransformersConverter(encoder).convert(str(folder), quantization="int8")
        AutoTokenizer.from_pretrained(encoder).backend_tokenizer.save(str(folder / "tokenizer.json"))
    return folder


def ctranslate2_encoder(encoder: str, scratch: Path) -> System:
    """The fastest CPU engine that we know, running the encoder alone in int8 on length-sorted batches.

    A batch of 16 on each core is the fastest way that we found to call it.
    """
    tokenizer, folder = AutoTokenizer.from_pretrained(encoder), ctranslate2_folder(encoder, scratch)
    engine = ctranslate2.Encoder(str(folder), compute_type="int8", intra_threads=1, inter_threads=cores())
    lanes = ThreadPoolExecutor(cores())

    def run(turns: Sequence[Turn]) -> None:
        ids = sorted(tokenizer([turn.text for turn in turns], truncation=True)["input_ids"], key=len)
        batches = [ids[start : start + _BATCH] for start in range(0, len(ids), _BATCH)]
        deque((lanes.map if len(batches) > 1 else map)(engine.forward_batch, batches), maxlen=0)

    return run


def sentence_transformer(bundle: Bundle, scratch: Path, device: str) -> System:
    """The bundle's own encoder and tokenizer, in half precision, in batches as large as Mien's."""
    from sentence_transformers import SentenceTransformer  # it takes seconds, and only a GPU needs it

    folder = scratch / f"sentence-transformer-{bundle.config.name}"
    load_model(bundle).utterance.bert.save_pretrained(folder)
    vocabulary = bundle.read(TOKENIZER_FILE, Tokenizer.from_file).get_vocab()
    BertTokenizer(vocab=vocabulary, model_max_length=512).save_pretrained(folder)
    model = SentenceTransformer(str(folder), device=device).half()
    return lambda turns: model.encode([turn.text or "" for turn in turns], batch_size=BATCH_TURNS)
