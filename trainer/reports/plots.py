"""The report's plots, as SVG."""

import base64
import io
from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from sklearn.calibration import calibration_curve
from sklearn.metrics import roc_curve

from mien import TRAITS
from trainer.experiments.results import Findings
from trainer.models.names import TITLES
from trainer.reports.summary import Line

_GREY = "0.55"


def accuracy_plot(lines: Sequence[Line]) -> str:
    figure, panels = _panels([*lines[0].traits, "mean"], height=1.1 + 0.3 * len(lines))
    for trait, panel in panels.items():
        for place, line in enumerate(lines):
            scores = line.traits.get(trait, line.mean)
            panel.plot(scores.intervals["accuracy"], [place, place], color="C0")
            panel.plot(scores.accuracy, place, "o", color="C0")
            if (theirs := line.published) and theirs.metric == "accuracy":
                panel.plot(theirs.traits.get(trait, theirs.mean), place, "x", color="C3")
            if line.name == "majority":
                panel.axvline(scores.accuracy, color=_GREY, linestyle=":")
        panel.set(yticks=range(len(lines)), yticklabels=[TITLES[line.name] for line in lines])
        panel.set(ylim=(len(lines) - 0.5, -0.5), xlabel="accuracy")
    return _as_address(figure)


def curve_plots(findings: Findings) -> tuple[str, str]:
    """ROC and calibration curves of each model that was asked for."""
    traits = list(findings.results[0].traits)
    (roc, roc_panels), (calibration, calibration_panels) = (_panels(traits, height=3.1) for _ in range(2))
    for trait in traits:
        for result in findings.results:
            found, place = findings.predictions[result.model], TRAITS.index(trait)
            truth = findings.dataset.labels[found.rows, place]
            truth, scores = truth[~np.isnan(truth)], found.probabilities[~np.isnan(truth), place].clip(0, 1)
            if np.ptp(truth):
                roc_panels[trait].plot(*roc_curve(truth, scores)[:2], label=TITLES[result.model])
                shares, predicted = calibration_curve(truth, scores, n_bins=6, strategy="quantile")
                calibration_panels[trait].plot(predicted, shares, ".-", label=TITLES[result.model])
    for figure, panels, (across, up) in (
        (roc, roc_panels, ("false positives", "true positives")),
        (calibration, calibration_panels, ("predicted", "share that is high")),
    ):
        for panel in panels.values():
            panel.plot([0, 1], [0, 1], color=_GREY, linestyle=":")
            panel.set(xlabel=across, aspect="equal")
        first = panels[traits[0]]
        first.set(ylabel=up)
        figure.legend(*first.get_legend_handles_labels(), loc="outside lower center", ncols=8, frameon=False)
    return _as_address(roc), _as_address(calibration)


def _panels(titles: Sequence[str], height: float) -> tuple[Figure, dict[str, Axes]]:
    figure = Figure((12, height), layout="constrained")
    panels = dict(zip(titles, figure.subplots(1, len(titles), sharey=True, squeeze=False)[0], strict=True))
    for title, panel in panels.items():
        panel.set_title(title, fontsize="medium")
        panel.spines[["top", "right"]].set_visible(False)
    return figure, panels


def _as_address(figure: Figure) -> str:
    """So that the report is one file."""
    figure.savefig(svg := io.BytesIO(), format="svg", metadata={"Date": None})
    return "data:image/svg+xml;base64," + base64.b64encode(svg.getvalue()).decode()
