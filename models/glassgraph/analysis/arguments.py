"""Callers' arguments, checked against an explainer and put in its terms."""

from glassgraph.errors import InputError, NotFoundError, choices
from glassgraph.explainer.base import Explainer, Request
from glassgraph.explainer.budgets import LARGE_EDGES, checked_budget
from glassgraph.explainer.reasons import is_readable
from glassgraph.terms import by_terms

Id = str | int


def request(
    explainer: Explainer,
    item: int,
    budget: float | None,
    *,
    limit: int | None = None,
    label: str | None = None,
    versus: str | None = None,
    include_dropped: bool = False,
    reasons: bool | None = None,
    sources: bool | None = None,
    smallest: bool = False,
) -> Request:
    """Check the arguments of `Model.explain`, and fill in those that were left out."""
    graph = explainer.graph.stored
    if limit is not None and limit < 1:
        raise InputError(f"limit must be 1 or more, not {limit}.")
    if label is not None or versus is not None:
        by_terms(explainer)
    if smallest and not explainer.can("edges"):
        raise InputError(
            f"{explainer.name} does not explain by edges, so it has no smallest rationale of edges. "
            "Its budget path shows how few features keep the verdict."
        )
    if reasons is None:
        reasons = is_readable(graph)
    if sources is None:
        sources = reasons or graph.num_edges <= LARGE_EDGES
    return Request(
        item=item,
        budget=checked_budget(explainer.budget, budget),
        include_dropped=include_dropped,
        limit=limit,
        label=None if label is None else graph.class_position(label),
        versus=None if versus is None else graph.class_position(versus),
        reasons=reasons,
        sources=sources,
        smallest=smallest,
    )


def feature_position(explainer: Explainer, name: str) -> int:
    """Return the position of an additive model's feature, or raise NotFoundError with similar names."""
    known = by_terms(explainer).features
    if name not in known and name in by_terms(explainer).aliases:
        return by_terms(explainer).aliases[name]
    if name not in known:
        raise NotFoundError(f"{explainer.name} has no feature {name[:200]!r}. {choices(name, known)}")
    return known.index(name)


def item_id(explainer: Explainer, node: Id | None, graph: Id | None) -> str:
    """Return the one id that was given: as `node`, or under the word for the model's items."""
    items = explainer.graph.items
    given = {word: one for word, one in {"node": node, "graph": graph}.items() if one is not None}
    if list(given) not in (["node"], [items.argument]):
        raise InputError(f"{explainer.name} explains {items.noun}s: give one id, as `{items.argument}`.")
    return str(*given.values())


def window(offset: int, limit: int | None) -> slice:
    """Return the entries of a page. Without a `limit`, it runs to the end."""
    if offset < 0 or (limit is not None and limit < 0):
        raise InputError("offset and limit must not be negative.")
    return slice(offset, None if limit is None else offset + limit)
