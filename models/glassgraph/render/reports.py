"""One explanation as a file: a table, GraphML, a picture, or a report that needs no script and no other file."""

from typing import Any

import networkx as nx
import pandas as pd

from glassgraph.errors import InputError, choices
from glassgraph.model import Id, Model
from glassgraph.render import notes, templating
from glassgraph.render.exports import as_csv
from glassgraph.render.formula import formula_svg
from glassgraph.render.picture import to_svg
from glassgraph.schema import Explanation, Fidelity, ModelInfo
from glassgraph.schema.interop import xml_text

MEDIA_TYPES = {"csv": "text/csv", "graphml": "application/graphml+xml", "svg": "image/svg+xml", "html": "text/html"}
_LISTED_NODES = 25
_SCORED_OPTIONS = ("label", "versus", "smallest")


def render(model: Model, suffix: str, node: Id, budget: float | None = None, **options: Any) -> str:
    """Explain a node, and return the text of a file.

    Args:
        model: The model to ask.
        suffix: The format, which is a key of `MEDIA_TYPES`.
        node: The node's id, or in a graph task the graph's.
        budget: By default, the model's.
        options: As for `Model.explain`.
    """
    if suffix not in MEDIA_TYPES:
        raise InputError(f"An explanation cannot be written as {suffix!r}. {choices(suffix, MEDIA_TYPES)}")
    shown = model.explain(node, budget, **options)
    if suffix == "csv":
        return as_csv(table(shown))
    if suffix == "graphml":
        return graphml(shown)
    if suffix == "svg":
        return to_svg(shown, standalone=True)
    scored = {name: options[name] for name in _SCORED_OPTIONS if name in options}
    return report(model.info, shown, model.fidelity(node, budget, **scored))


def table(shown: Explanation) -> pd.DataFrame:
    """Return a row for each edge of the rationale; for an additive model, for each term of the score."""
    if shown.explains:
        rows = [feature.model_dump() for feature in shown.features]
        rows.append({"name": "(intercept)", "contribution": shown.intercept})
        rows.append({"name": "(other features)", "contribution": shown.remainder})
        return pd.DataFrame(rows, columns=["name", "value", "filtered_value", "contribution", "own_reading", "reading"])
    columns = ["source", "target", "mask", "importance", "flow"]
    edges = pd.DataFrame([edge.model_dump() for edge in shown.edges], columns=columns)
    return edges.join(pd.DataFrame([edge.values for edge in shown.edges]).add_prefix("edge "))


def graphml(shown: Explanation) -> str:
    """Return the listed nodes and edges as a GraphML document."""
    graph = shown.to_networkx()
    return xml_text("\n".join(nx.generate_graphml(graph)))


def report(info: ModelInfo, shown: Explanation, scores: Fidelity) -> str:
    """Return an HTML page with the explanation, its scores and the model's limits."""
    warnings = [*notes.changed_verdict(shown), *shown.warnings, *notes.score_warnings(scores), *info.data.warnings]
    return templating.render(
        "report.html",
        info=info,
        shown=shown,
        summary=notes.summary_beside_assurances(shown),
        assurances=notes.assurances(shown),
        warnings=list(dict.fromkeys(warnings)),
        picture=to_svg(shown),
        formula=formula_svg,
        feature_values=notes.feature_values,
        scores=notes.score_rows(scores),
        score_notes=notes.score_notes(scores),
        nodes=shown.nodes[:_LISTED_NODES],
        unlisted_nodes=len(shown.nodes[_LISTED_NODES:]) + shown.omitted.nodes,
    )
