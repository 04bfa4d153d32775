"""A baseline as an `nn.Module`: MapSelect's classifier, with another way to choose the edges."""

from typing import final

from glassgraph.methods.baselines.config import BaselineConfig, Kind
from glassgraph.methods.baselines.rankings import AtRandom, ByAttention, Gates
from glassgraph.methods.mapselect.explain import limits as shared
from glassgraph.methods.mapselect.nn.budgeting import Budgeting
from glassgraph.methods.mapselect.nn.classifier import Classifier
from glassgraph.methods.mapselect.nn.masked_attention import MaskedAttention
from glassgraph.methods.mapselect.nn.selector import Selector
from glassgraph.schema import DataInfo

_BY_ATTENTION = "Edges are ranked by the first layer's attention with every edge in place, which is no trained choice."
_NOTES: dict[Kind, str] = {
    "gat": _BY_ATTENTION,
    "top-k": _BY_ATTENTION,
    "entmax": "An edge that no head of any layer attends to is dropped. A budget below 100% drops more.",
    "neuralsparse": "It was trained on sampled neighbours at one budget. Here it keeps the highest-scoring ones.",
    "sgat": "An edge's mask follows its learned gate. A budget below 100% closes more gates.",
    "dropedge": "Edges are kept at random, so the rationale says what was read and not what mattered.",
}


@final
class Baseline(MaskedAttention):
    """One of the methods that MapSelect's paper compares it with. `config.kind` says which."""

    config: BaselineConfig

    def build(self) -> None:
        inputs = self.inputs
        config = self.config
        self.classifier = Classifier(inputs.classifier_size, self.num_outputs, config, inputs.arc_sizes, config.alpha)
        self.selector = self._ranking()

    def _ranking(self) -> Budgeting:
        config = self.config
        learned = (
            self.inputs.selector_size,
            self.num_budgeted,
            self.directed,
            config,
            self.inputs.arc_sizes.attributes,
        )
        match config.kind:
            case "neuralsparse":
                return Selector(*learned)
            case "sgat":
                return Gates(*learned)
            case "dropedge":
                return AtRandom(self.num_budgeted, config)
            case "gat" | "top-k" | "entmax":
                return ByAttention(self.num_budgeted, config, self.classifier.first)


def limits(config: BaselineConfig, data: DataInfo) -> list[str]:
    """Return what a reader must know before trusting the explanations of a baseline with these settings."""
    return [_NOTES[config.kind], *shared.limits(config, data)]
