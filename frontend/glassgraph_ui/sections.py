"""Sections: the parts of a page that follow its state.

A page is a fixed frame with empty panels. A section says which parts of the `Address` it depends on, and draws some
of the panels from a `View`. When a part changes, `assets/sections.js` marks those panels as stale, asks for the
section again, and throws away an answer that is no longer for the page's state. These requests pass by Dash's
scheduler, which would hold a picture back by a render of the whole page.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Literal, final

import flask
from pydantic import BaseModel, ValidationError
from pydantic_core import to_json

from glassgraph.schema import ModelInfo
from glassgraph_ui.address import Address
from glassgraph_ui.client import Api, ApiError
from glassgraph_ui.view import View

Content = dict[str, Any]
"""The children of each panel and the scene of each canvas, by id. Any other key is a signal to the page's scripts,
such as `change`, with new parts of the state."""
Draw = Callable[[View], Content]
"""Gives a section's content, or answers a form. It may raise `ApiError`."""
Timing = Literal["first", "after", "at-rest", "polled"]
"""When a section is asked for.

`first` is at once, also during a drag. `at-rest` is when the first sections have answered and the controls rest.
`after` is the same, but not at all if a first section failed. `polled` is once a second.
"""


@final
@dataclass(frozen=True)
class Section:
    """Panels that are drawn together. `Page.section` describes the attributes."""

    draw: Draw
    panels: tuple[str, ...]
    depends_on: tuple[str, ...]
    timing: Timing
    when: Callable[[ModelInfo], object] | None


@final
class _Request(BaseModel):
    query: str
    version: str | None = None
    places: dict[str, list[float]] = {}
    stops: list[float] = []
    form: dict[str, str] = {}


def name_of(draw: Draw) -> str:
    """Return the name by which the browser asks for a function, such as "explore._scores"."""
    return f"{draw.__module__.rpartition('.')[2]}.{draw.__name__}"


def register(server: flask.Flask, api: Api, functions: Iterable[Draw]) -> None:
    """Add the route that calls these functions. It answers with their `content`, or with an `error` in words."""
    by_name = {name_of(draw): draw for draw in functions}

    # Every step of a slider needs the description, which changes only with the version.
    @lru_cache(32)
    def describe(model: str, _version: str) -> ModelInfo:
        return api.get(ModelInfo, model)

    @server.post("/section/<name>")
    def draw_section(name: str) -> flask.Response:
        draw = by_name.get(name) or flask.abort(404)
        try:
            request = _Request.model_validate_json(flask.request.get_data())
        except ValidationError:
            flask.abort(400)
        address = Address.parse(request.query)
        try:
            info = describe(address.model, request.version) if address.model and request.version else None
            content = draw(View(api, address, info, request.places, request.stops, request.form))
        except ApiError as error:
            return flask.jsonify(error=str(error))
        body = to_json({"content": content}, fallback=lambda one: one.to_plotly_json(), inf_nan_mode="null")
        return flask.Response(body, mimetype="application/json")
