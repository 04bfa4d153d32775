"""`wrap`: a Model of a module that was trained elsewhere."""

from collections.abc import Callable, Iterable, Mapping
from copy import deepcopy
from typing import Any

from glassgraph.errors import InputError, choices
from glassgraph.methods.wrapped import explaining
from glassgraph.methods.wrapped.building import Options, build
from glassgraph.methods.wrapped.config import METHOD, Output
from glassgraph.methods.wrapped.flattening import Wording
from glassgraph.model import Model
from glassgraph.storage.manifests import manifest_of


def wrap(
    module: Callable[..., Any],
    data: Any,
    hops: int | None = None,
    *,
    call: Mapping[str, Any] | None = None,
    ranker: Any = "deletion",
    output: Output | None = None,
    node_type: str | None = None,
    classes: Iterable[str] | None = None,
    features: Iterable[str] | None = None,
    names: Iterable[str] | None = None,
    name: str | None = None,
    arguments: Mapping[str, Any] | None = None,
) -> Model:
    """Explain a trained PyG model by really deleting edges. The model is copied, and never changed.

    The budget of the Model is a number of edges. An undirected edge counts once, and is kept or deleted both ways.
    Ids are positions: `"17"` for a node or a graph, `"movie:17"` in a `HeteroData`, and `"3->17"` for a link.

    Args:
        module: A module with `forward(x, edge_index)`, or a function that calls one. Further arguments, such as
            `edge_weight`, `edge_attr`, `batch` and `edge_label_index`, get the data's attribute of that name.
            One that has a single argument gets a `Data`.
        data: A `Data`, a `HeteroData`, or for whole graphs a list, `Dataset` or `DataLoader` of either.
        hops: How many steps away an edge can still change a prediction. It is found if it is left out, and raised if
            it is too small: `GCNConv` needs one step more than it has layers, for the degrees.
        call: How the module is called, and which output counts, such as
            `{"args": ["x", "edge_index"], "kwargs": {"edge_weight": "edge_attr"}, "pick": [0], "column": 2}`.
            A text names an attribute of the data, or is "data" for all of it. By default it is worked out.
        ranker: What chooses the edges: "deletion", "gnnexplainer", "pgexplainer", "captum", or any of PyG's
            `ExplainerAlgorithm`s that gives an edge mask.
        output: "logits", "log_probabilities", "probabilities" or "numbers". By default it is told from the values.
        node_type: In a `HeteroData`, the type that the model predicts for. By default, the one that has `y`.
        classes: The names of the classes.
        features: The names of the columns of `x`.
        names: What to call each node.
        name: What to call the Model. By default, after its class and its ranker.
        arguments: The keywords that the module's class is made with. They are needed only to save the Model.

    Raises:
        InputError: The model cannot be explained in this way. The message names the cause.

    Example:
        >>> model = glassgraph.wrap(my_gnn, data)
        >>> print(model.explain(17, budget=4).summary)
    """
    algorithm = None
    if not isinstance(ranker, str):
        algorithm = ranker
        ranker = type(algorithm).__name__
    elif ranker not in explaining.RANKERS:
        raise InputError(f"There is no ranker {ranker!r}. {choices(ranker, explaining.RANKERS)}")

    options = Options(hops, call, output, node_type, ranker, arguments, Wording.of(classes, features, names))
    wrapped, graph = build(module, data, options)
    name = name or explaining.default_name(wrapped.config)
    explainer = explaining.explainer(name, wrapped, graph, algorithm)
    manifest = manifest_of(explainer, wrapped, METHOD, wrapped.config.model_dump(mode="json"), seed=0)
    return Model(name, manifest, deepcopy(wrapped), graph, explainer)
