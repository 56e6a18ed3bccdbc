"""The models that `--model` knows, each with the name that its paper gives it."""

TITLES = {
    "han": "HAN",
    "roberta-s": "RoBERTa(S)",
    "roberta-f": "RoBERTa(F)",
    "hade": "HADE",
    "uttr": "Uttr",
    "uttr-vad": "Uttr VAD",
    "vad-embedding": "VAD Embedding",
    "flow": "Flow (Dialog State)",
    "hierarchical-flow": "Hierarchical Flow",
    "lda": "LDA",
    "svm": "SVM",
    "tree": "decision tree",
    "mlp-1": "MLP-1",
    "mlp-2": "MLP-2",
    "mlp-1+2": "MLP-1+2",
    "we-lstm": "WE-LSTM",
    "mlp-lstm": "MLP-LSTM",
    "probes": "probes",
    "chat-probe": "probe on chat-1",
    "majority": "majority class",
    "tfidf": "ridge on TF-IDF",
    "always-yes": "always yes",
}

#: Names that stand for several models.
TABLES = {
    "table-2": ("han", "roberta-s", "roberta-f", "hade"),
    "table-3": ("uttr", "uttr-vad", "vad-embedding", "flow", "hierarchical-flow", "hade"),
    "an-levitan": ("lda", "svm", "tree", "mlp-1", "mlp-2", "mlp-1+2", "we-lstm", "mlp-lstm"),
}
BLENDS = {"mlp-1+2": ("mlp-1", "mlp-2"), "mlp-lstm": ("mlp-2", "we-lstm")}
#: The models that can do with audio alone.
WITHOUT_TEXT = {"lda", "svm", "tree", "mlp-1", "mlp-2", "mlp-1+2", "chat-probe", "majority", "always-yes"}
