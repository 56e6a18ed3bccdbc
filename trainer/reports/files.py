"""The three files of a run."""

from collections.abc import Iterator
from pathlib import Path

import jinja2
import msgspec
import numpy as np

from mien import TRAITS
from trainer.experiments.metrics import METRICS
from trainer.experiments.results import Findings, as_json
from trainer.reports.plots import accuracy_plot, curve_plots
from trainer.reports.summary import by_trait, summarise


def write_files(findings: Findings, out: Path) -> None:
    (out / "result.json").write_bytes(msgspec.json.format(as_json(findings.results)) + b"\n")
    (out / "predictions.jsonl").write_bytes(msgspec.json.Encoder().encode_lines(_predictions(findings)))
    (out / "report.html").write_text(_report(findings), "utf-8")


def _predictions(findings: Findings) -> Iterator[dict[str, object]]:
    """They name each example, and hold none of its text."""
    places = {trait: TRAITS.index(trait) for trait in findings.results[0].traits}
    for model, found in findings.predictions.items():
        for row, split, probabilities in zip(found.rows, found.splits, found.probabilities, strict=True):
            example, labels = findings.dataset.examples[row], findings.dataset.labels[row]
            yield {
                "model": model,
                "fold": int(split),
                "example": int(row),
                "conversation": example.chat,
                "speaker": example.speaker,
                "group": example.group,
                "labels": {t: None if np.isnan(labels[n]) else int(labels[n]) for t, n in places.items()},
                "probabilities": {trait: float(probabilities[n]) for trait, n in places.items()},
            }


def _report(findings: Findings) -> str:
    summary, (roc, calibration) = summarise(findings.results), curve_plots(findings)
    pages = jinja2.Environment(loader=jinja2.PackageLoader("trainer.reports", "."), autoescape=True)
    return pages.get_template("report.html").render(
        summary=summary,
        details=[by_trait(summary.lines, metric) for metric in METRICS],
        accuracy=accuracy_plot(summary.lines),
        roc=roc,
        calibration=calibration,
        results=findings.results,
    )
