"""Controls that set a part of the page's state, send a form or call the API, and need no callback of their own."""

import json
from collections.abc import Mapping
from typing import Any

from dash import dcc, html
from dash.development.base_component import Component

from glassgraph.schema import ModelInfo, Page
from glassgraph_ui.address import Address
from glassgraph_ui.panels.parts import aria, changes, data
from glassgraph_ui.sections import Draw, name_of

NEW_UPLOAD = "?page=data&upload={id}"
"""Where a `command` that makes an upload leads."""


def segments(address: Address, part: str, labels: Mapping[str, str]) -> Component:
    """Choose one of a few values, which `labels` maps to their titles."""
    return dcc.RadioItems(_options(labels), getattr(address, part), id={"part": part}, className="segments")


def toggle(address: Address, part: str, label: str, about: str | None = None) -> Component:
    """Switch a part on and off. `about` is its tooltip."""
    checked = ["true"] if getattr(address, part) else []
    box = dcc.Checklist(_options({"true": label}), checked, id={"part": part}, className="toggles")
    return html.Div(box, title=about)


def name_choice(address: Address, part: str, names: list[str], empty: str | None = None) -> Component:
    """Choose one of many names. If `empty` says what no choice means, the choice can be cleared."""
    box = dcc.Dropdown(
        names,
        address.parts.get(part),
        id={"part": part},
        placeholder=empty,
        clearable=empty is not None,
        searchable=len(names) > 8,
    )
    return html.Div(box, className="choice", **data(part=part))


def search_box(address: Address, part: str, purpose: str) -> Component:
    """Type the text that a list is searched for."""
    box = dcc.Input(
        id={"part": part},
        name=part,
        type="search",
        value=getattr(address, part),
        placeholder=purpose,
        autoComplete="off",
    )
    return html.Label([html.Span(purpose, className="hidden-label"), box])


def smallest_toggle(address: Address, info: ModelInfo) -> Component | None:
    """Ask a model that explains by edges for the fewest of them that keep the verdict."""
    if "edges" not in info.capabilities:
        return None
    return toggle(address, "smallest", "Smallest", "Show the fewest edges found that are as sure of the verdict")


def form(answer: Draw, children: Any, keeps_text: bool = False) -> Component:
    """Return a form whose fields go to one of its page's `forms`. A success empties them, unless `keeps_text`."""
    return html.Form(children, **data(answer=name_of(answer), keeps=str(keeps_text).lower()))


def command(
    text: Any,
    method: str,
    *paths: str,
    body: Any = None,
    then: str | None = None,
    question: str | None = None,
    **properties: Any,
) -> Component:
    """Return a button that calls the API. `assets/commands.js` shows a refusal beside it.

    Args:
        text: What the button says.
        method: The requests' method.
        paths: Their paths after `/api/v1/`.
        body: Their JSON; or "files" or "archive", for what the user then chooses or drops.
        then: The link to open afterwards, in which `{id}` stands for the id of what was made.
        question: What the user must confirm first, if anything.
        properties: Any others of the button.
    """
    order = {"method": method, "paths": paths, "body": body, "then": then, "question": question}
    return html.Button(text, **data(command=json.dumps(order)), **properties)


def pager(page: Page, size: int, part: str, noun: str = "page", *beside: Any) -> Component:
    """Say which entries of a list are shown, beside buttons that set the offset in `part`."""
    end = min(page.offset + size, page.total)
    previous = html.Button(
        "‹",
        disabled=page.offset == 0,
        className="quiet",
        **aria(label=f"Previous {noun}"),
        **changes(**{part: max(page.offset - size, 0)}),
    )
    following = html.Button(
        "›",
        disabled=end >= page.total,
        className="quiet",
        **aria(label=f"Next {noun}"),
        **changes(**{part: end}),
    )
    position = html.Span(f"{page.offset + 1:,}–{end:,} of {page.total:,}")
    return html.Div([position, *beside, previous, following], className="pager")


def _options(labels: Mapping[str, str]) -> Any:
    return [{"value": value, "label": label} for value, label in labels.items()]
