"""The Classes page's panels."""

from collections.abc import Sequence

from dash import html
from dash.development.base_component import Component

from glassgraph.render import palette
from glassgraph.schema import ClassSummary, ModelInfo, percent
from glassgraph_ui.address import Address
from glassgraph_ui.panels.parts import aria, class_tag, dot, link, table

_MOST_NAMED_COLUMNS = 4


def matrix(summary: ClassSummary, info: ModelInfo) -> Component:
    """Return the confusion matrix at the summary's budget. A cell links to the list of its items."""
    classes = info.data.classes
    head = html.Tr([html.Th("True ↓, predicted →"), *(_column_title(name, classes) for name in classes)])
    rows = []
    for actual, counts in zip(classes, summary.confusion, strict=True):
        cells = [
            _cell(actual, predicted, count, sum(counts), summary, info)
            for predicted, count in zip(classes, counts, strict=True)
        ]
        rows.append(html.Tr([html.Th(class_tag(actual, classes)), *cells]))
    return html.Table([html.Thead(head), html.Tbody(rows)], className="matrix")


def scores(summary: ClassSummary, info: ModelInfo) -> Component:
    """Return each class's precision and recall, as they follow from the matrix."""
    confusion = summary.confusion
    rows = []
    for position, name in enumerate(info.data.classes):
        right = confusion[position][position]
        labelled = sum(confusion[position])
        predicted = sum(counts[position] for counts in confusion)
        rows.append(
            [class_tag(name, info.data.classes), f"{labelled:,}", _share(right, predicted), _share(right, labelled)]
        )
    return table(["Class", "Labelled", "Precision", "Recall"], rows)


def _share(part: int, whole: int) -> str:
    return percent(part / whole) if whole else "–"


def _column_title(name: str, classes: Sequence[str]) -> Component:
    if len(classes) <= _MOST_NAMED_COLUMNS:
        return html.Th(class_tag(name, classes))
    return html.Th([dot(name, classes), html.Span(name, className="hidden-label")], title=name)


def _cell(actual: str, predicted: str, count: int, total: int, summary: ClassSummary, info: ModelInfo) -> Component:
    if not count:
        return html.Td("·")
    address = Address(model=info.name, budget=summary.budget, label=actual, predicted=predicted, split=summary.split)
    tint = palette.ACCENT if actual == predicted else palette.FOR
    strength = 8 + 42 * (count / total) ** 0.5
    style = {"background": f"color-mix(in srgb, {tint} {strength:.0f}%, transparent)"}
    about = f"{count:,} labelled {actual} and predicted {predicted}"
    return html.Td(link(f"{count:,}", address, title=about, style=style, **aria(label=about)))
