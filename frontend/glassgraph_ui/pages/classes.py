"""The Classes page: what is confused with what, and what each class goes by."""

from typing import Any

from dash import html
from dash.development.base_component import Component

from glassgraph.schema import ClassProfile, ClassSummary, ModelInfo, percent, ranking, signed
from glassgraph.schema.drawing import palette
from glassgraph_ui.address import Address
from glassgraph_ui.client import Api
from glassgraph_ui.panels.budget import written
from glassgraph_ui.panels.parts import aria, class_tag, dot, heading, link, notice, tools


def page(api: Api, info: ModelInfo, address: Address) -> Component:
    split = "test" if info.scores.tested else "all"
    summary = api.get(ClassSummary, info.name, "classes", budget=address.budget, split=split)
    numbers = tools(info.name, "classes", budget=summary.budget, split=split)
    matrix = [
        heading(f"Confusion matrix: {split} {info.data.unit}s", numbers),
        html.Small(f"With everything kept. Click a cell to list its {info.data.unit}s."),
        _matrix(summary, info),
        heading("Scores per class"),
        html.Small(f"At the default budget. {ranking(info.scores)}"),
        _scores(info),
    ]
    measure = "mean contribution" if summary.feature_measure == "contribution" else "gradient × input, a rough estimate"
    profiles = [
        heading(f"What each class goes by, at budget {written(summary.budget, info.budget)}"),
        html.Small(f"Over the {split} {info.data.unit}s predicted as that class. Features are ranked by {measure}."),
        html.Div([_profile(one, info.data.classes) for one in summary.classes], className="profiles"),
    ]
    cards = {"Confusion matrix": matrix, "Classes": profiles}
    return html.Main(
        [html.Section(parts, className="card padded", tabIndex=0, **aria(label=name)) for name, parts in cards.items()],
        className="single classes",
    )


def _matrix(summary: ClassSummary, info: ModelInfo) -> Component:
    classes = info.data.classes

    def cell(actual: str, predicted: str, count: int, total: int) -> Component:
        address = Address(model=info.name, label=actual, predicted=predicted, split=summary.split)
        tint = palette.ACCENT if actual == predicted else palette.FOR
        style = {
            "background": f"color-mix(in srgb, {tint} {8 + 42 * (count / max(total, 1)) ** 0.5:.0f}%, transparent)"
        }
        about = f"{count:,} labelled {actual} and predicted {predicted}"
        return html.Td(link(f"{count:,}", address, title=about, style=style, **aria(label=about)) if count else "·")

    few = len(classes) <= 4
    head = [
        html.Th(
            class_tag(name, classes) if few else [dot(name, classes), html.Span(name, className="hidden-label")],
            title=name,
        )
        for name in classes
    ]
    rows = [
        html.Tr(
            [
                html.Th(class_tag(actual, classes)),
                *(cell(actual, *pair, sum(row)) for pair in zip(classes, row, strict=True)),
            ]
        )
        for actual, row in zip(classes, summary.confusion, strict=True)
    ]
    return html.Table(
        [html.Thead(html.Tr([html.Th("True ↓, predicted →"), *head])), html.Tbody(rows)], className="matrix"
    )


def _scores(info: ModelInfo) -> Component:
    scored, titles = info.scores.classes, {"precision": "Precision", "recall": "Recall", "pr_auc": "PR-AUC"}
    titles = {name: title for name, title in titles.items() if any(getattr(one, name) is not None for one in scored)}
    rows = [
        html.Tr(
            [
                html.Th(class_tag(one.name, info.data.classes)),
                html.Td(f"{one.support:,}"),
                *(html.Td("–" if (value := getattr(one, name)) is None else percent(value)) for name in titles),
            ]
        )
        for one in scored
    ]
    head = html.Thead(html.Tr([html.Th(title) for title in ("Class", "Tested", *titles.values())]))
    return html.Table([head, html.Tbody(rows)], className="matrix plain")


def _profile(profile: ClassProfile, classes: list[str]) -> Component:
    parts: list[Any] = [
        html.Div(
            [html.H2(class_tag(profile.name, classes), className="clip"), html.Small(f"{profile.predicted:,}")],
            className="heading",
        )
    ]
    for title, shares in {"Kept edges": profile.retained_from, "All edges": profile.all_from}.items():
        if shares is not None:
            pieces = [
                html.Span(
                    title=f"{name}: {percent(share)}",
                    style={"width": f"{share:.2%}", "background": palette.colour(name, classes)},
                )
                for name, share in shares.items()
            ]
            own = f"{percent(shares.get(profile.name, 0))} own class" if shares else "none"
            parts.append(
                html.Div(
                    [html.Small(title), html.Span(pieces, className="bar"), html.Small(own, className="number")],
                    className="origin",
                )
            )
    features: list[Component] = [
        html.Div(
            [
                html.Span(one.name, className="clip", title=one.name),
                html.Span(signed(one.weight), className="number muted"),
            ],
            className="heading",
        )
        for one in profile.features
    ]
    return html.Div([*parts, *(features or [notice("No feature speaks for it.")])], className="profile")
