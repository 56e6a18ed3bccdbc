"""Each model's full configuration, which is its paper's, and the reduced one that two cores can train."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from mien import TRAITS
from mien.model.bundle import Array
from trainer.features.nrc_vad import token_vad
from trainer.features.sets import standardised
from trainer.models import views
from trainer.models.classical import LDA, SVM, TREE, Classical, Constant, base_rates, ridges, tfidf_features
from trainer.models.descent import Descent, Network
from trainer.models.learner import Blend, Learner
from trainer.models.names import BLENDS
from trainer.models.perceptrons import EarlyFusion, LateFusion
from trainer.models.probes import chat_probe, probes
from trainer.models.recurrent import Dialogs, Han, WordLstm, lstm_vocabulary
from trainer.models.transformer import Transformer, Variant
from trainer.models.workbench import BERT, ROBERTA, Workbench

#: What it means to cache the lower layers of a model that should run them.
_SHORTCUTS = {"trained": "only the last layer trains", "frozen": "VAD joins at the last layer"}


def build_models(names: Iterable[str], bench: Workbench) -> dict[str, Learner | Blend]:
    """With the parts of any blend among them."""
    models: dict[str, Learner | Blend] = {}
    for name in names:
        for part in BLENDS.get(name, [name]):
            models[part] = models.get(part) or _BUILDERS[part](bench)
        if name in BLENDS:
            one, other = (models[part] for part in BLENDS[name])
            reduced, stand_ins = (one.reduced + other.reduced), (one.stand_ins + other.stand_ins)
            models[name] = Blend(BLENDS[name], one.patience, one.per_trait, _once(reduced), _once(stand_ins))
    return models


def _once(marks: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(marks))


def _as_hade_paper(bench: Workbench, build: Callable[[Array], Network], rates: tuple[float, ...]) -> Descent:
    """Section 5.4. The reduced configuration keeps the first of the `rates`."""
    full, (epochs, fewer) = bench.options.full, bench.epochs(20, 20)
    if full:
        return Descent(build, epochs, 16, rates, per_trait=True, reduced=fewer)
    per_trait = bench.options.per_trait
    reduced = (*fewer, "one learning rate", *["one model for all five traits"] * (not per_trait))
    return Descent(build, epochs, 16, rates[:1], patience=4, per_trait=per_trait, reduced=reduced)


def _transformer(encoder: str, variant: Variant, bench: Workbench) -> Learner:
    shortcut: tuple[str, ...] = ()
    if variant.lower != "cached" and not bench.options.full:
        shortcut = (_SHORTCUTS[variant.lower],)
        variant = replace(variant, lower="cached")
    inputs = bench.inputs(encoder, variant.view)
    lexicon = token_vad(inputs.encoder.tokenizer.get_vocab(), bench.options.data) if variant.vad else None
    if variant.lower == "cached":
        inputs.cache_states()
    rates = (2e-5, 1e-5) if variant.lower == "trained" else (1e-4, 3e-5)
    learner = _as_hade_paper(bench, lambda _: Transformer(inputs, variant, lexicon), rates)
    return replace(learner, reduced=shortcut + learner.reduced, stand_ins=bench.encoder_stand_in(encoder))


def _han(bench: Workbench) -> Learner:
    dialogs = Dialogs(bench.examples, bench.features.vectors[0])
    learner = _as_hade_paper(bench, lambda _: Han(dialogs), (1e-3, 3e-4))
    return replace(learner, stand_ins=bench.features.vectors_stand_in)


def _as_an_levitan(
    bench: Workbench, build: Callable[[Array], Network], stand_ins: tuple[str, ...], reduced_epochs: int
) -> Learner:
    """Sections 4.2 and 4.3."""
    epochs, fewer = bench.epochs(100, reduced_epochs)
    patience = None if bench.options.full else max(2, reduced_epochs // 4)
    return Descent(build, epochs, 64, [1e-3], patience, bench.options.per_trait, fewer, stand_ins)


def _perceptron(network: type[EarlyFusion | LateFusion], bench: Workbench) -> Learner:
    return _as_an_levitan(bench, partial(network, bench.features.sets), bench.features.stand_ins, 30)


def _lstm(bench: Workbench) -> Learner:
    vocabulary = lstm_vocabulary(bench.features.words, bench.features.vectors[0])
    return _as_an_levitan(bench, lambda _: WordLstm(vocabulary), bench.features.vectors_stand_in, 5)


def _classical(settings: Mapping[str, Any], bench: Workbench) -> Learner:
    values = np.hstack([found.values for found in bench.features.sets])
    return Classical(partial(standardised, values), settings, stand_ins=bench.features.stand_ins)


_BUILDERS: dict[str, Callable[[Workbench], Learner]] = {
    "han": _han,
    "roberta-s": partial(_transformer, ROBERTA, Variant(views.speaker_alone, lower="trained")),
    "roberta-f": partial(_transformer, ROBERTA, Variant(views.named_dialog, lower="trained")),
    "hade": partial(_transformer, BERT, Variant(views.each_turn, "task")),
    "uttr": partial(_transformer, BERT, Variant(views.speaker_alone)),
    "uttr-vad": partial(_transformer, BERT, Variant(views.speaker_alone, "task")),
    "vad-embedding": partial(_transformer, BERT, Variant(views.speaker_alone, "embedding", "frozen")),
    "flow": partial(_transformer, BERT, Variant(views.marked_dialog)),
    "hierarchical-flow": partial(_transformer, BERT, Variant(views.each_turn)),
    "lda": partial(_classical, LDA),
    "svm": partial(_classical, SVM),
    "tree": partial(_classical, TREE),
    "mlp-1": partial(_perceptron, EarlyFusion),
    "mlp-2": partial(_perceptron, LateFusion),
    "we-lstm": _lstm,
    "probes": probes,
    "chat-probe": chat_probe,
    # Of the whole corpus. With even classes, a training fold's majority is the test fold's minority.
    "majority": lambda bench: Constant(base_rates(bench.tested_labels)),
    "always-yes": lambda _: Constant(np.ones(len(TRAITS))),
    "tfidf": lambda bench: Classical(tfidf_features(bench.examples), ridges(1, 3, 10, 30), quick=True),
}
