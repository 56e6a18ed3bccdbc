"""An experiment as its command asks for it, and the run that carries it out."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Literal

import numpy as np

from mien import TRAITS, MienError
from trainer.cache import digest
from trainer.experiments.dataset import Dataset
from trainer.experiments.loading import load_dataset
from trainer.experiments.metrics import gain, measure
from trainer.experiments.protocols import (
    Error,
    Protocol,
    Split,
    f1_shortfall,
    folds,
    mistakes,
    require_groups,
    squared_error,
)
from trainer.experiments.published import published
from trainer.experiments.results import FORMAT_VERSION, Baseline, Findings, Result
from trainer.experiments.runner import Runner
from trainer.models.catalogue import build_models
from trainer.models.hardware import describe_hardware
from trainer.models.names import TABLES, WITHOUT_TEXT
from trainer.models.workbench import Workbench
from trainer.options import PAPERS_SEEDS, Options

log = logging.getLogger(__name__)

_STOPS_EARLY = "training stops once the inner split no longer improves"


@dataclass(frozen=True)
class Plan:
    command: Literal["cv", "ablate", "cross"]
    corpus: str
    #: Of models, or of tables of them.
    names: Sequence[str]
    protocol: Protocol
    options: Options
    test_corpus: str | None = None
    folds: int = 10
    #: `ablate` takes the first fold of each of this many seeds.
    seeds: int = PAPERS_SEEDS
    seed: int = 0
    shuffle_labels: bool = False

    def run(self, unfinished: Path, workers: int | None = None) -> Findings:
        """Finished trainings are kept in the folder `unfinished`, and taken from it."""
        parts = self._datasets()
        dataset = parts[0].then(parts[1]) if self.test_corpus else parts[0]
        bench = Workbench(parts, self.options)
        names, has_text = self._models(bench), bench.features.has_text
        baselines = ["majority", *["tfidf"] * has_text, *["always-yes"] * (self.command == "ablate")]
        models = build_models([*names, *baselines], bench)

        folder = unfinished / self._key(dataset)
        runner = Runner(dataset, self.protocol, self._error(), self._splits(parts), models, folder)
        runner.train(workers)
        found = {name: runner.predictions(name) for name in [*names, *baselines]}
        scores = {name: measure(dataset, p, over_seeds=self.command == "ablate") for name, p in found.items()}

        notes = (*dataset.notes, *self._notes(parts, names, has_text))
        fewer_seeds = (f"{self.seeds} seeds of {PAPERS_SEEDS}",) * (self.seeds < PAPERS_SEEDS)

        def result(name: str) -> Result:
            model, (traits, mean) = models[name], scores[name]
            beside = {b: Baseline(*scores[b], gain(dataset, found[name], found[b])) for b in baselines}
            stops = self.protocol == "nested" and model.patience is not None
            return Result(
                format=FORMAT_VERSION,
                command=self.command,
                corpus=self.corpus,
                test_corpus=self.test_corpus,
                model=name,
                protocol=self.protocol,
                traits=traits,
                mean=mean,
                baselines=beside,
                beats_baselines=all(baseline.gain.low > 0 for baseline in beside.values()),
                published=None if self.shuffle_labels else published(self.command, dataset.name, name),
                reduced=model.reduced + (_STOPS_EARLY,) * stops + fewer_seeds,
                stand_ins=model.stand_ins,
                notes=notes,
                per_trait=model.per_trait,
                shuffled_labels=self.shuffle_labels,
                examples=len(parts[-1].examples),
                seed=self.seed,
                hardware=describe_hardware(),
                chosen=[{t: row[TRAITS.index(t)] for t in traits} for row in found[name].chosen],
            )

        return Findings(dataset, [result(name) for name in names], found)

    def _notes(self, parts: Sequence[Dataset], names: Sequence[str], has_text: bool) -> Iterator[str]:
        if not has_text:
            yield "There is no text, and so no TF-IDF baseline."
        theirs = all(part.name in ("mypersonality", "cxd") for part in parts)
        if set(names) & set(TABLES["an-levitan"]) and not theirs:
            yield "These are not An and Levitan's tables: the models are theirs, but the corpus is not."
        if self.options.features:
            yield f"Only these feature sets are used: {', '.join(self.options.features)}."

    def _key(self, dataset: Dataset) -> str:
        """Finished trainings are not reused once the user's files or Mien have changed."""
        options = self.options
        files = [Path(name) for name in (*options.vectors, options.liwc) if name]
        files += Path(options.encoder).glob("*") if options.encoder else []
        files += [path for example in dataset.examples for path in example.recordings]
        changed = [(file, file.stat().st_mtime) for file in sorted(files)]
        return digest(self, dataset.examples, changed, version("mien"))

    def _datasets(self) -> list[Dataset]:
        """The one to train on, and for `cross` the one to test on."""
        names = [self.corpus, *filter(None, [self.test_corpus])]
        parts = [load_dataset(name, self.options.data, across_corpora=len(names) > 1) for name in names]
        require_groups(self.corpus, parts[0].groups, self.folds)
        for part in parts:
            log.info("%s: %d examples, in %d groups", part.name, len(part.examples), part.groups.max() + 1)
        if self.test_corpus:
            parts[1] = parts[1].to_test(parts[0])
        return [part.shuffled(self.seed) for part in parts] if self.shuffle_labels else parts

    def _models(self, bench: Workbench) -> list[str]:
        features = bench.features
        if not (features.has_text or features.has_sound):
            raise MienError(f"{self.corpus} and {self.test_corpus} have neither text nor audio in common.")
        names = []
        for asked in self.names:
            able = [name for name in TABLES.get(asked, [asked]) if features.has_text or name in WITHOUT_TEXT]
            if not able:
                raise MienError(f"--model {asked} needs text, and there is only audio. Try --model mlp-2.")
            names += able
        return list(dict.fromkeys(names))

    def _error(self) -> Error:
        if self.protocol == "nested":
            return squared_error
        return f1_shortfall if self.command == "ablate" else mistakes  # what the paper's table reports

    def _splits(self, parts: Sequence[Dataset]) -> list[Split]:
        groups = parts[0].groups
        if self.command == "cross":
            return [Split(np.arange(len(groups)), len(groups) + np.arange(len(parts[1].examples)), self.seed)]
        if self.command == "ablate":
            return [folds(self.protocol, groups, self.folds, self.seed + n)[0] for n in range(self.seeds)]
        return folds(self.protocol, groups, self.folds, self.seed)
