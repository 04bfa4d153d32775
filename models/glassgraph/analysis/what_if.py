"""Questions about an edited graph, asked of the part of it that decides the answer."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from glassgraph.analysis import arguments
from glassgraph.explainer.base import Explainer
from glassgraph.graph.change import Change, reads_at_most
from glassgraph.runtime.progress import Report
from glassgraph.schema import (
    Explanation,
    WhatIf,
)
from glassgraph.schema.molecules import fragment_changes

FEW_EDGES = 2000
"""A part with so few edges costs less than cutting a second one does."""
MOST_EDGES_FOR_QUOTES = 50_000
"""The predictions that an explanation quotes for other nodes are worked out again if that reads so few edges."""

QUOTES_ARE_HELD = (
    "The verdict and its rationale follow the edits. What is predicted for the outermost listed nodes is from before "
    "them, since working that out again would take a large part of the graph."
)


def explaining(
    explainer: Explainer,
    change: Change,
    items: Sequence[str],
    budget: float,
    options: dict[str, Any],
    report: Report,
) -> Explainer:
    """Return an explainer that explains some items as `explainer` would on the edited graph.

    An explanation also gives the attention of the nodes that it lists, and what is predicted for them. Which those
    are shows only once the rationale is known. Unless a small part holds all that could be listed, it is cut a second
    time, wide enough for them as well. Where the predictions alone would make it too wide, the stored ones are quoted,
    and the `change` gains a warning.

    Args:
        explainer: The model on the stored graph.
        change: The edits.
        items: The ids of the items, which may be new nodes.
        budget: The budget that they will be explained at.
        options: The other arguments that `Model.explain` will be given.
        report: Is told the progress.
    """
    if explainer.graph.items.are_nodes and explainer.hops is not None and explainer.reach is not None:
        near = change.few_near(items, explainer.hops, explainer.reach, FEW_EDGES)
        if near is not None:
            return edited_explainer(explainer, change, near)
    edited = edited_explainer(explainer, change, items)
    if edited.graph.num_nodes >= explainer.graph.num_nodes + len(change.new):
        return edited
    exact = set(items)
    named: set[str] = set()
    for done, item in enumerate(items, start=1):
        quoted = edited.quoted_items(arguments.request(edited, edited.graph.position(item), budget, **options))
        exact.update(quoted.read)
        named.update(quoted.named)
        report("Finding the surroundings", done, len(items))

    held = sorted(named - exact)
    stored_positions = np.array([explainer.graph.position(item) for item in held], dtype=np.int64)
    if reads_at_most(explainer.graph, stored_positions, explainer.reach or 0, MOST_EDGES_FOR_QUOTES):
        exact.update(held)
        held = []
    if len(exact) > len(items):
        edited = edited_explainer(explainer, change, list(exact))
    if held:
        positions = [edited.graph.position(item) for item in held]
        edited.predicted[positions] = explainer.predicted[stored_positions]
        edited.full_logits.numpy()[positions] = explainer.full_logits.numpy()[stored_positions]
        change.warnings.append(QUOTES_ARE_HELD)
    return edited


def edited_explainer(explainer: Explainer, change: Change, items: Sequence[str]) -> Explainer:
    """Return an explainer that gives `items` their own logits and rationales on the edited graph."""
    if not change.touched:
        return explainer
    edited = explainer.edited(change, items)
    edited.rule = explainer.rule
    edited.target_spread = explainer.target_spread
    return edited


def molecule_what_if(before: Explanation, explain_edited: Callable[..., Explanation]) -> WhatIf:
    """Compare two molecules' verdicts and, for a model of substructures, their fragments.

    Args:
        before: Explains the first molecule.
        explain_edited: Explains the second, and takes the keyword `label`.
    """
    after = explain_edited()
    compared = after
    if before.explains and after.explains and before.explains.label != after.explains.label:
        # Contributions to two different classes cannot be set against each other.
        compared = explain_edited(label=before.explains.label)
    fragments = []
    if before.molecule and compared.molecule:
        fragments = fragment_changes(before.molecule, compared.molecule)
    changed = after.prediction.label != before.prediction.label
    return WhatIf(before=before, after=after, changed=changed, warnings=after.warnings, fragments=fragments)
