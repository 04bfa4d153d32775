"""How numbers and users' text are written, in summaries, terminals, pages and tables alike."""

import re

from glassgraph.schema.rationale import Explained, Prediction
from glassgraph.schema.scores import Performance
from glassgraph.schema.vocabulary import Cell

_NUMBER = re.compile(r"[+-]?\d+(\.\d+)?")

SCORE_MEANINGS = {
    "agreement": ("Agreement", "1 if the rationale alone gives the full verdict."),
    "sufficiency": ("Sufficiency", "Change in confidence with the rationale alone."),
    "necessity": ("Necessity", "Fall in confidence when the rationale is removed."),
    "rdt_fidelity": ("RDT-fidelity", "How often the verdict survives noise on the rest."),
    "entropy": ("Entropy", "How spread out the explanation is; lower is sharper."),
    "precision": ("Precision", "Share of the kept edges that are ground truth."),
    "recall": ("Recall", "Share of the ground-truth edges that are kept."),
    "auc": ("AUC", "How well the explanation ranks the ground truth above the rest."),
    "edge_accuracy": (
        "Edge accuracy",
        "Share of edges whose importance is above 0.5 exactly if they are ground truth.",
    ),
}
"""A title and a sentence for each score."""


def percent(share: float) -> str:
    """A whole percentage that never rounds to certainty."""
    if 0.995 <= share < 1:
        return ">99%"
    return "<1%" if 0 < share <= 0.005 else f"{share:.0%}"


def figure(value: float) -> str:
    """Three significant digits, but every digit before the point. A year gets no comma."""
    if abs(value) < 100:
        return f"{value:z.3g}"
    return f"{value:,.0f}" if abs(value) >= 10_000 else f"{value:.0f}"


def shown_cell(cell: Cell) -> str:
    """A table's value in a sentence."""
    if cell is None or isinstance(cell, bool):
        return {None: "missing", True: "yes", False: "no"}[cell]
    return cell if isinstance(cell, str) else f"{cell:,}" if abs(cell) >= 10_000 else str(cell)


def signed(value: float) -> str:
    """A contribution. Two decimals suit a logit, unless it is tiny or large."""
    size = (
        f"{abs(value):.1g}"
        if 0 < abs(value) < 0.005
        else f"{abs(value):.2f}"
        if abs(value) < 10
        else figure(abs(value))
    )
    return f"{'−' if value < 0 else '+'}{size}"


def verdict(said: Prediction) -> str:
    return f"{said.label} ({percent(said.probabilities[said.label])})" if said.probabilities else said.label


def ranking(scores: Performance) -> str:
    """How well the positive class is found, if there is one."""
    if scores.pr_auc is None or scores.prevalence is None or scores.threshold is None:
        return ""
    depths = ", ".join(f"{percent(one.precision)} of the top {one.k:,}" for one in scores.precision_at)
    return (
        f"PR-AUC for {scores.positive} is {scores.pr_auc:.2f} (at random {scores.prevalence:.2g}). Right are {depths}. "
        f"It is predicted from {percent(scores.threshold)} up; the calibration error is {scores.calibration_error:.2g}."
    )


def subject(explains: Explained) -> str:
    """What contributions count towards."""
    return explains.label if explains.versus is None else f"{explains.label} rather than {explains.versus}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def spreadsheet_text(text: str) -> str:
    """With an apostrophe before anything that a spreadsheet would run as a formula."""
    runs = text.lstrip().startswith(("=", "+", "-", "@")) and len(text) > 1 and not _NUMBER.fullmatch(text)
    return f"'{text}" if runs else text
