"""The tables and sentences that tell a run's results, for the terminal and the report alike."""

from collections.abc import Callable, Iterator, Sequence
from math import isnan
from string import ascii_lowercase
from typing import NamedTuple

from trainer.evaluation.tables import markdown_table, verdict
from trainer.experiments.metrics import METRICS, Scores
from trainer.experiments.protocols import MEANINGS
from trainer.experiments.published import Published
from trainer.experiments.results import Result
from trainer.models.names import TITLES


class Grid(NamedTuple):
    caption: str
    #: The first row is the header.
    cells: list[list[str]]


class Line(NamedTuple):
    """A model or a baseline."""

    name: str
    label: str
    traits: dict[str, Scores]
    mean: Scores
    published: Published | None = None


class Summary(NamedTuple):
    title: str
    protocol: str
    lines: list[Line]
    grids: list[Grid]
    remarks: list[str]

    def markdown(self) -> str:
        tables = [f"{grid.caption}\n\n{markdown_table(grid.cells)}" for grid in self.grids]
        return "\n\n".join([f"{self.title}\n{self.protocol}", *tables, "\n".join(self.remarks)])


def summarise(results: Sequence[Result]) -> Summary:
    first = results[0]
    letters = dict(zip(dict.fromkeys(m for r in results for m in _marks(r)), ascii_lowercase, strict=False))

    def label(result: Result) -> str:
        own = ",".join(sorted(letters[mark] for mark in _marks(result)))
        return TITLES[result.model] + ", one a trait" * result.per_trait + f" [{own}]" * bool(own)

    lines = [Line(r.model, label(r), r.traits, r.mean, r.published) for r in results]
    others = {name: found for name, found in first.baselines.items() if all(name != r.model for r in results)}
    lines += [Line(name, TITLES[name], found.traits, found.mean) for name, found in others.items()]

    sources = dict.fromkeys(f"Published: {r.published.source}." for r in results if r.published)
    verdicts = [
        verdict(TITLES[r.model], {TITLES[name]: b.gain for name, b in r.baselines.items()}, "accuracy")
        for r in results
        if r.model not in r.baselines
    ]
    return Summary(
        _title(first),
        f"Protocol: {first.protocol}. {MEANINGS[first.protocol]}",
        lines,
        [_over_seeds(lines), _overview(lines)] if first.command == "ablate" else [_overview(lines)],
        [*(f"[{letter}] {mark}" for mark, letter in letters.items()), *sources, *first.notes, *verdicts],
    )


def by_trait(lines: Sequence[Line], metric: str) -> Grid:
    def cell(scores: Scores) -> str:
        low, high = scores.intervals[metric]
        return f"{_number(getattr(scores, metric))} ({_number(low)}, {_number(high)})"

    rows = _rows(lines, metric, lambda line: [*map(cell, [*line.traits.values(), line.mean])])
    return Grid(
        f"Each trait's {METRICS[metric]}, with 95% intervals.", [["", *lines[0].traits, "mean"], *rows]
    )


def _overview(lines: Sequence[Line]) -> Grid:
    def cells(line: Line) -> list[str]:
        means = [(getattr(line.mean, metric), *line.mean.intervals[metric]) for metric in METRICS]
        by_trait = [_number(scores.accuracy) for scores in line.traits.values()]
        return [*by_trait, *(f"{_number(mean)} ±{_number((high - low) / 2)}" for mean, low, high in means)]

    header = ["", *_initials(lines), *METRICS.values()]
    rows = [row + [""] * (len(header) - len(row)) for row in _rows(lines, "accuracy", cells)]
    return Grid("Each trait's accuracy, then means over the traits. ± spans a 95% interval.", [header, *rows])


def _over_seeds(lines: Sequence[Line]) -> Grid:
    def cell(scores: Scores) -> str:
        assert scores.over_seeds
        return " ±".join(map(_number, scores.over_seeds["f1"]))

    rows = _rows(lines, "f1", lambda line: [*map(cell, [*line.traits.values(), line.mean])])
    return Grid("F1: the mean ± the standard deviation over seeds.", [["", *_initials(lines), "mean"], *rows])


def _rows(lines: Sequence[Line], metric: str, cells: Callable[[Line], list[str]]) -> Iterator[list[str]]:
    for line in lines:
        yield [line.label, *cells(line)]
        if (theirs := line.published) and theirs.metric == metric:
            figures = [*(theirs.traits[trait] for trait in line.traits), theirs.mean]
            yield [f"{TITLES[line.name]}, as published", *map(_number, figures)]


def _title(result: Result) -> str:
    if result.test_corpus:
        return (
            f"Trained on {result.corpus}, and tested on {result.examples:,} examples of {result.test_corpus}"
        )
    parts = "seeds, each tested on a tenth" if result.command == "ablate" else "folds"
    return f"{result.corpus}: {result.examples:,} examples, {len(result.chosen)} {parts}"


def _marks(result: Result) -> list[str]:
    return [*(f"Reduced: {m}." for m in result.reduced), *(f"A stand-in: {m}." for m in result.stand_ins)]


def _initials(lines: Sequence[Line]) -> list[str]:
    return [trait[0].upper() for trait in lines[0].traits]


def _number(value: float) -> str:
    return "-" if isnan(value) else f"{value:.3f}"
