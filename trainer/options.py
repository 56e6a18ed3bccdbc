"""What the command line can say about how the experiments' models are built."""

from dataclasses import dataclass

FEATURE_KINDS = ("acoustic", "liwc", "dal", "vectors")
PAPERS_SEEDS, REDUCED_SEEDS = 10, 4


@dataclass(frozen=True)
class Options:
    data: str | None = None
    #: The papers' configurations, rather than ones that two cores can train.
    full: bool = False
    per_trait: bool = False
    epochs: int | None = None
    #: In place of each model's own pretrained encoder.
    encoder: str | None = None
    liwc: str | None = None
    vectors: tuple[str, ...] = ()
    #: Empty for all that the corpus allows.
    features: tuple[str, ...] = ()
