from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.linear_model import LogisticRegression, Ridge, RidgeCV
from torch.utils._python_dispatch import TorchDispatchMode

import glassgraph
from glassgraph.data.sets.example import town_tables
from glassgraph.data.sets.planted import COLUMNS, planted
from glassgraph.errors import InputError
from glassgraph.graph.splits import TEST, TRAIN
from glassgraph.methods.gnamrff import GNAMRFF, GNAMRFFConfig, design
from glassgraph.methods.gnamrff.blocks import Block
from glassgraph.methods.gnamrff.fitting import Fitter
from glassgraph.methods.gnamrff.problem import Problem
from glassgraph.methods.gnamrff.relevance import RelevanceFit
from glassgraph.methods.gnamrff.sampling import sample
from glassgraph.methods.gnamrff.search import Search
from glassgraph.runtime.progress import silent
from glassgraph.storage.packing import describe
from tests.graphs import additive, communities, molecules, parts


def test_a_small_additive_table_gets_its_few_columns_and_beats_boosting():
    model = glassgraph.train(glassgraph.load_graph(*town_tables().values(), label="outcome"), "gnamrff", device="cpu")
    leading = {row.name for row in model.features(limit=4).features}
    assert leading == {"visitors a day", "neighbours' visitors a day", "rent per m²", "delivers"}
    board = model.scoreboard()
    assert board.model.accuracy > max(plain.accuracy for plain in board.baselines)


@pytest.mark.parametrize("classes", [0, 2])
def test_newtons_steps_end_at_scikit_learns_ridge(classes):
    y = parts()["x"][:, 0].sin() + parts()["x"][:, 1]
    graph = communities(y=(y > 0).long(), classes=["no", "yes"]) if classes else communities(y=y)
    module = GNAMRFF(GNAMRFFConfig(R=0, degree=False), describe(graph)).requires_grad_(False)
    problem = Problem(module, graph)
    inputs = graph.x[torch.cat([problem.train.items, problem.val.items])]
    size = len(problem.train.items)
    fit = RelevanceFit(problem, None)
    fit.add([Block(inputs - inputs[:size].mean(0), "line", [], False)], 0.5)
    for _ in range(8):
        fit.improve(updates=0)
    targets = problem.targets(problem.train)[:, -1]
    if classes:
        # The two logits differ by the root of 2 times the weight along the one direction.
        expected = LogisticRegression(C=1, tol=1e-9).fit(inputs[:size], targets).decision_function(inputs)
    else:
        expected = Ridge(2).fit(inputs[:size], targets).predict(inputs)
    assert fit.logits()[:, -1].numpy() * (classes or 1) == pytest.approx(expected, abs=0.01)


def test_planted_curves_and_contributions_are_recovered_and_outrank_the_rest():
    truth = planted(seed=7)
    model = glassgraph.train(truth.graph, "gnamrff", device="cpu")
    assert model.info.config["filter"] == "mean"
    curved = {name: (k, column.curve) for k, (name, column) in enumerate(COLUMNS.items()) if column.curve}
    assert {row.name for row in model.features(limit=4).features} == set(curved)
    explained = [{f.name: f.contribution for f in model.explain(node, 99, limit=1).features} for node in range(200)]
    for name, (k, curve) in curved.items():
        shape, axis = model.shape_function(name), np.linspace(*np.quantile(truth.filtered[:, k], [0.05, 0.95]))
        found, true = np.interp(axis, shape.x, shape.curves[0].contribution), curve(torch.from_numpy(axis))
        assert np.corrcoef(found, true)[0, 1] >= 0.98
        assert np.corrcoef([one[name] for one in explained], truth.contributions[:200, k])[0, 1] >= 0.98


def test_a_band_is_wider_where_data_is_thin_and_covers_an_irrelevant_features_zero(planted):
    curve = planted.shape_function("fence age (years)").curves[0]
    lower, upper = np.array(curve.lower), np.array(curve.upper)
    assert (upper - lower)[[0, -1]].min() > 2 * (upper - lower)[80:120].max()
    assert ((lower <= 0) & (upper >= 0)).mean() > 0.8


