"""The state that a page starts from: its link, with what that leaves open filled in."""

from glassgraph.schema import BudgetRange, ModelInfo, NodePage
from glassgraph_ui.address import Address
from glassgraph_ui.client import Api
from glassgraph_ui.panels import node_list


def completed(api: Api, info: ModelInfo, address: Address) -> Address:
    """Return the address with a node, with a budget that the model has, and with no class that it lacks."""
    choices = address.model_dump(include={"explains", "versus", "label", "predicted"})
    unknown = [part for part, name in choices.items() if name not in info.data.classes]
    address = address.replaced(**dict.fromkeys(unknown))
    if address.node is None:
        address = _first_view(api, info, address)
    return address.replaced(budget=usable_budget(address.budget, info.budget))


def usable_budget(wanted: float | None, allowed: BudgetRange) -> float:
    """Return the nearest budget that the model has, or its default if none is wanted."""
    if wanted is None:
        return allowed.default
    budget = min(max(wanted, allowed.min), allowed.max)
    return budget if allowed.share else round(budget)


def _first_view(api: Api, info: ModelInfo, address: Address) -> Address:
    # A cell of the confusion matrix opens on the first of its own nodes.
    if address.predicted is not None:
        listed = address.replaced(budget=usable_budget(address.budget, info.budget))
        rows = api.get(NodePage, info.name, "nodes", **node_list.query(info, listed), limit=1).nodes
        if rows:
            return address.replaced(node=rows[0].id)
    if not info.examples:
        return address.replaced(node=api.get(NodePage, info.name, "nodes", limit=1).nodes[0].id)
    example = info.examples[0]
    if address.budget is None:
        return address.replaced(node=example.node, budget=example.budget)
    return address.replaced(node=example.node)
