"""MapSelect as an `nn.Module`."""

from copy import deepcopy
from typing import final

from glassgraph.methods.mapselect.config import MapSelectConfig
from glassgraph.methods.mapselect.explain import limits as shared
from glassgraph.methods.mapselect.nn.classifier import Classifier
from glassgraph.methods.mapselect.nn.masked_attention import MaskedAttention
from glassgraph.methods.mapselect.nn.selector import Selector
from glassgraph.schema import DataInfo

# A classifier this deep tells patterns apart that an arc's two ends do not show, so the selector gets a copy of it.
_ENCODER_FROM_DEPTH = 3


@final
class MapSelect(MaskedAttention):
    """Graph attention that keeps only a budget of edges: a learned selector, and a classifier that reads its choice.

    Example:
        >>> model = glassgraph.train("ba-shapes", "mapselect-g")
        >>> logits = model.module(model.graph.x, model.graph.edge_index, budget=0.25)
    """

    config: MapSelectConfig
    selector: Selector

    def build(self) -> None:
        config = self.config
        inputs = self.inputs
        self.classifier = Classifier(inputs.classifier_size, self.num_outputs, config, inputs.arc_sizes)
        needs_encoder = not config.reads_degrees and config.counting and config.depth >= _ENCODER_FROM_DEPTH
        self.selector = Selector(
            inputs.selector_size,
            self.num_budgeted,
            self.directed,
            config,
            inputs.arc_sizes.attributes,
            encoder=deepcopy(self.classifier) if needs_encoder else None,
        )


def limits(config: MapSelectConfig, data: DataInfo) -> list[str]:
    """Return what a reader must know before trusting the explanations of a model with these settings."""
    on_the_selector = (
        "The selector sees every edge before it drops some. The rationale is what the classifier read, "
        "not all that the model saw."
    )
    return [on_the_selector, *shared.limits(config, data)]
