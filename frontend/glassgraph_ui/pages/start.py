"""The state that a page starts from: its link, with what that leaves open filled in."""

from glassgraph.schema import BudgetRange, ModelInfo, NodePage
from glassgraph_ui.address import Address
from glassgraph_ui.client import Api
from glassgraph_ui.panels import node_list


def completed(api: Api, info: ModelInfo, address: Address) -> Address:
    """Return the address with a node, with a budget that the model has, and with no class that it lacks."""
    budget = usable_budget(address.budget, info.budget)
    choices = address.model_dump(include={"explains", "versus", "label", "predicted"})
    unknown = [part for part, name in choices.items() if name not in info.data.classes]
    address = address.replaced(budget=budget, **dict.fromkeys(unknown))
    if address.node is None:
        address = address.replaced(node=_first_node(api, info, address))
    return address


def usable_budget(wanted: float | None, allowed: BudgetRange) -> float:
    """Return the nearest budget that the model has, or its default if none is wanted."""
    if wanted is None:
        return allowed.default
    budget = min(max(wanted, allowed.min), allowed.max)
    return budget if allowed.share else round(budget)


def _first_node(api: Api, info: ModelInfo, address: Address) -> str:
    # A cell of the confusion matrix opens on the first of its own nodes.
    if address.predicted is not None:
        rows = api.get(NodePage, info.name, "nodes", **node_list.query(info, address), limit=1).nodes
        if rows:
            return rows[0].id
    if info.examples:
        return info.examples[0].node
    return api.get(NodePage, info.name, "nodes", limit=1).nodes[0].id