def test_the_planted_atom_supplies_the_most():
    model = additive(molecules())
    assert model.info.scores.accuracy == 1
    shown = model.explain(graph="1", budget=9)
    assert max(shown.nodes, key=lambda node: node.contribution).name == "N"
    assert (len(shown.nodes), len(shown.edges)) == (len(shown.edges) // 2, 2 * int((model.graph.membership == 1).sum()))


@pytest.mark.parametrize("largest_gram", [4000, 0], ids=["principal axes", "plain columns"])
@pytest.mark.parametrize("task", ["classes", "values"])
def test_the_fit_equals_scikit_learns_on_all_the_cosines(task, largest_gram, monkeypatch):
    monkeypatch.setattr(design, "_LARGEST_GRAM", largest_gram)
    graph = communities() if task == "classes" else communities(y=parts()["x"][:, 0].sin())
    torch.manual_seed(0)
    module = GNAMRFF(GNAMRFFConfig(R=0, degree=False, ridge=0.5), describe(graph)).requires_grad_(False)
    problem = Problem(module, graph)
    z, rows = graph.x.double() - module.centre, graph.rows("train")
    fitter = Fitter(problem, z)
    _, penalties, gain, _ = fitter.fit(0.5)
    full = module.cosines().features(z).flatten(1)
    strength = penalties.curves * fitter.axes.scale**2
    if task == "classes":
        expected = (
            LogisticRegression(C=1 / strength, tol=1e-9, max_iter=5000)
            .fit(full[rows], graph.y[rows])
            .decision_function(full)
        )
    else:
        expected = Ridge(strength).fit(full[rows], graph.y[rows]).predict(full)[:, None]
    assert (module.read(z) + module.bias).numpy() / gain == pytest.approx(expected, abs=0.03)


def test_a_trials_error_is_scikit_learns_leave_one_out_error():
    graph = replace(communities(y=parts()["x"][:, 0].sin()), split=torch.full((60,), TRAIN, dtype=torch.int8))
    module = GNAMRFF(GNAMRFFConfig(R=0, degree=False, ridge=0.5, theta=1), describe(graph)).requires_grad_(False)
    problem = Problem(module, graph)
    z = graph.x.double() - module.centre
    full = module.cosines().features(z / problem.spread(z.float())).flatten(1)
    full = (full - full.mean(0)) / full.var(0, correction=0).sum().sqrt()
    oracle = RidgeCV([0.5], store_cv_results=True).fit(full, problem.targets(problem.train))
    assert Search(problem, silent).best().error == pytest.approx(oracle.cv_results_.mean(), rel=1e-2)


@pytest.mark.parametrize("recipe", ["default", "paper"])
def test_a_seed_decides_the_model_and_test_labels_do_not(recipe):
    graph = communities()
    altered = replace(graph, y=graph.y.where(graph.split != TEST, (graph.y + 1) % 3))
    first, second, other = (
        additive(g, recipe=recipe, seed=s).info.fingerprint for g, s in ((graph, 1), (altered, 1), (graph, 2))
    )
    assert first == second != other


def test_nothing_of_size_n_by_n_or_n_by_d_by_m_is_allocated():
    class Largest(TorchDispatchMode):
        cells = 0

        def __torch_dispatch__(self, function, types, args=(), kwargs=None):
            result = function(*args, **kwargs or {})
            if isinstance(result, torch.Tensor) and result.layout == torch.strided:
                self.cells = max(self.cells, result.numel())
            return result

    graph = planted(fields=10_000).graph
    with Largest() as largest:
        model = additive(graph, refine_steps=0, summaries=False, interactions=1)
        model.explain("0"), model.features(), model.curve(), model.shape_function("degree")
    assert 10_000 * 9 <= largest.cells < 10_000 * 9 * 100 / 2


@pytest.mark.parametrize(
    "changes",
    [
        {"edge_index": torch.empty(2, 0, dtype=torch.long)},
        {"edge_index": torch.empty(2, 0, dtype=torch.long), "x": torch.ones(60, 2)},
        {"y": (torch.arange(60) == 7).long(), "classes": ["common", "rare"]},
        {"y": parts()["y"].where(torch.arange(60) < 3, -1)},
        {"y": torch.full((60,), 2.5)},
        {"x": parts()["x"].index_put((torch.tensor(0), torch.tensor(0)), torch.tensor(1e12))},
        {"split": torch.where(parts()["y"] == 2, TEST, TRAIN)},
    ],
    ids=[
        "no edges",
        "nothing at all",
        "a class of one",
        "three labels",
        "constant target",
        "an outlier",
        "unseen class",
    ],
)
@pytest.mark.parametrize("recipe", ["default", "paper"])
def test_awkward_graphs_train_and_answer(changes, recipe):
    model = additive(communities(**changes), recipe=recipe)
    shown = model.explain("v59")
    assert shown.intercept + sum(f.contribution for f in shown.features) + shown.remainder == pytest.approx(
        shown.prediction.logit
    )
    assert "No neighbour was used" in shown.summary or "No feature" in shown.summary
    assert model.evaluate(sample=2).sample == 2
    assert model.shape_function(model.module.terms.names[0]).curves
    assert len(model.filter().influence) == len(model.filter().taps)


def test_r_m_and_theta_are_settings():
    model = additive(communities(), R=1, M=30, theta=0.7)
    assert (model.module.weight.shape, len(model.filter().taps)) == ((7, 30, 3), 2)
    assert model.filter().theta == pytest.approx(0.7)
    with pytest.raises(InputError, match="symmetric"):
        additive(communities(), recipe="paper", filter="mean")


def test_a_sample_spares_a_rare_class_and_the_probabilities_stay_true():
    random = np.random.default_rng(0)
    x = random.normal(size=(40_000, 2))
    chance = 1 / (1 + np.exp(7 - 2 * x[:, 0]))
    is_fraud = random.random(len(x)) < chance
    table = pd.DataFrame({"id": range(len(x)), "a": x[:, 0], "b": x[:, 1], "fraud": np.where(is_fraud, "yes", "no")})
    graph = glassgraph.load_graph(table, label="fraud", positive="yes")

    drawn = sample(graph, 2000)
    assert 1900 < len(drawn.training) < 2250
    assert is_fraud[drawn.training].sum() > 80 > 2000 * is_fraud.mean()
    predicted = additive(graph, most_items=2000, interactions=0).predict()["p_yes"]
    assert predicted.mean() == pytest.approx(chance.mean(), rel=0.25)
