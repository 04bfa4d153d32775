"""Principal reasons: the few columns that a verdict between two classes rests on, as a lender must give them."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np
import torch

from glassgraph.schema import MOST_PRINCIPAL_REASONS, PrincipalReason
from glassgraph.terms.frozen import FrozenModel
from glassgraph.terms.listing import Feature, Term
from glassgraph.terms.rationale import Rationale, without_noise

# As on the drawn curves, a band is two standard deviations to each side.
_BAND = 2


class _Share(NamedTuple):
    """What a `term` adds towards the verdict through one of its features. A pair has two, with half each."""

    amount: float
    term: Term


def principal_reasons(rationale: Rationale) -> list[PrincipalReason]:
    """Add up the terms by their source column, and return the largest sums that clearly push towards the verdict.

    They are the same whatever the budget is, and whichever class the rationale explains.
    """
    model = rationale.model
    if len(rationale.graph.classes) != 2:
        return []
    item = rationale.request.item
    verdict = int(rationale.rule.labels(rationale.logits))
    # The two logits mirror each other, so half of their difference is in the units of the contributions.
    towards = without_noise((rationale.by_class[:, verdict] - rationale.by_class[:, 1 - verdict]) / 2, model.intercept)
    sources = _sources(model)
    by_column: dict[str, list[_Share]] = defaultdict(list)
    for position, amount in zip(rationale.all_positions.tolist(), towards.tolist(), strict=True):
        term = model.terms.listed[position]
        for feature in term.features if amount else ():
            by_column[sources.get(feature.column, feature.column)].append(_Share(amount / len(term.features), term))

    totals = {column: sum(share.amount for share in shares) for column, shares in by_column.items()}
    found: list[PrincipalReason] = []
    for column in sorted(totals, key=totals.__getitem__, reverse=True):
        if totals[column] <= 0 or len(found) == MOST_PRINCIPAL_REASONS:
            break
        shares = by_column[column]
        if totals[column] > _BAND * _deviation(model, item, shares, verdict):
            # A column's own strongest term says more of it than a pair, which another column could name as well.
            pushing = [share for share in shares if share.amount > 0]
            lead = max(pushing, key=lambda share: (len(share.term.features) == 1, share.amount))
            text = model.clause(item, lead.term)
            if text not in [reason.text for reason in found]:
                found.append(PrincipalReason(text=text, column=column, contribution=totals[column]))
    return found


def _sources(model: FrozenModel) -> dict[str, str]:
    """Map each column that is worked out from another, such as a total over edges or over rows, to that other."""
    graph = model.graph
    reading = graph.reading
    sources = {}
    if reading and graph.edge_columns:
        from glassgraph.data.tables.edge_encoding import totals

        of_edges = ["number of edges", *(total.source for total in totals(reading.edge_encoders))]
        for place, group in enumerate(model.cells.groups[len(model.cells.own_groups) :]):
            sources[group.column] = of_edges[place % len(of_edges)]
        sources["degree"] = of_edges[0]
    return sources | reading.made_from if reading else sources


def _deviation(model: FrozenModel, item: int, shares: list[_Share], label: int) -> float:
    """Return the standard deviation of the shares' sum over refits, taking the terms as independent.

    Refits are stored for the terms of one feature only.
    """
    alone = [share for share in shares if len(share.term.features) == 1]
    variance = 0.0
    rows: list[int] = []
    for amount, term in alone:
        (feature,) = term.features
        if feature.part == "curves":
            rows += feature.rows
        else:
            variance += (amount * _relative_deviation(model, feature, label)) ** 2
    if rows and model.curves:
        filtered = model.curves.filtered
        nodes = filtered.nodes(item)
        read = zip(filtered.z[nodes][:, rows].T.numpy(), filtered.in_use(nodes)[:, rows].T.numpy(), strict=True)
        bands = zip(model.module.band_grid()[rows].numpy(), model.module.deviation[rows, :, label].numpy(), strict=True)
        for (z, in_use), (grid, deviations) in zip(read, bands, strict=True):
            variance += float(np.interp(z[in_use], grid, deviations).sum()) ** 2
    return float(np.sqrt(variance))


def _relative_deviation(model: FrozenModel, feature: Feature, label: int) -> float:
    """A linear term is as uncertain as its weights."""
    weights = model.module.weights_of(feature.part)
    rows = feature.rows
    return float(torch.linalg.norm(weights.deviation[rows, label]) / torch.linalg.norm(weights.weight[rows, label]))
