"""The state that a page starts from: its link, with what that leaves open filled in."""

from glassgraph.schema import BudgetRange, NodePage
from glassgraph_ui.address import Address
from glassgraph_ui.panels import node_list
from glassgraph_ui.panels.forecast import is_forecast
from glassgraph_ui.view import View


def completed(view: View) -> Address:
    """Return the address with a node, with a budget that the model has, and with no class that it lacks."""
    info = view.info
    choices = view.address.model_dump(include={"explains", "versus", "label", "predicted"})
    unknown = [part for part, name in choices.items() if name not in info.data.classes]
    address = view.address.replaced(**dict.fromkeys(unknown))
    if address.node is None:
        address = _first_view(view, address)
    return address.replaced(budget=usable_budget(address.budget, info.budget))


def usable_budget(wanted: float | None, allowed: BudgetRange) -> float:
    """Return the nearest budget that the model has, or its default if none is wanted."""
    if wanted is None:
        return allowed.default
    budget = min(max(wanted, allowed.min), allowed.max)
    return budget if allowed.share else round(budget)


def _first_view(view: View, address: Address) -> Address:
    info = view.info
    # A cell of the confusion matrix opens on the first of its own nodes.
    if address.predicted is not None:
        listed = address.replaced(budget=usable_budget(address.budget, info.budget))
        rows = view.get(NodePage, "nodes", **node_list.query(info, listed), limit=1).nodes
        if rows:
            address = address.replaced(listing="stored") if info.data.items.is_any_pair else address
            return address.replaced(node=rows[0].id)
    if is_forecast(info) and info.data.positive:
        return address.replaced(node=view.get(NodePage, "nodes", order="risk", limit=1).nodes[0].id)
    if not info.examples:
        return address.replaced(node=view.get(NodePage, "nodes", limit=1).nodes[0].id)
    example = info.examples[0]
    if address.budget is None:
        return address.replaced(node=example.node, budget=example.budget)
    return address.replaced(node=example.node)


def with_usable_budget(view: View) -> Address:
    """Return the address of a page that is about all items, and so needs only a budget that the model takes."""
    return view.address.replaced(budget=usable_budget(view.address.budget, view.info.budget))
