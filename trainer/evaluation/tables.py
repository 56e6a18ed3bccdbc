"""Figures with bootstrap intervals, and the tables that hold them."""

from collections.abc import Callable, Hashable, Sequence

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

    def markdown(self) -> str:
        columns = list(next(iter(self.rows.values())))
        cells = [["", *columns]]
        cells += [[name, *(_spelled(row[column]) for column in columns)] for name, row in self.rows.items()]
        widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
        cells.insert(1, ["-" * width for width in widths])
        lines = [f"| {' | '.join(map(str.ljust, row, widths))} |" for row in cells]
        verdict = [f"\nTarget: {self.target}. {'Met' if self.met else 'MISSED'}."] if self.target else []
        return "\n".join([self.title, "", *lines, *verdict])


def bootstrap(names: Sequence[str], statistic: Callable[[Array], Array], groups: Sequence[Hashable]) -> Row:
    """`statistic` takes the indices of items, which are resampled a group at a time."""
    members: dict[Hashable, list[int]] = {}
    for index, group in enumerate(groups):
        members.setdefault(group, []).append(index)
    pools = list(members.values())
    draws = np.random.default_rng(0).integers(len(pools), size=(_RESAMPLES, len(pools))).tolist()
    resampled = [statistic(np.array([index for pool in draw for index in pools[pool]])) for draw in draws]
    figures = np.vstack([statistic(np.arange(len(groups))), np.percentile(resampled, [2.5, 97.5], axis=0)])
    return {name: Figure(*column) for name, column in zip(names, figures.T.round(4).tolist(), strict=True)}


def means(names: Sequence[str], values: Array, groups: Sequence[Hashable] | None = None) -> Row:
    """The mean of each column."""
    return bootstrap(names, lambda rows: values[rows].mean(axis=0), groups or range(len(values)))


def correlations(left: Array, right: Array) -> Array:
    """Pearson's r, column by column. A constant column gets 0."""
    left, right = left - left.mean(axis=0), right - right.mean(axis=0)
    found: Array = (left * right).sum(axis=0) / (
        np.sqrt((left**2).sum(axis=0) * (right**2).sum(axis=0)) + 1e-12
    )
    return found


def _spelled(figure: Figure) -> str:
    places = 3 if max(abs(figure.low), abs(figure.high)) < 0.05 else 2
    if figure.low == figure.high:
        return f"{figure.value:.{places}f}"
    return f"{figure.value:.{places}f} ({figure.low:.{places}f}, {figure.high:.{places}f})"
