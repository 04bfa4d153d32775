"""Callers' arguments, checked against an explainer and put in its terms."""

from glassgraph.budgets import LARGE_EDGES, checked_budget
from glassgraph.errors import InputError, NotFoundError, choices
from glassgraph.explainer.base import Explainer, Request
from glassgraph.reasons import is_readable


def request(
    explainer: Explainer,
    item: int,
    budget: float | None,
    limit: int | None,
    label: str | None,
    versus: str | None,
    include_dropped: bool = False,
    reasons: bool | None = None,
    sources: bool | None = None,
    smallest: bool = False,
) -> Request:
    graph = explainer.graph
    if limit is not None and limit < 1:
        raise InputError(f"limit must be 1 or more, not {limit}.")
    if (label, versus) != (None, None):
        explainer.additive()
    if smallest and not explainer.can("edges"):
        raise InputError(
            f"{explainer.name} does not explain by edges, so it has no smallest rationale of edges. "
            "Its budget path shows how few features keep the verdict."
        )
    first, second = (None if name is None else graph.class_position(name) for name in (label, versus))
    reasons = is_readable(graph) if reasons is None else reasons
    sources = reasons or graph.num_edges <= LARGE_EDGES if sources is None else sources
    budget = checked_budget(explainer.budget, budget)
    return Request(item, budget, include_dropped, limit, first, second, reasons, sources, smallest)


def feature_position(explainer: Explainer, name: str) -> int:
    known = explainer.additive().features
    if name not in known:
        raise NotFoundError(f"{explainer.name} has no feature {name[:200]!r}. {choices(name, known)}")
    return known.index(name)


def window(offset: int, limit: int | None) -> slice:
    if offset < 0 or (limit is not None and limit < 0):
        raise InputError("offset and limit must not be negative.")
    return slice(offset, None if limit is None else offset + limit)
