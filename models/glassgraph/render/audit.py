"""An audit as rows of text, which a terminal and a page both show, and as one HTML file."""

from glassgraph.render import templating
from glassgraph.schema import ModelInfo, figure
from glassgraph.schema.audit import Audit, Estimate
from glassgraph.schema.patterns import Patterns

Table = tuple[list[str], list[list[str]]]
"""The columns' titles, and the rows."""


def tables(audit: Audit) -> dict[str, Table]:
    """Return the audit's tables that have rows, by their headings."""
    names = list(dict.fromkeys(score.name for group in audit.groups for score in group.scores))
    groups = []
    for group in audit.groups:
        scores = {score.name: _with_interval(score) for score in group.scores}
        groups.append([group.name, f"{group.count:,}", *(scores.get(name, "–") for name in names)])
    bins = [
        [f"{figure(one.low)} to {figure(one.high)}", f"{one.count:,}", figure(one.predicted), figure(one.observed)]
        for one in audit.reliability
    ]
    found = {
        "Test scores, with 95% intervals": (
            ["Score", "Value"],
            [[_capitalised(score.name), _with_interval(score)] for score in audit.scores],
        ),
        f"Reliability of {audit.reliability_of}": (["Bin", "Items", "Predicted", "Observed"], bins),
        f"By {audit.by}, with 95% intervals": (["Group", "Items", *map(_capitalised, names)], groups),
    }
    return {heading: table for heading, table in found.items() if table[1]}


def audit_as_html(audit: Audit, info: ModelInfo, patterns: Patterns) -> str:
    """Return an HTML page of a model's audit and its patterns, which needs no script and no other file."""
    return templating.render("audit.html", audit=audit, info=info, patterns=patterns, tables=tables(audit))


def _with_interval(score: Estimate) -> str:
    write = "{:.2f}".format if score.high <= 1 and score.name != "RMSE" else figure
    return f"{write(score.value)} ({write(score.low)} to {write(score.high)})"


def _capitalised(name: str) -> str:
    return name[0].upper() + name[1:]
