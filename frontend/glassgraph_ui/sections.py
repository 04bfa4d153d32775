"""Sections: the parts of a page that follow its state.

A page is a fixed frame with empty panels. A section says which parts of the `Address` it depends on, and draws some
of the panels from a `View`. When a part changes, `assets/sections.js` marks those panels as stale, asks for the
section again, and throws away an answer that is no longer for the page's state. These requests pass by Dash's
scheduler, which would hold a picture back by a render of the whole page.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, Literal, final

import flask
from dash import dcc
from dash.development.base_component import Component
from pydantic import BaseModel, ValidationError
from pydantic_core import to_json

from glassgraph.schema import ModelInfo
from glassgraph_ui.address import FRAME_PARTS, RESET_BY, Address
from glassgraph_ui.client import Api, ApiError, Json
from glassgraph_ui.panels.parts import notice
from glassgraph_ui.view import View

Timing = Literal["first", "after", "at-rest", "on-demand"]
"""When a section is asked for.

`first` is at once, also during a drag. `at-rest` is when the first sections have answered and the controls rest.
`after` is the same, but not at all if a first section failed. `on-demand` is when its form is sent.
"""


@final
@dataclass
class Content:
    """What a section shows.

    Attributes:
        panels: The children of each panel, by the panel's id.
        signals: Data for the page's scripts, by the name that they listen to. `change` holds new parts of the state.
    """

    panels: dict[str, Any] = field(default_factory=dict)
    signals: Json = field(default_factory=dict)


@final
@dataclass(frozen=True)
class Section:
    """Panels that are drawn together.

    Attributes:
        name: Unique among all pages' sections.
        draw: Gives the content for a view. It may raise `ApiError`.
        depends_on: The parts of the address that the content depends on, besides the page and the model.
        panels: The ids of the elements that it fills, where the page has them. The first one shows errors.
        canvases: The ids of the drawings that it paints.
        timing: When it is asked for.
    """

    name: str
    draw: Callable[[View], Content]
    depends_on: tuple[str, ...]
    panels: tuple[str, ...]
    canvases: tuple[str, ...] = ()
    timing: Timing = "after"


@final
class _Request(BaseModel):
    query: str
    version: str | None = None
    places: dict[str, list[float]] = {}
    stops: list[float] = []
    form: dict[str, str] = {}


def state_store(address: Address, info: ModelInfo | None, sections: Sequence[Section]) -> Component:
    """Return the component that hands a new page's state to the scripts.

    Args:
        address: The state to start from.
        info: The page's model, if it has one.
        sections: The page's sections.
    """
    defaults = {name: part.default for name, part in Address.model_fields.items() if part.default is not None}
    page: Json = {
        "state": address.parts,
        "defaults": defaults,
        "resetBy": RESET_BY,
        "frameParts": FRAME_PARTS,
        "version": None,
        "sections": [_described(section) for section in sections],
    }
    if info is not None:
        page["version"] = f"{info.fingerprint} {info.data_fingerprint} {info.threshold}"
    return dcc.Store(id="view", data=page)


def register(server: flask.Flask, api: Api, sections: Iterable[Section]) -> None:
    """Add the route that draws a section."""
    by_name = {section.name: section for section in sections}

    # Every step of a slider needs the description, which changes only with the version.
    @lru_cache(32)
    def describe(model: str, _version: str) -> ModelInfo:
        return api.get(ModelInfo, model)

    def draw(section: Section, request: _Request) -> Content:
        address = Address.parse(request.query)
        info = None
        if address.model is not None and request.version is not None:
            info = describe(address.model, request.version)
        return section.draw(View(api, address, info, request.places, request.stops, request.form))

    @server.post("/section/<name>")
    def draw_section(name: str) -> flask.Response:
        if name not in by_name:
            flask.abort(404)
        try:
            request = _Request.model_validate_json(flask.request.get_data())
        except ValidationError:
            flask.abort(400)
        section = by_name[name]
        try:
            content = draw(section, request)
            answer = {"failed": False, "panels": content.panels, "signals": content.signals}
        except ApiError as error:
            panels = dict.fromkeys(section.panels[:1], notice(str(error), "error"))
            answer = {"failed": True, "panels": panels, "signals": {}}
        body = to_json(answer, fallback=_component_json, inf_nan_mode="null")
        return flask.Response(body, mimetype="application/json")


def _described(section: Section) -> Json:
    return {
        "name": section.name,
        "dependsOn": section.depends_on,
        "panels": section.panels,
        "canvases": section.canvases,
        "timing": section.timing,
    }


def _component_json(component: Any) -> Any:
    return component.to_plotly_json()
