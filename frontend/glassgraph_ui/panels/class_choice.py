"""The choice of the class that an additive model explains, and of one to set it against."""

from dataclasses import replace
from typing import Any

from dash import html

from glassgraph.schema import ModelInfo
from glassgraph_ui.address import Address
from glassgraph_ui.panels.controls import name_choice
from glassgraph_ui.sections import Content, Section
from glassgraph_ui.view import View, explains_any_class


def frame(address: Address, *models: ModelInfo) -> list[Any]:
    """Return the controls, if one of the models can explain any class. Their page needs `SECTION`."""
    info = next(filter(explains_any_class, models), None)
    if info is None:
        return []
    explains = name_choice(address, "explains", info.data.classes, "the predicted class")
    return ["Why", explains, "rather than", html.Div(id="versus")]


def _versus(view: View) -> Content:
    """The class that is explained is not offered, and which one that is may follow the item."""
    if view.address.page in ("compare", "models") and not explains_any_class(view.info):
        view = replace(view, model_info=view.api.get(ModelInfo, str(view.address.other)))
    if not explains_any_class(view.info):
        return {}
    others = [name for name in view.info.data.classes if name != view.explained_class]
    return {
        "versus": name_choice(view.address.replaced(versus=view.class_choice["versus"]), "versus", others, "any other")
    }


SECTION = Section(
    _versus, ("versus",), depends_on=("node", "explains"), timing="after", when=lambda info: info.data.classes
)
