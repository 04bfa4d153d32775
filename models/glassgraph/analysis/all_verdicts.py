"""The table of all verdicts: which items it lists, and how each is asked about."""

from collections.abc import Sequence

import pandas as pd

from glassgraph.analysis.answers import Answers, Each
from glassgraph.analysis.stored_columns import column_cells
from glassgraph.explainer import Explainer
from glassgraph.graph.neighbourhood import Positions
from glassgraph.render.verdicts import verdict_table


def listed(explainer: Explainer, awaiting: bool) -> Positions:
    """Return the table's items. With `awaiting`, only those that have no label."""
    is_listed = explainer.listed & ~explainer.graph.labelled.numpy() if awaiting else explainer.listed
    return is_listed.nonzero()[0]


def table(
    answers: Answers, items: list[int], budget: float, smallest: bool, keep: Sequence[str], each: Each
) -> pd.DataFrame:
    """Return a row for each of the `items`. The other arguments are those of `Model.explain_all`."""
    graph = answers.graph
    positive = answers.training.graph.positive
    kept = {column: column_cells(answers.explainer, column, items) for column in keep}
    # A plus must not speak for one class in this row, and for the other in the next.
    label = None
    if answers.explainer.can("shape-functions"):
        label = positive or (graph.classes[1] if len(graph.classes) == 2 else None)
    explanations = answers.briefs(items, budget, {"reasons": True, "smallest": smallest, "label": label}, each)
    patterns = answers.patterns(budget).patterns_of(items) if items else []
    return verdict_table(explanations, patterns, positive, kept)
