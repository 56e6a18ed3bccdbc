"""Figures with bootstrap intervals, and the tables that hold them."""

import warnings
from collections.abc import Callable, Hashable, Mapping, Sequence

import msgspec
import numpy as np

from mien.model.bundle import Array

_RESAMPLES = 1000


class Figure(msgspec.Struct, frozen=True):
    """A value and its 95% interval."""

    value: float
    low: float
    high: float


Row = dict[str, Figure]


class Table(msgspec.Struct, frozen=True):
    title: str
    rows: dict[str, Row]
    target: str | None = None
    met: bool | None = None
    #: Whether the model is better than the baselines, in words.
    verdict: str | None = None

    def markdown(self) -> str:
        columns = list(next(iter(self.rows.values())))
        cells = [["", *columns]]
        cells += [[name, *(_spelled(row[column]) for column in columns)] for name, row in self.rows.items()]
        target = self.target and f"Target: {self.target}. {'Met' if self.met else 'MISSED'}."
        return "\n\n".join(filter(None, [self.title, markdown_table(cells), target, self.verdict]))


def markdown_table(cells: Sequence[Sequence[str]]) -> str:
    """The first row is the header."""
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    rows = [cells[0], ["-" * width for width in widths], *cells[1:]]
    return "\n".join(f"| {' | '.join(map(str.ljust, row, widths))} |" for row in rows)


def verdict(model: str, gains: Mapping[str, Figure], measure: str) -> str:
    """`gains` are over each baseline. One counts only if all of its interval is above 0."""
    baseline, gain = min(gains.items(), key=lambda item: (item[1].low > 0, item[1].value))
    finding = "beats every baseline" if gain.low > 0 else "is no better than the baseline"
    interval = f"{gain.low:+.3f}, {gain.high:+.3f}"
    return f"{model} {finding}: {gain.value:+.3f} ({interval}) in mean {measure} against {baseline}."


def bootstrap(names: Sequence[str], statistic: Callable[[Array], Array], groups: Sequence[Hashable]) -> Row:
    """`statistic` takes the indices of items, which are resampled a group at a time."""
    numbers: dict[Hashable, int] = {}
    places = np.array([numbers.setdefault(group, len(numbers)) for group in groups])
    items, rng = np.arange(len(groups)), np.random.default_rng(0)
    draws = (rng.integers(len(numbers), size=len(numbers)) for _ in range(_RESAMPLES))
    resampled = [statistic(items.repeat(np.bincount(draw, minlength=len(numbers))[places])) for draw in draws]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)  # a trait without labels has no figure
        figures = np.vstack([statistic(items), np.nanpercentile(resampled, [2.5, 97.5], axis=0)])
    return {name: Figure(*column) for name, column in zip(names, figures.T.round(4).tolist(), strict=True)}


def means(names: Sequence[str], values: Array, groups: Sequence[Hashable] | None = None) -> Row:
    """The mean of each column."""
    return bootstrap(names, lambda rows: values[rows].mean(axis=0), groups or range(len(values)))


def correlations(left: Array, right: Array) -> Array:
    """Pearson's r, column by column, over the rows where `right` is known. A constant column gets 0."""
    known = ~np.isnan(right)
    left, right = (np.where(known, side, 0) for side in (left, right))
    left, right = ((side - side.sum(axis=0) / known.sum(axis=0).clip(1)) * known for side in (left, right))
    found: Array = (left * right).sum(axis=0) / (
        np.sqrt((left**2).sum(axis=0) * (right**2).sum(axis=0)) + 1e-12
    )
    return found


def _spelled(figure: Figure) -> str:
    if np.isnan(figure.value):
        return "-"
    places = 3 if max(abs(figure.low), abs(figure.high)) < 0.05 else 2
    if figure.low == figure.high:
        return f"{figure.value:.{places}f}"
    return f"{figure.value:.{places}f} ({figure.low:.{places}f}, {figure.high:.{places}f})"
