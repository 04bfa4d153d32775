"""What can be asked of a Model. A row here is a route and a command, with the name and the keywords of a method.

Nothing here imports torch, so that `glassgraph --help` stays quick.
"""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

from pydantic import BaseModel

from glassgraph import schema
from glassgraph.errors import InputError, validated
from glassgraph.schema.messages import remedy
from glassgraph.schema.vocabulary import Cell, Page
from glassgraph_server import arguments
from glassgraph_server.arguments import (
    AS_OF,
    BUDGET,
    EDGE_PAGE,
    EDITS,
    EXPLANATION,
    FEATURE,
    ITEM,
    NODE,
    REQUIRED,
    RETAINED_ONLY,
    Argument,
    many,
    one,
    page,
)

if TYPE_CHECKING:
    import pandas as pd

    from glassgraph.model import Model

Keywords = dict[str, Any]


@dataclass(frozen=True, eq=False)
class Question:
    """One method of `Model`, as REST and the commands offer it.

    Attributes:
        name: The method's. With hyphens, it is the command's and the route's.
        summary: For the help and the API's documentation.
        path: The route's, if it has another name.
        body: If it is asked by POST, the name of the body's type.
        example: Of such a body.
        has_get: Whether it can be asked by GET as well, without the arguments that need a body.
        is_slow: Whether it can take seconds, and so waits for its turn.
        adapter: What to call with the Model, if the method's arguments or its result are not those of JSON.
    """

    name: str
    summary: str
    arguments: Sequence[Argument] = ()
    path: str | None = None
    body: str | None = None
    example: Keywords | None = None
    has_get: bool = False
    is_slow: bool = True
    adapter: Callable[..., BaseModel] | None = None

    @property
    def command(self) -> str:
        return self.name.replace("_", "-")

    @property
    def route(self) -> str:
        return self.path or self.command

    @cached_property
    def callbacks(self) -> set[str]:
        """Those by which the Model's method lets its work be followed and stopped."""
        from glassgraph.model import Model

        return {"each", "progress"} & set(inspect.signature(getattr(Model, self.name)).parameters)

    def keywords(self, model: "Model", given: Keywords) -> Keywords:
        """Return the `given` arguments as the method takes them: whatever names the item is its `node`."""
        if ITEM[-1] not in self.arguments:
            return given
        rest = dict(given)
        named = [("node", rest.pop("node", None)), ("graph", rest.pop("graph", None))]
        if (smiles := rest.pop("smiles", None)) is not None:
            named.append(("graph", schema.SMILES_ID + smiles))
        return {"node": _the_one_that_fits(model, named), **rest}

    def ask(self, model: "Model", keywords: Keywords) -> BaseModel:
        """Return the model's answer to what `keywords` gave."""
        answer: BaseModel = self.adapter(model, **keywords) if self.adapter else getattr(model, self.name)(**keywords)
        return answer


def _the_one_that_fits(model: "Model", named: Sequence[tuple[str, Any]], ending: str = "") -> Any:
    """Return what is given for the model's kind of item. Anything beside it is refused: a node's id is no graph's."""
    items = model.graph.items
    given = [(kind, ids) for kind, ids in named if ids is not None]
    if [kind for kind, _ in given] != [items.argument]:
        text = f"{model.name} explains {items.noun}s, named in one way."
        raise InputError(text, remedy("Say which", items.argument + ending))
    return given[0][1]


class Rows(Page):
    """Some rows of a table that Python gives as a DataFrame."""

    rows: list[dict[str, Cell]]

    @classmethod
    def of(cls, rows: "pd.DataFrame", total: int, offset: int) -> "Rows":
        cells = rows.astype(object).where(rows.notna(), None)
        return cls(total=total, offset=offset, rows=cells.to_dict("records"))


def _rows(method: str) -> Callable[..., Rows]:
    """Return the adapter of a method that gives a table, of which only the page that is asked for is made."""

    def adapter(model: "Model", offset: int = 0, as_of: str | None = None, **options: Any) -> Rows:
        from glassgraph.analysis.all_verdicts import listed

        model = model.as_of(as_of)
        total = len(listed(model.explainer, options.get("awaiting", False)))
        return Rows.of(getattr(model, method)(offset=offset, **options), total, offset)

    return adapter


def _explain_many(model: "Model", nodes: Any = None, graphs: Any = None, **options: Any) -> schema.Explanations:
    items = _the_one_that_fits(model, [("node", nodes), ("graph", graphs)], ending="s")
    return schema.Explanations(explanations=model.explain_many(items, **options))


