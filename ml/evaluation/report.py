"""Evaluations as text: a table, and a report folder."""

import csv
from collections.abc import Sequence
from pathlib import Path

from ml.evaluation.summary import FIGURE_TITLES, Scored
from ml.models.bundle import Bundle
from ml.models.description import Evaluation, Figure


def markdown_table(evaluations: Sequence[Evaluation]) -> str:
    """A column for each evaluation, with 95% intervals in brackets."""
    rows = [
        ["", *(evaluation.name for evaluation in evaluations)],
        ["---"] * (len(evaluations) + 1),
        ["Images (patients)", *(f"{e.images} ({e.patients})" for e in evaluations)],
    ]
    for key, title in FIGURE_TITLES.items():
        cells = [_cell(key, evaluation.figures.get(key)) for evaluation in evaluations]
        if any(cells):
            rows.append([title, *cells])
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def _cell(key: str, figure: Figure | None) -> str:
    if figure is None:
        return ""
    style = ".3f" if key in ("auc", "calibration_error") else ".1%"
    return f"{figure.value:{style}} ({figure.low:{style}} to {figure.high:{style}})"


def write_report(
    folder: Path, bundle: Bundle, evaluation: Evaluation, scored: Sequence[Scored]
) -> None:
    (folder / "report.md").write_text(
        f"# Evaluation of {bundle.identity}\n\n{markdown_table([evaluation])}\n\n"
        "Brackets hold 95% intervals, from a bootstrap over patients.\n",
        encoding="utf-8",
    )
    with (folder / "predictions.csv").open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(["path", "label", "p_malignant", "verdict", "entropy", "needs_review"])
        for case, p, verdict, uncertainty, _ in scored:
            # An absolute path cannot start like a spreadsheet formula.
            row = (case.path.absolute(), case.label, f"{p:.4f}", verdict)
            writer.writerow([*row, f"{uncertainty.entropy:.4f}", uncertainty.needs_review])
