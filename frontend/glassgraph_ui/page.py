"""How a page is declared. `pages/__init__.py` lists the pages."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import final

from dash import dcc
from dash.development.base_component import Component

from glassgraph.schema import ModelInfo
from glassgraph_ui.address import FRAME_PARTS, RESET_BY, Address, PageName
from glassgraph_ui.sections import Draw, Section, Timing, name_of
from glassgraph_ui.view import View


@final
@dataclass
class Page:
    """A frame with empty panels, the sections that fill them, and the functions that answer its forms.

    Attributes:
        name: What the URL calls it. Of several pages with one name, the first that applies is shown.
        tab: The title of the header's tab that it stands under.
        frame: Lays the page out.
        start: Fills in what a link leaves open, such as the node.
        applies: Whether the page is offered. A link to one that is not leads to a sentence with `needs`.
        needs: What a model must be for the page to apply, such as "an additive model".
        has_model: Whether it is about the chosen model, whose `info` its views then have.
    """

    name: PageName
    tab: str
    frame: Callable[[View], Component]
    start: Callable[[View], Address] = lambda view: view.address
    applies: Callable[[View], object] = lambda _: True
    needs: str = ""
    has_model: bool = True
    sections: list[Section] = field(default_factory=list)
    forms: list[Draw] = field(default_factory=list)

    def section(
        self,
        *panels: str,
        depends_on: tuple[str, ...] = (),
        timing: Timing = "after",
        when: Callable[[ModelInfo], object] | None = None,
    ) -> Callable[[Draw], Draw]:
        """Return a decorator that makes a function draw some of the page's panels.

        Args:
            panels: The ids of the panels and canvases that it fills, where the page has them. The first shows errors.
            depends_on: The parts of the address that the content depends on, besides the page and the model.
            timing: When it is asked for.
            when: Whether a model has this section. By default every model has.
        """

        def add(draw: Draw) -> Draw:
            self.sections.append(Section(draw, panels, depends_on, timing, when))
            return draw

        return add

    def form(self, answer: Draw) -> Draw:
        """Make a function answer the forms that `controls.form` draws for it. Its errors appear at the form."""
        self.forms.append(answer)
        return answer

    def state(self, view: View) -> Component:
        """Return the component that hands the page's state and its sections to the scripts."""
        info = view.model_info
        sections = [
            {"name": name_of(one.draw), "panels": one.panels, "dependsOn": one.depends_on, "timing": one.timing}
            for one in self.sections
            if one.when is None or one.when(view.info)
        ]
        description = {
            "state": view.address.parts,
            "defaults": Address().model_dump(exclude_none=True),
            "resetBy": RESET_BY,
            "frameParts": FRAME_PARTS,
            "version": info and f"{info.fingerprint} {info.data_fingerprint} {info.threshold}",
            "sections": sections,
        }
        return dcc.Store(id="view", data=description)