def _suggest(model: "Model", **options: Any) -> schema.Explanations:
    return schema.Explanations(explanations=model.suggest(**options))


def _explain_molecules(model: "Model", **options: Any) -> schema.Explanations:
    return schema.Explanations(explanations=model.explain_molecules(**options))


def _nodes(model: "Model", **filters: Any) -> schema.NodePage:
    return model.nodes(*validated(schema.NodeQuery, [filters]))


def _classes(model: "Model", budget: float | None = None, split: Any = "test") -> schema.ClassSummary:
    return model.classes(budget, split=None if split == "all" else split)


def _curve(model: "Model", budget: list[float] | None = None) -> schema.BudgetCurve:
    return model.curve(budget)


def _rationales(model: "Model", **options: Any) -> schema.RationalePage:
    return model.rationale_page(**options)


_ACCOUNT = {"kind": "personal", "region": "north", "opened": "2024-11-02", "balance": 310.5, "watchlisted": False}
_PAYMENT = {"source": "new-1", "target": "AC00042", "values": {"amount": 950, "date": "2025-06-01"}}
_REMOVAL = {"node": "404", "remove_edges": [{"source": "404", "target": "400"}]}

_EXPLANATIONS = [
    Question(
        "explain",
        "An item's prediction and rationale at a budget.",
        [*ITEM, *EXPLANATION, AS_OF],
        path="explanation",
        is_slow=False,
    ),
    Question(
        "explain_many",
        "Many explanations at once, in the order asked.",
        [*arguments.ITEMS, *EXPLANATION, AS_OF],
        path="explanations",
        body="ExplanationsRequest",
        example={"nodes": ["404", "405"], "budget": 0.25},
        adapter=_explain_many,
    ),
    Question(
        "explain_all",
        "A row for each item, with its verdict and its first reasons.",
        [BUDGET, arguments.SMALLEST, *arguments.WHICH_VERDICTS, AS_OF, *page(100, most=arguments.MOST_IN_A_BATCH)],
        adapter=_rows("explain_all"),
    ),
    Question("budget_path", "An item's prediction at every budget, and from which the full one holds.", ITEM),
]
_NODES = [
    Question(
        "predict", "A row for each item, with its probabilities.", [BUDGET, AS_OF, *EDGE_PAGE], adapter=_rows("predict")
    ),
    Question(
        "nodes",
        "Search, filter and page through the predictions.",
        [*arguments.NODE_FILTERS, BUDGET, *page(50, most=10_000)],
        is_slow=False,
        adapter=_nodes,
    ),
    Question("values", "A node's own columns, as they stand in its table.", [NODE], is_slow=False),
    Question(
        "edges",
        "The edges at one node, whatever the model keeps of them.",
        [NODE, one("q", str, "Text that the other end's id or name contains.", ""), *page(50, most=10_000)],
        is_slow=False,
    ),
]
_SCORES = [
    Question("fidelity", "A rationale's scores, beside those of random ones.", [*ITEM, *arguments.RATIONALE, AS_OF]),
    Question(
        "curve",
        "Test accuracy as the budget grows, beside a random choice.",
        [many("budget", float, "The budgets. Left out, every stop.", 200)],
        adapter=_curve,
    ),
    Question(
        "evaluate",
        "Score the predictions and the rationales on the test part.",
        [
            BUDGET,
            one("sample", int, "Test items behind the rationale scores.", 300, ge=1, le=300),
            one("baselines", bool, "Score plain models too, which are trained when first asked for.", True),
        ],
        path="evaluation",
    ),
    Question("patterns", "What the model goes by in general, and the items that fit no pattern.", [BUDGET]),
    Question(
        "audit",
        "Check the model: its rationales, its calibration, plain models, groups and leaks.",
        [BUDGET, one("by", str, "A stored column, whose values' groups are compared.")],
    ),
    Question("scoreboard", "The test scores beside those of plain models on the same split.", [BUDGET]),
    Question(
        "classes", "The confusion matrix, and a summary of each class.", [BUDGET, arguments.SPLIT], adapter=_classes
    ),
]
_WHOLE_GRAPH = [
    Question("mask", "Every directed edge's mask, in columns.", [BUDGET, RETAINED_ONLY, *EDGE_PAGE]),
    Question("attention", "Every edge's attention and importance, in columns.", [BUDGET, RETAINED_ONLY, *EDGE_PAGE]),
    Question("rationales", "Every node's rationale, in columns.", [BUDGET, *EDGE_PAGE], adapter=_rationales),
    Question("overview", "The graph laid out for drawing, or its best-connected part."),
    Question("overview_mask", "Which of the overview's edges a budget retains.", [BUDGET], is_slow=False),
]
_ADDITIVE = [
    Question(
        "features",
        "An additive model's features, by mean absolute contribution.",
        [
            one("q", str, "Text that the name contains.", ""),
            one("label", str, "Rank by importance to this class, not to all."),
            *page(100, most=100_000),
        ],
        is_slow=False,
    ),
    Question("shape_function", "A feature's curve for each class, with its band.", [FEATURE], is_slow=False),
    Question(
        "sources",
        "The nodes that supplied a feature's or the rationale's contribution.",
        [*ITEM, replace(FEATURE, default=None, example=None), BUDGET, arguments.LIMIT, *arguments.CONTRAST],
        is_slow=False,
    ),
    Question("filter", "An additive model's taps, and its influence by distance."),
]
_DATABASES = [
    Question(
        "source_rows",
        "The rows of a database that a reason was worked out from.",
        [
            NODE,
            one("column", str, "The `column` of a reason.", REQUIRED),
            AS_OF,
            *page(100, arguments.MOST_SOURCE_ROWS),
        ],
        path="rows",
        is_slow=False,
    ),
    Question("backtest", "For a question about the future, the score at each test cut-off beside plain answers."),
    Question(
        "history", "For a question about the future, an entity's prediction at each cut-off.", [NODE], is_slow=False
    ),
]
_PAIRS = [
    Question(
        "suggest",
        "For a model of links, a node's likeliest new ones, each with its explanation.",
        [NODE, one("top", int, "The most links to give.", 10, ge=1, le=schema.MOST_SUGGESTIONS), *EXPLANATION],
        path="suggestions",
        adapter=_suggest,
    ),
    Question(
        "ends",
        "For a model of edges or links, the nodes that they join.",
        [one("q", str, "Text that the id or the name contains. An exact match comes first.", ""), *page(50, most=1000)],
        is_slow=False,
    ),
]
_NEW_DATA = [
    Question(
        "explain_new",
        "Explain nodes that the graph lacks, from their columns and edges.",
        [*arguments.NEW_NODES, *EXPLANATION],
        path="new-nodes",
        body="NewNodesRequest",
        example={"nodes": [{"id": "new-1", "values": _ACCOUNT}], "edges": [_PAYMENT]},
    ),
    Question(
        "explain_molecules",
        "Explain molecules that are given as SMILES.",
        [arguments.MOLECULES, *EXPLANATION],
        path="molecules",
        body="MoleculesRequest",
        example={"smiles": ["Cc1ccccc1[N+](=O)[O-]"]},
        adapter=_explain_molecules,
    ),
    Question(
        "what_if",
        "The explanation before and after edits of edges or values.",
        [*ITEM, *EDITS, one("new_smiles", str, "Instead of other edits: the edited molecule."), *EXPLANATION, AS_OF],
        body="WhatIfRequest",
        example=_REMOVAL,
    ),
    Question(
        "counterfactual",
        "Search for a few edits that would change a prediction.",
        [*ITEM, BUDGET, one("most", int, "The most edits to make, beyond any given.", 5, ge=1, le=20), *EDITS],
        body="CounterfactualRequest",
        example=_REMOVAL,
        has_get=True,
    ),
]
_AFTER_TRAINING = [
    Question("drift", "How a newer snapshot differs from the training data."),
    Question(
        "threshold",
        "What a decision threshold flags: the one in use, or another.",
        [
            one("value", float, "The probability of the positive class from which an item is flagged.", ge=0, le=1),
            one("precision", float, "The share of the flagged validation items that must be positive.", gt=0, le=1),
            one("alerts", int, "The most items to flag, of all that the model answers on.", ge=1, le=2**53),
            AS_OF,
        ],
    ),
]

TOPICS = {
    "explanations": _EXPLANATIONS,
    "nodes": _NODES,
    "scores": _SCORES,
    "whole graph": _WHOLE_GRAPH,
    "additive models": _ADDITIVE,
    "databases": _DATABASES,
    "edges and links": _PAIRS,
    "new data and what-if": _NEW_DATA,
    "after training": _AFTER_TRAINING,
}
QUESTIONS = {question.name: question for questions in TOPICS.values() for question in questions}
