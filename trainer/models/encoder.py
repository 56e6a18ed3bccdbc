"""A pretrained encoder in two parts: the last layer, and all beneath it, whose outputs are cached on disk."""

import hashlib
from collections.abc import Sequence
from functools import cached_property, partial
from typing import Any, NamedTuple

import torch
from torch import Tensor

from mien import MienError
from mien.model.batching import group_by_length, pad
from mien.model.bundle import Array
from trainer.cache import Arrays, cache_folder, cached, digest
from trainer.models.hardware import device, has_bfloat16, mixed_precision
from trainer.pretrained import load_pretrained
from trainer.progress import progress

_BATCH_TOKENS = 2048


class Tokens(NamedTuple):
    """A sequence that the encoder takes at once."""

    ids: tuple[int, ...]
    #: For each token, whether the analysed speaker said it.
    own: tuple[bool, ...]
    #: Whether the encoder is told so, through its segment embeddings.
    marked: bool = False

    @property
    def segments(self) -> tuple[int, ...]:
        return self.own if self.marked else (0,) * len(self.ids)


class Encoder:
    def __init__(self, name: str) -> None:
        torch.manual_seed(0)  # RoBERTa has no pretrained pooler, and gets a random one
        self.lower, self.tokenizer = load_pretrained(name)
        self.config = self.lower.config
        if self.config.model_type not in ("bert", "roberta") or not self.tokenizer.cls_token:
            raise MienError(f"{name} is neither a BERT nor a RoBERTa, with its own tokenizer.")
        self.last, self.pooler = self.lower.encoder.layer.pop(-1), self.lower.pooler
        self.lower.pooler = None
        self.lower.requires_grad_(False).eval().to(device())
        # RoBERTa's positions start at 2.
        self.longest: int = self.config.max_position_embeddings - 2 * (self.config.model_type == "roberta")

    def tokenize(self, texts: Sequence[str]) -> list[list[int]]:
        if not texts:
            return []
        ids: list[list[int]] = self.tokenizer(
            list(texts), add_special_tokens=False, split_special_tokens=True, verbose=False
        )["input_ids"]
        return ids

    def frozen_states(self, sequences: Sequence[Tokens]) -> list[Tensor]:
        """What enters the last layer: [token, width] for each sequence, in half precision."""
        inputs = sorted({(tokens.ids, tokens.segments) for tokens in sequences})
        groups = list(group_by_length([len(ids) for ids, _ in inputs], _BATCH_TOKENS))
        states: dict[object, Tensor] = {}
        for group in progress(groups, len(groups), "Frozen layers"):
            batch = [inputs[index] for index in group]
            key = digest(self._weights_digest, has_bfloat16(), batch)
            rows = cached(cache_folder("frozen"), key, partial(self._run_frozen, batch))["rows"]
            states |= zip(batch, torch.from_numpy(rows).split([len(ids) for ids, _ in batch]), strict=True)
        return [states[tokens.ids, tokens.segments] for tokens in sequences]

    @torch.no_grad()
    def _run_frozen(self, batch: list[tuple[tuple[int, ...], tuple[int, ...]]]) -> Arrays:
        with mixed_precision():
            states, mask = run_lower(self.lower, [ids for ids, _ in batch], [kinds for _, kinds in batch])
        return {"rows": states[mask].half().cpu().numpy()}

    @cached_property
    def _weights_digest(self) -> str:
        found = hashlib.sha256()
        for weights in self.lower.parameters():
            found.update(weights.cpu().contiguous().numpy())
        return found.hexdigest()


def run_lower(
    lower: Any, ids: Sequence[Sequence[int]], segments: Sequence[Sequence[int]], added: Tensor | None = None
) -> tuple[Tensor, Tensor]:
    """The padded states and their mask. `added` goes onto the word embeddings."""
    tokens, mask, kinds = (sent(array) for array in (*pad(ids), pad(segments)[0]))
    words = lower.embeddings.word_embeddings(tokens)
    words = words if added is None else words + added
    return lower(inputs_embeds=words, attention_mask=mask, token_type_ids=kinds).last_hidden_state, mask


def sent(array: Array) -> Tensor:
    return torch.from_numpy(array).to(device())
