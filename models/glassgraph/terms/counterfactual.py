"""A search for a few values whose change gives a node another label. The model is additive, so trials are exact."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from glassgraph.graph.cells import decoded
from glassgraph.schema import Cell, Edits, NewValue
from glassgraph.terms.block import Block
from glassgraph.terms.curves import Curves
from glassgraph.terms.frozen import FrozenModel
from glassgraph.terms.listing import Feature
from glassgraph.terms.rationale import Rationale
from glassgraph.terms.summaries import summarised

_QUANTILES = (0, 0.02, 0.1, 0.25, 0.5, 0.75, 0.9, 0.98, 1)
_SUPPLIERS = 5
_SAMPLED_ROWS = 2000


class _Option(NamedTuple):
    """Another value in one node's column.

    Attributes:
        numbers: What it sets each of the model's columns to, by position.
    """

    node: int
    column: str
    value: Cell
    numbers: dict[int, float]


def values_to_change(rationale: Rationale, most: int) -> Edits | None:
    """Return at most `most` new values that give a node another label, or None if none were found.

    The node's own columns are tried first, and then its main suppliers' too. Each value occurs in the data. Texts
    and the node's blanks are left as they are.
    """
    model = rationale.model
    curves = model.curves
    if curves is None:
        return None
    item = rationale.item
    features = model.terms.of_part["curves"]
    positions = rationale.among.positions[rationale.row]
    supply = rationale.supply((positions < len(features)) | (positions >= len(model.terms.features)))
    suppliers = [node for node in supply.nodes[np.argsort(-supply.contribution)[:_SUPPLIERS]].tolist() if node != item]

    own_columns = int(np.searchsorted(model.terms.column_features, model.graph.own_features))
    editable = [feature for feature in features if feature.row < own_columns]
    usual = _usual_values(curves)
    own = [option for feature in editable for option in _options(curves, usual, item, feature)]
    theirs = [option for node in suppliers for feature in editable for option in _options(curves, usual, node, feature)]
    # Where a curve is flat, as from three watchlisted payees to four, no single step shows the way along it.
    weighed = zip(rationale.terms, rationale.weights, strict=True)
    leading = next((term.features[0].column for term, weight in weighed if weight > 0), None)
    of_leading = [option for option in own + theirs if option.column == leading]
    for options in (own, own + theirs, of_leading):
        if options and (chosen := _greedy(rationale, curves, options, most)):
            for step in tuple(chosen):
                # A step along a flat stretch may have been of no use.
                if others := [one for one in chosen if one is not step]:
                    chosen = _greedy(rationale, curves, others, most) or chosen
            ids = model.graph.ids
            return Edits(
                set_values=[NewValue(node=ids[one.node], column=one.column, value=one.value) for one in chosen]
            )
    return None


def _usual_values(curves: Curves) -> list[np.ndarray]:
    """Return, for each column, a few of its values from the lowest to the highest."""
    filtered = curves.filtered
    step = len(filtered.columns) // _SAMPLED_ROWS + 1
    sample = filtered.columns[::step].numpy()
    is_known = ~filtered.is_missing[::step].numpy()
    quantiles = np.quantile(sample, _QUANTILES, axis=0, method="nearest").T
    return [
        np.intersect1d(values, column[known])
        for values, column, known in zip(quantiles, sample.T, is_known.T, strict=True)
    ]


def _options(curves: Curves, usual: list[np.ndarray], node: int, feature: Feature) -> Iterator[_Option]:
    row = curves.filtered.columns[node].numpy()
    first = feature.row
    if feature.categories and feature.encoder:
        for flag, category in zip(feature.rows, feature.encoder.categories, strict=False):
            if not row[flag]:
                yield _Option(node, feature.column, category, {other: float(other == flag) for other in feature.rows})
        return
    numbers = usual[first]
    if feature.encoder and feature.encoder.kind == "boolean":
        numbers = np.arange(2, dtype=np.float32)
    for number in numbers[numbers != row[first]]:
        yield _Option(node, feature.column, decoded(number, feature.encoder), {first: float(number)})


def _moves(curves: Curves, block: Block, options: list[_Option]) -> tuple[Tensor, Tensor, Tensor]:
    """Work out how the options move the z of a block of one. Each has an entry for each number that it sets.

    Returns:
        Each entry's option [e], the curves that it moves [channels, e], and by how much [channels, e].
    """
    filtered = curves.filtered
    module = curves.module
    entries = [(k, option.node, *entry) for k, option in enumerate(options) for entry in option.numbers.items()]
    table = curves.z.new_tensor(entries)
    owner, nodes, columns = table[:, :3].long().T
    values = module.scaler(table[:, 3], columns) if module.scaler else table[:, 3]

    walks = filtered.walks(block)
    weights = torch.from_numpy(
        walks.weights[: module.terms.linear_channels, np.searchsorted(walks.source, nodes.numpy())]
    )
    moved = columns + module.width * torch.arange(len(weights), device="cpu")[:, None]
    slopes = torch.from_numpy(filtered.slopes_of_z(block)[0])
    return owner, moved, weights * (values - filtered.encoded[nodes, columns]) * slopes[moved]


def _summarise_again(curves: Curves, item: int, z: Tensor, chosen: list[_Option], options: list[_Option]) -> None:
    """Write into `z` [options, D] the item's summaries, under the `chosen` changes and each option."""
    filtered = curves.filtered
    module = curves.module
    for feature in module.terms.summaries:
        column = feature.inputs.start
        nodes = [item, *filtered.neighbours_of(item, feature.channel).tolist()]
        summary = feature.place.summary
        if len(nodes) == 1 or summary is None or summary == "clustering" or not z[:, feature.row].any():
            continue
        values = filtered.encoded[nodes, column, None].double().repeat(1, len(options))
        for trials, one in [*((values, one) for one in chosen), *zip(values.split(1, dim=1), options, strict=True)]:
            if column in one.numbers and one.node in nodes:
                number = values.new_tensor(one.numbers[column])
                trials[nodes.index(one.node)] = module.scaler(number, column) if module.scaler else number
        read = summarised(summary, values[:1], values[1:], values.new_zeros(len(nodes) - 1, dtype=torch.long))[0]
        z[:, feature.row] = (read - module.centre[feature.row]) / module.spread[feature.row]


