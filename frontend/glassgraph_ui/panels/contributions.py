"""An additive model's reasons for one prediction: the waterfall, and one feature's curve."""

from itertools import accumulate
from typing import NamedTuple

from dash import html
from dash.development.base_component import Component

from glassgraph.render import notes, palette
from glassgraph.schema import (
    Explained,
    ExplainedFeature,
    Explanation,
    ModelInfo,
    Page,
    ShapeFunction,
    Sources,
    counted,
    figure,
    percent,
    signed,
    subject,
)
from glassgraph.schema.molecules import Fragment
from glassgraph_ui.address import Address
from glassgraph_ui.figures.pair_map import pair_map
from glassgraph_ui.figures.shape_curves import shape_curves
from glassgraph_ui.panels import controls
from glassgraph_ui.panels.downloads import tools
from glassgraph_ui.panels.molecules import formula, fragment_words
from glassgraph_ui.panels.parts import aria, changes, heading, link, number, plot
from glassgraph_ui.view import last_offset
from glassgraph_ui.wording import fragment_names, is_negligible

_PAGE_SIZE = 40
_LEAST_SHARE = 0.005


class _Step(NamedTuple):
    name: str
    change: float
    feature: ExplainedFeature | None = None


class _Axis(NamedTuple):
    low: float
    span: float

    def bar(self, start: float, end: float, colour: str) -> Component:
        left = (min(start, end) - self.low) / self.span
        width = abs(end - start) / self.span
        style = {"left": f"{left:.2%}", "width": f"{width:.2%}", "background": colour}
        return html.Span(html.Span(style=style), className="track")


def waterfall(explanation: Explanation, info: ModelInfo, address: Address, numbers: Component) -> list[Component]:
    """Lead from the intercept, a feature at a time, to the score of what is explained.

    Args:
        explanation: An additive model's.
        info: The model's description.
        address: It says which feature is chosen, and which page of features is listed.
        numbers: The buttons that give the numbers.
    """
    explains = explanation.explains
    if explains is None:
        return []
    explanation = _without_noise(explanation)
    total = len(explanation.features)
    offset = min(address.term_offset, last_offset(total, _PAGE_SIZE))
    steps = _steps(explanation, offset)
    levels = list(accumulate((step.change for step in steps), initial=explanation.intercept or 0))
    scale = _Axis(min(levels), max(levels) - min(levels) or 1)
    fragments = (
        {fragment.smarts: fragment for fragment in explanation.molecule.fragments} if explanation.molecule else {}
    )
    rows = [
        _step_row(step, start, scale, address.feature, fragments.get(step.name))
        for step, start in zip(steps, levels, strict=False)
    ]

    has_classes = info.data.has_classes
    title = f"Score for {subject(explains)}" if has_classes else f"Predicted {subject(explains)}"
    children = [
        heading(title, numbers),
        _level_row("starting point (intercept)", levels[0], scale, "muted"),
        html.Div(rows, className="scroll", key=str(offset), tabIndex=0),
        _level_row("score" if has_classes else "prediction", explains.value, scale, "total"),
    ]
    if address.feature is not None:
        children.insert(1, html.Button("One feature is chosen ×", className="chip action", **changes(feature=None)))
    if total > _PAGE_SIZE:
        children.append(controls.pager(Page(total=total, offset=offset), _PAGE_SIZE, "term_offset", "features"))
    return children


def detail(shape: ShapeFunction, sources: Sources, info: ModelInfo, address: Address) -> list[Component]:
    """Return one feature's curve with the item on it, and say how far its evidence came."""
    on_features = address.on_page("features").replaced(feature=shape.feature)
    name = fragment_names(info).get(shape.feature, shape.feature)
    title = html.H2(link(name, on_features, title="Open on the Features page"))
    labels = explained_labels(sources.explains)
    if shape.pair:
        curve = pair_map(shape.pair, labels, sources, small=True)
        axes = " across, and ".join(axis.title for axis in shape.pair.axes) + " upwards"
    else:
        curve = shape_curves(shape, labels, info.data.classes, sources, small=True)
        axes = shape.axis
    sentences = [f"{signed(sources.contribution)} to {subject(sources.explains)}."]
    shares = [
        f"{percent(share)} from {counted(steps, 'step')}" if steps else f"{percent(share)} its own"
        for steps, share in enumerate(sources.influence)
        if share > _LEAST_SHARE
    ]
    if shares and info.data.edges and info.data.items.nodes_of(sources.node):
        sentences.append(f"Evidence: {', '.join(shares)}.")
    return [
        html.Div([title, tools(info.name, "shape-function", feature=shape.feature)], className="heading"),
        plot(curve, "detail-curve"),
        html.Small(axes, className="axis-title"),
        html.Small(" ".join(sentences)),
    ]


def explained_labels(explains: Explained) -> list[str]:
    """Return the classes whose curves make up a contribution."""
    return [explains.label] if explains.versus is None else [explains.label, explains.versus]


def _without_noise(explanation: Explanation) -> Explanation:
    """Leave out the terms that are too small to show in the score."""
    largest = max((abs(feature.contribution) for feature in explanation.features), default=0)
    kept = [feature for feature in explanation.features if not is_negligible(feature.contribution, largest)]
    dropped = explanation.features[len(kept) :]
    remainder = (explanation.remainder or 0) + sum(feature.contribution for feature in dropped)
    if is_negligible(remainder, largest):
        remainder = 0
    return explanation.model_copy(update={"features": kept, "remainder": remainder})


def _steps(explanation: Explanation, offset: int) -> list[_Step]:
    earlier = explanation.features[:offset]
    listed = explanation.features[offset : offset + _PAGE_SIZE]
    later = explanation.features[offset + _PAGE_SIZE :]
    steps = [_Step(feature.name, feature.contribution, feature) for feature in listed]
    if earlier:
        steps.insert(0, _Step(f"the {len(earlier):,} before", sum(feature.contribution for feature in earlier)))
    if later:
        steps.append(_Step(f"{len(later):,} more in the rationale", sum(feature.contribution for feature in later)))
    if explanation.remainder:
        steps.append(_Step("all other features", explanation.remainder))
    return steps


def _level_row(name: str, value: float, scale: _Axis, kind: str) -> Component:
    cells = [html.Span(name), scale.bar(value, value, "currentColor"), number(figure(value).replace("-", "−"))]
    return html.Div(cells, className=f"step {kind}")


def _step_row(step: _Step, start: float, scale: _Axis, chosen: str | None, fragment: Fragment | None) -> Component:
    end = start + step.change
    change = number(signed(step.change))
    if step.feature is None:
        cells = [html.Span(step.name, className="clip"), scale.bar(start, end, palette.NEUTRAL), change]
        return html.Div(cells, className="step muted")
    colour = palette.FOR if step.change > 0 else palette.AGAINST
    name = _feature_title(step.feature) if fragment is None else _fragment_title(fragment)
    is_chosen = step.name == chosen
    return html.Button(
        [name, scale.bar(start, end, colour), change],
        className="step",
        title=step.name,
        # A second click lets the feature go.
        **changes(feature=None if is_chosen else step.name),
        **aria(pressed=str(is_chosen).lower()),
    )


def _feature_title(feature: ExplainedFeature) -> Component:
    return html.Span([html.Span(feature.name, className="name"), html.Small(notes.feature_values(feature))])


def _fragment_title(fragment: Fragment) -> Component:
    times = "once" if fragment.count == 1 else f"{fragment.count} times"
    words = fragment_words(fragment.name, times, fragment.smarts)
    return html.Span([formula(fragment.structure), words], className="fragment")
