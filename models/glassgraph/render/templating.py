"""The Jinja templates of all pictures and reports."""

from functools import cache
from typing import TYPE_CHECKING, Any

from glassgraph.schema import wording
from glassgraph.schema.interop import xml_text

if TYPE_CHECKING:
    import jinja2

_FILTERS = (wording.figure, wording.percent, wording.shown_cell, wording.signed, wording.subject, wording.verdict)


def render(template: str, **values: Any) -> str:
    """Fill one of the files in `templates/`. Text is escaped, and characters that XML forbids are replaced."""
    return xml_text(_environment().get_template(template).render(**values))


@cache
def _environment() -> "jinja2.Environment":
    # Every command imports the result types, and few of them draw.
    import jinja2

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("glassgraph.render"),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=jinja2.StrictUndefined,
    )
    environment.filters |= {function.__name__: function for function in _FILTERS}
    return environment
