"""A search for a few values whose change gives a node another label. The model is additive, so trials are exact."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch

from glassgraph.data.core.cells import Cells, Group, decoded
from glassgraph.gnamrff.rationale import Rationale
from glassgraph.gnamrff.sources import Supply
from glassgraph.schema import Cell, Edits, NewValue

_QUANTILES = (0, 0.02, 0.1, 0.25, 0.5, 0.75, 0.9, 0.98, 1)
_SUPPLIERS = 5
_ROWS = 2000


class _Option(NamedTuple):
    """Another value in one node's column, and the features that it sets."""

    node: int
    group: Group
    value: Cell
    features: dict[int, float]


def values_to_change(rationale: Rationale, cells: Cells, most: int) -> Edits | None:
    """The node's own columns are tried first, and then its main suppliers' too. Each value occurs in the data."""
    engine, item = rationale.engine, rationale.request.item
    supply = Supply(engine, item, torch.arange(len(rationale.each), device="cpu"), rationale.contrast, rationale.walks)
    others = [node for node in supply.nodes[np.argsort(-supply.contribution)[:_SUPPLIERS]].tolist() if node != item]
    usual = np.quantile(cells.x[:: len(cells.x) // _ROWS + 1], _QUANTILES, axis=0, method="nearest")
    for nodes in [[item]] + [[item, *others]] * bool(others):
        options = [option for node in nodes for option in _options(cells, usual, node)]
        if options and (chosen := _greedy(rationale, options, most)):
            ids = rationale.graph.ids
            return Edits(set_values=[NewValue(node=ids[o.node], column=o.group.column, value=o.value) for o in chosen])
    return None


def _options(cells: Cells, usual: np.ndarray, node: int) -> Iterator[_Option]:
    for group in cells.own_groups:
        first, encoder = group.features.start, group.encoder
        if encoder and encoder.kind == "category":
            for k, category in enumerate(encoder.categories):
                if not cells.x[node, first + k]:
                    yield _Option(node, group, category, {other: float(other == first + k) for other in group.features})
            continue
        numbers = (
            np.arange(2, dtype=np.float32) if encoder and encoder.kind == "boolean" else np.unique(usual[:, first])
        )
        for number in numbers[numbers != cells.x[node, first]]:
            yield _Option(node, group, decoded(number, encoder), {first: float(number)})


def _greedy(rationale: Rationale, options: list[_Option], most: int) -> list[_Option]:
    engine, module, item, walks = rationale.engine, rationale.engine.module, rationale.request.item, rationale.walks
    entries = [(k, option.node, *entry) for k, option in enumerate(options) for entry in option.features.items()]
    table = engine.z.new_tensor(entries)
    (owner, nodes, columns), values = table[:, :3].long().T, table[:, 3]
    change = (module.taming(values, columns) if module.taming else values) - engine.encoded[nodes, columns]
    features = columns + module.width * torch.arange(len(engine.ways), device="cpu")[:, None]
    reach = torch.from_numpy(walks.weights[:, np.searchsorted(walks.source, nodes.numpy())])
    steps = reach * change * (engine.factors(item) / module.spread)[features]
    effort = steps.new_zeros(len(options)).index_add_(0, owner, steps.abs().sum(0))
    z, logits, label = engine.z[item].clone(), rationale.logits, int(rationale.rule.labels(rationale.logits))
    chosen, free = list[_Option](), torch.ones(len(options), dtype=torch.bool, device="cpu")
    while len(chosen) < most and free.any():
        moved = engine.cosines.features(z[features] + steps) - engine.cosines.features(z[features])
        gains = torch.einsum("wem,wemc->ec", moved, engine.weight[features])
        tried = logits.repeat(len(options), 1).index_add_(0, owner, gains)
        flips = (rationale.rule.labels(tried) != label) & free
        costs = (
            effort.where(flips, torch.inf)
            if flips.any()
            else rationale.rule.margin(tried, label).where(free, torch.inf)
        )
        chosen.append(options[best := int(costs.argmin())])
        if flips.any():
            return chosen
        z.index_add_(0, features[:, owner == best].flatten(), steps[:, owner == best].flatten())
        logits = tried[best]
        free &= free.new_tensor([option[:2] != chosen[-1][:2] for option in options])
    return []
