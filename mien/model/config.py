"""What `bundle.json` holds."""

from typing import Literal

import msgspec

FORMAT_VERSION = 1

#: The endings of the names of BERT's linear layers, from the one that rounding harms most.
LINEAR_LAYERS = ("value", "intermediate.dense", "output.dense", "key", "query")


class EncoderConfig(msgspec.Struct, frozen=True):
    """A BERT encoder, in the terms of `transformers.BertConfig`."""

    vocab_size: int
    hidden_size: int
    num_hidden_layers: int
    num_attention_heads: int
    intermediate_size: int
    max_position_embeddings: int
    type_vocab_size: int = 2
    hidden_act: str = "gelu"
    layer_norm_eps: float = 1e-12


class Architecture(msgspec.Struct, frozen=True):
    """Everything above the encoder. The defaults are the paper's (section 5.4)."""

    pooling: Literal["cls", "mean"] = "cls"
    #: Whether a turn's vector also draws on its length, capitals, punctuation and emoji.
    cues: bool = False
    #: What a reading is of: the mean of the window's rows, or the newest turn's row.
    readout: Literal["window", "turn"] = "window"
    flow_width: int = 512
    flow_heads: int = 4
    flow_layers: int = 1
    max_tokens: int = 64
    window: int = 20


class Norm(msgspec.Struct, frozen=True):
    """How one trait's logit is spread among the reference speakers."""

    centre: float = 0.0
    spread: float = 1.0
    #: The weight at which a speaker's own evidence counts as much as knowing nothing.
    prior_weight: float = 5.0
    #: The same for the interval, where it is set to give the promised coverage.
    interval_weight: float = 5.0


class BundleConfig(msgspec.Struct, frozen=True):
    format: int
    name: str
    #: Of the weights. Vectors stored under another digest are not fed to this model.
    digest: str
    encoder: EncoderConfig
    architecture: Architecture
    norms: dict[str, Norm]
    corpora: list[str]
    #: The encoder's layers that the CPU runs in int8: as many as leave the scores close to fp32's.
    int8_layers: tuple[str, ...]


class VoiceNorm(msgspec.Struct, frozen=True):
    """How one of the MLP's outputs follows the ratings of speakers that it did not train on."""

    #: The output for an average rating, and how much it rises with a standard deviation.
    centre: float
    slope: float
    #: The variance of a reading's error is `bias + noise / seconds`.
    bias: float
    noise: float

    def precision(self, seconds: float) -> float:
        return seconds / (self.bias * seconds + self.noise)


class VoiceConfig(msgspec.Struct, frozen=True):
    format: int
    kind: Literal["voice"]
    name: str
    terms: str
    norms: dict[str, VoiceNorm]
    corpora: list[str]
