"""An additive checkpoint from before contributions were centred: the same model, measured from another origin."""

import numpy as np
import pytest

import glassgraph
from tests.compatibility.test_released import ANSWERS, HERE, holds

# These are sums of contributions or lists of them. Everything else that was recorded must be as it was.
MEASURED_FROM_THE_ORIGIN = {"features", "intercept", "remainder", "rationale_prediction", "empty_prediction", "nodes"}


@pytest.fixture(scope="module", params=["as released", "saved again"])
def old(request, tmp_path_factory):
    model = glassgraph.load(HERE / "format-1/gnamrff", device="cpu")
    if request.param == "saved again":
        folder = tmp_path_factory.mktemp("again") / "gnamrff"
        model.save(folder)
        model = glassgraph.load(folder, device="cpu")
    return model


def contribution(model, node, feature, label):
    return model.sources(node, feature=feature, label=label).contribution


@pytest.mark.parametrize("then", ANSWERS["gnamrff"], ids=lambda then: then["node"])
def test_the_prediction_and_all_that_has_no_origin_are_as_recorded(old, then):
    now = old.explain(then["node"], limit=4).model_dump(mode="json")
    holds(now, {key: value for key, value in then.items() if key not in MEASURED_FROM_THE_ORIGIN})
    holds(now["nodes"], [{key: node[key] for key in node.keys() - {"contribution"}} for node in then["nodes"]])
    total = now["intercept"] + sum(feature["contribution"] for feature in now["features"]) + now["remainder"]
    assert total == pytest.approx(then["explains"]["value"], abs=1e-4)


@pytest.mark.parametrize("then", ANSWERS["gnamrff"], ids=lambda then: then["node"])
def test_a_contribution_is_the_recorded_one_less_a_constant_of_its_column(old, then):
    """The recorded origin was a curve's value at its `baseline`, so that value is the constant."""
    label = then["explains"]["label"]
    curves = old.explainer.frozen.curves
    for feature in then["features"]:
        if " = " in feature["name"]:
            # A category's flag has no term of its own, but still its curve.
            each = curves.module.curves(curves.z)[old.graph.node_position(then["node"])]
            now = each[old.module.terms.columns.index(feature["name"]), old.graph.classes.index(label)]
            assert float(now) == pytest.approx(feature["contribution"], abs=1e-4)
            continue
        shape = old.shape_function(feature["name"])
        curve = next(curve for curve in shape.curves if curve.label == label)
        constant = np.interp(shape.baseline, shape.x, curve.contribution)
        now = contribution(old, then["node"], feature["name"], label)
        # A whole number's curve is drawn at whole numbers only, and the baseline lies between two.
        assert now - constant == pytest.approx(feature["contribution"], abs=5e-3)


def test_the_constants_make_each_column_average_zero_on_the_training_rows(old):
    training = [old.graph.ids[row] for row in old.graph.rows("train").tolist()]
    explanations = old.explain_many(training, 99, label="steady", sources=False, reasons=False)
    for name in (row.name for row in old.features().features):
        added = [one.contribution for shown in explanations for one in shown.features if one.name == name]
        assert sum(added) / len(training) == pytest.approx(0, abs=1e-6), name
    assert explanations[0].intercept == pytest.approx(np.mean([shown.explains.value for shown in explanations]))


def test_a_category_is_one_contribution(old):
    names = [feature.name for feature in old.explain("S004", 99).features]
    assert "trade" in names
    assert not any(name.startswith("trade = ") for name in names)
