"""One explanation as a file: a table, GraphML, a picture, or a report that needs no script and no other file."""

import re
from collections.abc import Iterable, Sequence
from html import escape
from typing import Any

import networkx as nx
import pandas as pd

from glassgraph.errors import InputError, choices
from glassgraph.exporting.export import as_csv
from glassgraph.exporting.interop import to_svg
from glassgraph.model import Id, Model
from glassgraph.schema import (
    SCORE_MEANINGS,
    Explanation,
    Fidelity,
    ModelInfo,
    figure,
    percent,
    shown_cell,
    signed,
    subject,
    verdict,
)

MEDIA_TYPES = {"csv": "text/csv", "graphml": "application/graphml+xml", "svg": "image/svg+xml", "html": "text/html"}
_ROWS = 25
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_STYLE = """
body { max-width: 760px; margin: 32px auto; padding: 0 16px; font: 14px/1.5 system-ui, sans-serif; color: #1c2230; }
h1 { font-size: 22px; } h2 { margin: 26px 0 6px; font-size: 15px; } p, td { overflow-wrap: anywhere; }
table { width: 100%; border-collapse: collapse; } th { color: #626b7c; font-weight: 400; }
th, td { padding: 4px 12px 4px 0; border-bottom: 1px solid #dfe2ea; text-align: left; vertical-align: top; }
svg { display: block; width: 100%; max-width: 620px; height: auto; margin: auto; } .muted { color: #626b7c; }
"""


def render(model: Model, suffix: str, node: Id, budget: float | None = None, **options: Any) -> str:
    if suffix not in MEDIA_TYPES:
        raise InputError(f"An explanation cannot be written as {suffix!r}. {choices(suffix, MEDIA_TYPES)}")
    shown = model.explain(node, budget, **options)
    if suffix == "csv":
        return as_csv(table(shown))
    if suffix == "html":
        return report(model.info, shown, model.fidelity(node, budget))
    return _NOT_XML.sub("\ufffd", to_svg(shown, standalone=True) if suffix == "svg" else graphml(shown))


def table(shown: Explanation) -> pd.DataFrame:
    """A row for each edge of the rationale; for an additive model, for each term of the score."""
    if shown.explains:
        ends = {"(intercept)": shown.intercept, "(other features)": shown.remainder}
        rows = [one.model_dump() for one in shown.features] + [
            {"name": name, "contribution": value} for name, value in ends.items()
        ]
        return pd.DataFrame(rows, columns=["name", "value", "filtered_value", "contribution"])
    columns = ["source", "target", "mask", "importance", "flow"]
    own = pd.DataFrame([edge.values for edge in shown.edges]).add_prefix("edge ")
    return pd.DataFrame([edge.model_dump() for edge in shown.edges], columns=columns).join(own)


def graphml(shown: Explanation) -> str:
    """GraphML takes no lists, so attention and an edge's columns get an attribute each."""
    graph = nx.DiGraph(
        prediction=shown.prediction.label,
        **shown.model_dump(include={"model", "node", "budget", "summary", "fingerprint"}, exclude_none=True),
    )
    graph.add_nodes_from((node.id, node.model_dump(exclude={"id"}, exclude_none=True)) for node in shown.nodes)
    for edge in shown.edges:
        fields = edge.model_dump(exclude={"source", "target", "attention", "values"}, exclude_none=True)
        fields |= {f"attention {layer}": value for layer, value in enumerate(edge.attention, 1)}
        graph.add_edges_from(
            [
                (
                    edge.source,
                    edge.target,
                    fields | {f"edge {name}": cell for name, cell in edge.values.items() if cell is not None},
                )
            ]
        )
    return "\n".join(nx.generate_graphml(graph))


def _section(title: str, headers: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    body = "".join(f"<tr>{''.join(f'<td>{escape(cell)}</td>' for cell in row)}</tr>" for row in rows)
    head = "".join(f"<th>{escape(header)}</th>" for header in headers)
    return f"<h2>{escape(title)}</h2><table><tr>{head}</tr>{body}</table>" if body else ""


def report(info: ModelInfo, shown: Explanation, scores: Fidelity) -> str:
    title = escape(f"{shown.name or f'{info.data.unit.title()} {shown.node}'}: {verdict(shown.prediction)}")
    reasons = [
        (
            one.text,
            "; ".join(
                f"{other.id}: " + ", ".join(f"{name} {shown_cell(cell)}" for name, cell in other.values.items())
                for other in one.nodes
            ),
        )
        for one in shown.reasons
    ]
    terms = [(one.name, figure(one.filtered_value), signed(one.contribution)) for one in shown.features]
    if shown.explains:
        ends = {"intercept": shown.intercept, "other features": shown.remainder, "total": shown.explains.value}
        terms += [(name, "", signed(value or 0)) for name, value in ends.items()]
    nodes = [
        (
            one.id,
            one.name or "",
            str(one.hop),
            percent(one.importance) if one.contribution is None else signed(one.contribution),
        )
        for one in shown.nodes[:_ROWS]
    ]
    measured = [
        (
            name,
            *("n/a" if value is None else f"{value:z.2f}" for value in (score.value, score.random)),
            score.note or meaning,
        )
        for field, (name, meaning) in SCORE_MEANINGS.items()
        if (score := getattr(scores, field, None))
    ]
    more = len(shown.nodes[_ROWS:]) + shown.omitted.nodes
    origin = (
        f"Id {shown.node}. {info.name}: {info.title}, {info.recipe} recipe, budget {shown.budget:g} "
        f"({info.budget.unit}). Fingerprint {info.fingerprint}."
    )
    limits = "".join(f"<li>{escape(note)}</li>" for note in (*scores.warnings, *info.limits))
    parts = [
        f"<h1>{title}</h1><p>{escape(shown.summary)}</p>{to_svg(shown)}",
        _section("Reasons", ("Reason", "Values"), reasons),
        _section(
            f"Score for {subject(shown.explains)}" if shown.explains else "",
            ("Feature", "Filtered value", "Contribution"),
            terms,
        ),
        _section("Nodes", ("Id", "Name", "Steps", "Supplied" if shown.explains else "Share of attention"), nodes),
        f'<p class="muted">and {more:,} more</p>' * bool(more),
        _section("Can I trust it?", ("Score", "This", "Random", "Meaning"), measured),
        f"<h2>What this does not show</h2><ul>{limits}</ul>",
        f'<p class="muted">{escape(origin)}</p>',
    ]
    head = f'<meta charset="utf-8"><meta name="viewport" content="width=device-width"><title>{title}</title>'
    body = f"<body><main>{''.join(parts)}</main></body>"
    return f'<!doctype html><html lang="en"><head>{head}<style>{_STYLE}</style></head>{body}</html>\n'
