"""How numbers and users' text are written, in summaries, terminals, pages and tables alike."""

import re

from glassgraph.schema.rationale import Explained, Prediction
from glassgraph.schema.scores import Performance
from glassgraph.schema.vocabulary import Cell

_NUMBER = re.compile(r"[+-]?\d+(\.\d+)?")

NO_BETTER = "A random rationale of the same size does as well or better."

SCORE_MEANINGS = {
    "rdt_fidelity": ("RDT-fidelity", "How often the verdict survives noise on the rest."),
    "entropy": ("Entropy", "How spread out the explanation is; lower is sharper."),
    "agreement": ("Agreement", "1 if the rationale alone gives the full verdict."),
    "sufficiency": ("Sufficiency", "Change in confidence with the rationale alone."),
    "necessity": ("Necessity", "Fall in confidence when the rationale is removed."),
    "precision": ("Precision", "Share of the kept edges that are ground truth."),
    "recall": ("Recall", "Share of the ground-truth edges that are kept."),
    "auc": ("AUC", "How well the explanation ranks the ground truth above the rest."),
    "edge_accuracy": (
        "Edge accuracy",
        "Share of edges whose importance is above 0.5 exactly if they are ground truth.",
    ),
}
"""A title and a sentence for each score. Those that the methods' papers report come first."""


def percent(share: float) -> str:
    """Write a share as a whole percentage that never rounds to certainty."""
    if 0.995 <= share < 1:
        return ">99%"
    if 0 < share <= 0.005:
        return "<1%"
    return f"{share:.0%}"


def figure(value: float) -> str:
    """Write three significant digits, but every digit before the point. A year gets no comma."""
    if abs(value) < 100:
        return f"{value:z.3g}"
    if abs(value) < 10_000:
        return f"{value:.0f}"
    return f"{value:,.0f}"


def shown_cell(cell: Cell) -> str:
    """Write a table's value for a sentence."""
    if cell is None:
        return "missing"
    if isinstance(cell, bool):
        return "yes" if cell else "no"
    if isinstance(cell, float):
        # Values are held as float32, so an eighth digit is rounding noise.
        cell = float(f"{cell:.7g}")
    if isinstance(cell, str) or abs(cell) < 10_000:
        return str(cell)
    return f"{cell:,}"


def signed(value: float) -> str:
    """Write a contribution with its sign. Two decimals suit a logit, unless it is tiny or large."""
    sign = "−" if value < 0 else "+"
    size = abs(value)
    if 0 < size < 0.005:
        return f"{sign}{size:.1g}"
    if size < 10:
        return f"{sign}{size:.2f}"
    return f"{sign}{figure(size)}"


def verdict(said: Prediction) -> str:
    """Write a class with its probability, as in "mule (97%)", or else a predicted value."""
    if not said.probabilities:
        return said.label
    return f"{said.label} ({percent(said.probabilities[said.label])})"


def ranking(scores: Performance) -> str:
    """Say how well the positive class is found, if there is one."""
    if scores.pr_auc is None or scores.prevalence is None or scores.threshold is None:
        return ""
    depths = ", ".join(f"{percent(one.precision)} in the top {one.k:,}" for one in scores.precision_at)
    hits = "" if scores.hits_at_100 is None else f", and Hits@100 is {scores.hits_at_100:.3f}"
    return (
        f"PR-AUC for {scores.positive} is {scores.pr_auc:.2f} (at random {scores.prevalence:.2g}){hits}. "
        f"The precision is {depths}. "
        f"It is predicted from {percent(scores.threshold)} up; the calibration error is {scores.calibration_error:.2g}."
    )


def subject(explains: Explained) -> str:
    """Name what contributions count towards."""
    if explains.versus is None:
        return explains.label
    return f"{explains.label} rather than {explains.versus}"


def counted(count: int, noun: str) -> str:
    """Write a count with a regular noun, as in "1 edge" and "1,200 edges"."""
    ending = "" if count == 1 else "s"
    return f"{count:,} {noun}{ending}"


def spreadsheet_text(text: str) -> str:
    """Put an apostrophe before anything that a spreadsheet would run as a formula."""
    looks_like_formula = len(text) > 1 and text.lstrip().startswith(("=", "+", "-", "@"))
    if looks_like_formula and not _NUMBER.fullmatch(text):
        return f"'{text}"
    return text
