"""One explanation as a file: a table, GraphML, a picture, or a report that needs no script and no other file."""

from collections.abc import Callable

import pandas as pd

from glassgraph.errors import InputError, choices
from glassgraph.render import notes, templating
from glassgraph.render.files import as_csv, graph_text
from glassgraph.render.formula import formula_svg
from glassgraph.render.picture import picture_options, to_svg
from glassgraph.schema import Explanation, Fidelity, ModelInfo

MEDIA_TYPES = {"csv": "text/csv", "graphml": "application/graphml+xml", "svg": "image/svg+xml", "html": "text/html"}
_LISTED_NODES = 25


def as_file(form: str, info: ModelInfo, explain: Callable[..., Explanation], scores: Callable[[], Fidelity]) -> str:
    """Return an explanation as the text of a file.

    Args:
        form: A key of `MEDIA_TYPES`.
        info: Of the model that gave it.
        explain: Gives the explanation, with any further options of `Model.explain`.
        scores: Works out its scores, which only the report shows.
    """

    def picture(standalone: bool) -> str:
        return to_svg(explain(**picture_options(info)), standalone, info.data.has_arrows)

    match form:
        case "csv":
            return as_csv(table(explain()))
        case "graphml":
            return graph_text(explain().to_networkx(), form)
        case "svg":
            return picture(standalone=True)
        case "html":
            return report(info, explain(pattern=True), scores(), picture(standalone=False))
    raise InputError(f"An explanation cannot be written as {form!r}. {choices(form, MEDIA_TYPES)}")


def table(shown: Explanation) -> pd.DataFrame:
    """Return a row for each edge of the rationale; for an additive model, for each term of the score."""
    if shown.explains:
        rows = [feature.model_dump() for feature in shown.features]
        rows.append({"name": "(intercept)", "contribution": shown.intercept})
        rows.append({"name": "(other features)", "contribution": shown.remainder})
        terms = pd.DataFrame(
            rows, columns=["name", "value", "filtered_value", "contribution", "own_reading", "reading"]
        )
        if shown.molecule:
            terms["fragment"] = terms["name"].map({one.smarts: one.name for one in shown.molecule.fragments})
        return terms
    columns = ["source", "target", "mask", "importance", "flow"]
    edges = pd.DataFrame([edge.model_dump() for edge in shown.edges], columns=columns)
    if names := {node.id: node.name for node in shown.nodes if node.name}:
        edges = edges.assign(source_name=edges["source"].map(names), target_name=edges["target"].map(names))
    return edges.join(pd.DataFrame([edge.values for edge in shown.edges]).add_prefix("edge "))


def report(info: ModelInfo, shown: Explanation, scores: Fidelity, picture: str) -> str:
    """Return an HTML page with the explanation, its scores and the model's limits."""
    warnings = [*notes.changed_verdict(shown), *shown.warnings, *info.data.warnings]
    return templating.render(
        "report.html",
        info=info,
        shown=shown,
        summary=notes.summary_beside_assurances(shown),
        assurances=[notes.trust(scores), *notes.assurances(shown)],
        warnings=list(dict.fromkeys(warnings)),
        picture=picture,
        formula=formula_svg,
        feature_values=notes.feature_values,
        scores=notes.score_rows(scores),
        score_notes=notes.score_notes(scores),
        nodes=shown.nodes[:_LISTED_NODES],
        unlisted_nodes=len(shown.nodes[_LISTED_NODES:]) + shown.omitted.nodes,
    )