def _pairs_and_summaries(model: FrozenModel, item: int, z: Tensor) -> Tensor:
    """Return [n, C]: what those terms add up to if the item reads `z` [n, D]."""
    rows = slice(model.terms.linear_channels * model.terms.width, None)
    summaries = model.module.curves(z[:, rows], rows).sum(1)
    return (
        summaries + model.pairs.values(torch.full((len(z),), item, device="cpu"), z).sum(1)
        if model.pairs
        else summaries
    )


def _greedy(rationale: Rationale, curves: Curves, options: list[_Option], most: int) -> list[_Option]:
    """Take the option that brings another label nearest, until one gives it. Of several, the smallest change wins."""
    item = rationale.item
    rule = rationale.among.rule
    owner, moved, steps = _moves(curves, rationale.among.block, options)
    effort = steps.new_zeros(len(options)).index_add_(0, owner, steps.abs().sum(0))
    z = curves.z[item].clone()
    logits = rationale.among.logits[rationale.row]
    label = int(rule.labels(logits))

    chosen: list[_Option] = []
    is_free = effort > 0
    while len(chosen) < most and is_free.any():
        before, after = curves.module.curves(torch.stack([z[moved], z[moved] + steps]).flatten(1), moved.flatten())
        gains = (after - before).unflatten(0, moved.shape).sum(0)
        tried = logits.repeat(len(options), 1).index_add_(0, owner, gains)
        if curves.module.terms.pairs or curves.module.terms.summaries:
            rows = owner.expand_as(moved)
            z_after = z.repeat(len(options), 1).index_put_((rows, moved), steps, accumulate=True)
            _summarise_again(curves, item, z_after, chosen, options)
            tried += _pairs_and_summaries(rationale.model, item, z_after) - _pairs_and_summaries(
                rationale.model, item, z[None]
            )
        flips = (rule.labels(tried) != label) & is_free
        if flips.any():
            return [*chosen, options[int(effort.where(flips, torch.inf).argmin())]]

        best = int(rule.margin(tried, label).where(is_free, torch.inf).argmin())
        taken = options[best]
        chosen.append(taken)
        z.index_add_(0, moved[:, owner == best].flatten(), steps[:, owner == best].flatten())
        if curves.module.terms.summaries:
            _summarise_again(curves, item, z[None], chosen, [taken])
        logits = tried[best]
        is_free &= is_free.new_tensor([(one.node, one.column) != (taken.node, taken.column) for one in options])
    return []
