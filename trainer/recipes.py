"""The models that `trainer fit --model` knows. Both are the same class, configured differently."""

from dataclasses import dataclass

from mien.model.config import Architecture


@dataclass(frozen=True)
class Recipe:
    #: A BERT-architecture model on the Hugging Face hub, or a folder.
    encoder: str
    architecture: Architecture
    #: Keep only this many of the encoder's lower layers.
    layers: int | None = None
    #: Keep only this many tokens.
    vocabulary: int | None = None
    #: How many of the kept layers train, counted from the top. Embeddings never do.
    trained_layers: int = 1
    #: None for as many as suit the amount of data.
    steps: int | None = 1000
    #: The share of steps in stage one, which adds the VAD loss to the trait loss.
    first_stage: float = 0.8
    speakers_per_step: int = 16
    sentences_per_step: int = 16
    encoder_rate: float = 2e-5
    head_rate: float = 1e-4
    #: A bundle to go on training, in place of the encoder.
    start: str | None = None


@dataclass(frozen=True)
class Student:
    """What `trainer distil` keeps of its teacher's encoder, and how long it teaches."""

    layers: int = 2
    #: In each layer's feed-forward block.
    units: int = 768
    steps: int = 4000
    turns_per_step: int = 96
    rate: float = 6e-4


RECIPES = {
    "chat": Recipe(
        encoder="sentence-transformers/all-MiniLM-L6-v2",
        architecture=Architecture(pooling="mean", cues=True, readout="turn", flow_width=128),
        layers=4,
        vocabulary=18_000,
        trained_layers=4,
        steps=1400,
        first_stage=0.95,
        speakers_per_step=36,
        sentences_per_step=12,
        encoder_rate=1.5e-4,
        head_rate=1e-3,
    ),
    "hade": Recipe(encoder="google-bert/bert-base-uncased", architecture=Architecture()),
}


def continuing(bundle: str, architecture: Architecture) -> Recipe:
    return Recipe(
        encoder="",
        architecture=architecture,
        start=bundle,
        steps=None,
        first_stage=1,
        speakers_per_step=24,
        sentences_per_step=8,
        encoder_rate=1e-4,
        head_rate=5e-4,
    )
