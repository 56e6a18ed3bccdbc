"""The papers' own figures, each with its corpus. They are only ever shown beside results on that corpus."""

import msgspec

from mien import TRAITS


class Published(msgspec.Struct, frozen=True):
    source: str
    metric: str
    traits: dict[str, float]
    mean: float


# In the order of `TRAITS`, then the mean as printed.
_HADE_TABLE_2 = {
    "han": (0.664, 0.578, 0.584, 0.619, 0.584, 0.606),
    "roberta-s": (0.685, 0.568, 0.642, 0.656, 0.601, 0.630),
    "roberta-f": (0.672, 0.574, 0.601, 0.645, 0.593, 0.617),
    "hade": (0.689, 0.627, 0.639, 0.659, 0.643, 0.651),
}
_HADE_TABLE_3 = {
    "uttr": (0.791, 0.613, 0.613, 0.675, 0.632, 0.665),
    "uttr-vad": (0.791, 0.632, 0.625, 0.700, 0.621, 0.674),
    "vad-embedding": (0.716, 0.588, 0.469, 0.642, 0.602, 0.603),
    "flow": (0.656, 0.625, 0.614, 0.672, 0.609, 0.641),
    "hierarchical-flow": (0.780, 0.625, 0.623, 0.710, 0.612, 0.670),
    "hade": (0.787, 0.627, 0.625, 0.719, 0.643, 0.680),
}
_MYPERSONALITY = {
    "lda": (0.73, 0.57, 0.57, 0.56, 0.61, 0.61),
    "mlp-1": (0.76, 0.60, 0.61, 0.61, 0.65, 0.65),
    "mlp-2": (0.76, 0.62, 0.61, 0.60, 0.65, 0.65),
    "we-lstm": (0.76, 0.62, 0.63, 0.60, 0.65, 0.65),
    "mlp-lstm": (0.77, 0.63, 0.64, 0.61, 0.68, 0.67),
}
_CXD = {
    "tree": (0.46, 0.47, 0.50, 0.56, 0.52, 0.50),
    "mlp-1": (0.58, 0.61, 0.52, 0.64, 0.55, 0.58),
    "mlp-2": (0.60, 0.61, 0.52, 0.64, 0.57, 0.59),
    "mlp-1+2": (0.60, 0.61, 0.59, 0.64, 0.61, 0.61),
    "we-lstm": (0.59, 0.59, 0.51, 0.60, 0.53, 0.56),
    "mlp-lstm": (0.60, 0.58, 0.51, 0.64, 0.54, 0.57),
}
_TABLES = {
    ("cv", "friendspersona"): ("the HADE paper's Table 2", "accuracy", _HADE_TABLE_2),
    ("ablate", "friendspersona"): ("the HADE paper's Table 3", "f1", _HADE_TABLE_3),
    ("cv", "mypersonality"): ("An and Levitan's Table 4", "accuracy", _MYPERSONALITY),
    ("cv", "cxd"): ("An and Levitan's Table 5", "accuracy", _CXD),
}


def published(command: str, corpus: str, model: str) -> Published | None:
    source, metric, rows = _TABLES.get((command, corpus), ("", "", {}))
    if model not in rows:
        return None
    *by_trait, mean = rows[model]
    return Published(source, metric, dict(zip(TRAITS, by_trait, strict=True)), mean)
