"""The model as a whole: each feature's curves, and the filter."""

import numpy as np
import torch

from glassgraph.data import Graph
from glassgraph.gnamrff.engine import Engine
from glassgraph.gnamrff.rationale import ranked
from glassgraph.gnamrff.sources import Supply, shares_of
from glassgraph.metrics.sampling import scored_items
from glassgraph.schema import Density, FilterInfo, ShapeCurve, ShapeFunction, Units

_POINTS = 201
_BINS = 40
_SAMPLE = 100
# Beyond its largest few, an item's features add little to where its evidence comes from.
_FEATURES_TRACED = 100


def _units(engine: Engine) -> Units:
    return "column" if engine.averaging else "unitless"


def shape_function(engine: Engine, graph: Graph, model: str, feature: int) -> ShapeFunction:
    module, z = engine.module, engine.z[:, feature]
    name = module.features[feature]
    grid = torch.linspace(float(z.min()), float(z.max()), _POINTS, dtype=z.dtype, device="cpu")
    values = (engine.cosines.features(grid) @ engine.weight[feature]).T.numpy()
    knots = module.band_grid()[feature].numpy()
    margins = [2 * np.interp(grid.numpy(), knots, deviation) for deviation in module.deviation[feature].T.numpy()]
    counts, edges = np.histogram(engine.shown(z, feature).numpy(), _BINS)
    column, taming = feature % module.width, module.taming if engine.averaging else None
    knee, pivot = (float(taming.knee[column]), float(taming.pivot[column])) if taming else (0, 0)
    if knee:
        counts, edges = np.histogram(z.numpy(), _BINS)
        edges = engine.shown(torch.from_numpy(edges), feature).numpy()
    meaning = "a weighted mean around the node" if engine.averaging else "unitless"
    meaning = "a count of such neighbours" if engine.counts[feature] else meaning
    axis = name if module.directed and feature < module.width else f"{name}, filtered: {meaning}"
    return ShapeFunction(
        model=model,
        feature=name,
        units=_units(engine),
        axis=axis + " (logarithmic)" * bool(knee),
        baseline=float(engine.shown(z.new_zeros(()), feature)),
        knee=knee or None,
        pivot=pivot,
        x=engine.shown(grid, feature).tolist(),
        curves=[
            ShapeCurve(label=label, contribution=y.tolist(), lower=(y - margin).tolist(), upper=(y + margin).tolist())
            for label, y, margin in zip(graph.classes or [graph.target], values, margins, strict=True)
        ],
        density=Density(edges=edges.tolist(), counts=counts.tolist()),
    )


def filter_info(engine: Engine, graph: Graph, model: str) -> FilterInfo:
    module, frequency = engine.module, np.linspace(0, 2, 81)
    influence = np.zeros(module.config.R + 1)
    for item in scored_items(graph, _SAMPLE).tolist():
        contrast = torch.zeros_like(engine.bias).index_fill(0, engine.logits[item].argmax(), 1)
        features = ranked(engine.contributions(item) @ contrast)[:_FEATURES_TRACED]
        influence += Supply(engine, item, features, contrast).influence
    taps = [0.0] * module.directed + module.taps.tolist()
    return FilterInfo(
        model=model,
        units=_units(engine),
        self_loops=bool(module.self_loops) and not module.directed,
        taps=taps,
        frequency=frequency.tolist(),
        response=np.polynomial.polynomial.polyval(1 - frequency, taps).tolist(),
        influence=shares_of(influence).tolist(),
        theta=float(module.theta),
    )
