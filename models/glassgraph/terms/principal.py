"""Principal reasons: the few columns that a verdict between two classes rests on, as a lender must give them."""

from typing import final

import numpy as np
import torch

from glassgraph.graph.neighbourhood import Positions
from glassgraph.ops.interpolation import interpolated
from glassgraph.schema import MOST_PRINCIPAL_REASONS, PrincipalReason
from glassgraph.terms.frozen import FrozenModel
from glassgraph.terms.inputs import Floats
from glassgraph.terms.rationale import Rationale, Rationales, without_noise

# As on the drawn curves, a band is two standard deviations to each side.
_BAND = 2


@final
class PrincipalReasons:
    """Adds up each item's terms by their source column, and keeps the sums that clearly push towards its verdict.

    They are the same whatever the budget is, and whichever class the rationale explains.

    Args:
        rationales: Those of a block, under a model of two classes.
    """

    def __init__(self, rationales: Rationales) -> None:
        model = rationales.model
        verdicts = rationales.rule.labels(rationales.logits)
        # The two logits mirror each other, so half of their difference is in the units of the contributions.
        halves = (rationales.by_class[..., 1] - rationales.by_class[..., 0]) / 2
        towards = without_noise(halves * (2 * verdicts[:, None] - 1), model.intercept).numpy()
        rows, ranks = np.nonzero(towards)
        positions = rationales.positions[rows, ranks]
        amounts = towards[rows, ranks]
        variances = _deviations(rationales, rows, positions, amounts, verdicts.numpy()[rows]) ** 2

        # A term has a share for each of its features, so a pair has two, with half each.
        names, columns = _source_columns(model, positions)
        terms, features = np.nonzero(columns >= 0)
        is_pair = columns[terms, 1] >= 0
        shares = amounts[terms] / (1 + is_pair)
        sums, owners = np.unique(rows[terms] * len(names) + columns[terms, features], return_inverse=True)
        totals = np.bincount(owners, shares)
        # A column's own strongest term says more of it than a pair, which another column could name as well.
        order = np.lexsort((-shares, is_pair, shares <= 0, owners))
        leads = positions[terms[order[owners[order].searchsorted(np.arange(len(sums)))]]]

        clear = np.flatnonzero(totals > _BAND * np.sqrt(np.bincount(owners, variances[terms])))
        row_of, column_of = np.divmod(sums, max(len(names), 1))
        clear = clear[np.lexsort((-totals[clear], row_of[clear]))]
        self._starts = row_of[clear].searchsorted(np.arange(len(rationales.block) + 1)).tolist()
        self._columns = [names[column] for column in column_of[clear].tolist()]
        self._leads = leads[clear].tolist()
        self._totals = totals[clear].tolist()

    def of(self, rationale: Rationale) -> list[PrincipalReason]:
        """Return one item's largest few."""
        found: list[PrincipalReason] = []
        for place in range(self._starts[rationale.row], self._starts[rationale.row + 1]):
            text = rationale.clause(self._leads[place])
            if text not in [reason.text for reason in found]:
                found.append(PrincipalReason(text=text, column=self._columns[place], contribution=self._totals[place]))
            if len(found) == MOST_PRINCIPAL_REASONS:
                break
        return found


def _source_columns(model: FrozenModel, positions: Positions) -> tuple[list[str], Positions]:
    """Return the source columns of some terms [e], and [e, 2]: that of each one's features, or -1 for no second."""
    sources = _sources(model)
    distinct, inverse = np.unique(positions, return_inverse=True)
    places: dict[str, int] = {}
    columns = np.full((len(distinct), 2), -1)
    for own, position in zip(columns, distinct.tolist(), strict=True):
        for place, feature in enumerate(model.terms.listed[position].features):
            own[place] = places.setdefault(sources.get(feature.column, feature.column), len(places))
    return list(places), columns[inverse]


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


def _deviations(
    rationales: Rationales, rows: Positions, positions: Positions, amounts: Floats, labels: Positions
) -> Floats:
    """Return [e]: the standard deviation over refits of some terms' `amounts`, which they add to `labels` in `rows`.

    Refits are stored for the terms of one feature only.
    """
    model = rationales.model
    deviations = np.zeros(len(rows))
    for name, own in model.positions.items():
        if name != "curves":
            # A linear term is as uncertain as its weights.
            weights = model.module.weights_of(name)
            is_own = (positions >= own.start) & (positions < own.stop)
            cells = positions[is_own] - own.start, slice(None), labels[is_own]
            spread, size = (one.view(len(own), -1, 2).numpy()[cells] for one in (weights.deviation, weights.weight))
            deviations[is_own] = amounts[is_own] * np.linalg.norm(spread, axis=1) / np.linalg.norm(size, axis=1)
    if model.curves:
        module = model.module
        block = rationales.block
        each = interpolated(model.curves.z[block.nodes], module.band_grid(), module.deviation.double())
        by_curve = block.sum(each * model.curves.filtered.in_use(block.nodes)[..., None])
        terms = torch.tensor(module.terms.term_of_curve, device="cpu")
        by_term = torch.zeros_like(by_curve).index_add_(1, terms, by_curve.square()).sqrt().numpy()
        has_curves = positions < len(model.positions["curves"])
        deviations[has_curves] = by_term[rows[has_curves], positions[has_curves], labels[has_curves]]
    return deviations
