"""A baseline as an nn.Module: MapSelect's classifier, with another way to choose the edges."""

from typing import final

from glassgraph import mapselect
from glassgraph.baselines.config import BaselineConfig
from glassgraph.baselines.rankings import AtRandom, ByAttention, Gates
from glassgraph.mapselect.module import Classifier, MaskedAttention
from glassgraph.mapselect.selector import Selector
from glassgraph.schema import DataInfo

_BY_ATTENTION = "Edges are ranked by the first layer's attention with every edge in place, which is no trained choice."
_NOTES = {
    "gat": f"It was trained with every edge. {_BY_ATTENTION}",
    "top-k": f"It was trained with every edge. {_BY_ATTENTION}",
    "entmax": "An edge that no head of either layer attends to is dropped. A budget below 100% drops more.",
    "neuralsparse": "It was trained on sampled neighbours at one budget. Here it keeps the highest-scoring ones.",
    "sgat": "An edge's mask is its learned gate, which may be open in part. A budget below 100% closes more gates.",
    "dropedge": "Edges are kept at random, so the rationale says what was read and not what mattered.",
}


@final
class Baseline(MaskedAttention):
    config: BaselineConfig

    def __init__(self, config: BaselineConfig, data: DataInfo) -> None:
        super().__init__(config, data)
        inputs, edges = self.inputs, self.budgeted
        self.classifier = Classifier(
            inputs.classifier_size, len(data.classes), config, inputs.link_size, self.two_way, config.alpha
        )
        if config.kind in ("neuralsparse", "sgat"):
            scoring = Gates if config.kind == "sgat" else Selector
            self.selector = scoring(inputs.selector_size, edges, data.directed, config, inputs.link_size)
        else:
            at_random = config.kind == "dropedge"
            self.selector = AtRandom(edges, config) if at_random else ByAttention(edges, config, self.classifier.first)


def limits(config: BaselineConfig, data: DataInfo) -> list[str]:
    # MapSelect's first note is about its own selector.
    return [_NOTES[config.kind], *mapselect.limits(config, data)[1:]]
