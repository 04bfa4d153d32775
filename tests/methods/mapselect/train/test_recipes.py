from copy import deepcopy
from dataclasses import replace

import pytest
import torch
from sklearn.metrics import roc_auc_score

import glassgraph
from glassgraph.data.sets.generators import ba_shapes
from glassgraph.errors import InputError
from glassgraph.graph.splits import TEST
from glassgraph.methods.mapselect.train.imitation import train_selector
from glassgraph.methods.mapselect.train.trainer import Trainer
from glassgraph.runtime.progress import silent
from tests.graphs import communities, parts, quick


@pytest.mark.parametrize("recipe", ["sealed", "staged", "paper"])
def test_a_seed_decides_the_model_and_leaves_the_callers_random_state(recipe):
    graph, state = communities(), torch.get_rng_state()
    first, second, other = (quick(graph, recipe=recipe, seed=seed, device="cpu").info.fingerprint for seed in (3, 3, 4))
    assert first == second != other
    assert torch.equal(state, torch.get_rng_state())


@pytest.mark.parametrize("method", ["mapselect-l", "mapselect-g"])
def test_test_labels_and_ground_truth_do_not_reach_the_weights(method):
    graph = communities()
    altered = replace(
        graph, y=graph.y.where(graph.split != TEST, (graph.y + 1) % 3), edge_truth=graph.edge_index[0] < 20
    )
    assert len({quick(one, method, device="cpu").info.fingerprint for one in (graph, altered)}) == 1


def test_a_local_budget_is_spent_exactly_at_each_node(local):
    degree = local.graph.degree[:, 0]
    for budget in (0, 1, 3, 100):
        spent = torch.zeros(60).index_add(0, local.graph.edge_index[1], torch.tensor(local.mask(budget).mask))
        torch.testing.assert_close(spent, degree.clamp(max=budget).float())


def test_a_relative_budget_is_a_share_of_each_nodes_edges():
    for recipe, rounded in {"staged": torch.clone, "sealed": torch.round}.items():
        model = quick(communities(), relative=True, recipe=recipe)
        spent = torch.zeros(60).index_add(0, model.graph.edge_index[1], torch.tensor(model.mask(0.33).mask))
        torch.testing.assert_close(spent, rounded(0.33 * model.graph.degree[:, 0]))


def test_heads_width_and_epochs_are_settings_and_progress_is_reported():
    steps = []
    model = quick(communities(), heads=3, width=5, epochs=7, progress=lambda *step: steps.append(step))
    assert model.module.classifier.first.vector.shape == (3, 5)
    assert ("Classifier", 7, 7) in steps
    assert steps[-1] == ("Selector", 15, 15)


def test_training_finds_the_houses_of_a_new_graph():
    """With the default effort, since a briefer run often ends with a poor selector."""
    scores = glassgraph.train(ba_shapes(seed=11), "mapselect-g", device="cpu", layers=3).evaluate(0.25, sample=5)
    assert scores.accuracy >= 0.9
    assert scores.auc.value >= 0.9 > 0.6 > scores.auc.random
    assert scores.recall.value >= 0.8 > 0.4 > scores.recall.random


def test_units_of_a_column_do_not_matter():
    x = parts()["x"] * torch.tensor([1e6, 1e-4, 1, 1, 1, 1]) + torch.tensor([5e6, 0, 2000, 0, 0, 0])
    assert quick(communities(x=x)).predict()["prediction"].equals(quick(communities()).predict()["prediction"])


@pytest.mark.parametrize(
    ("changes", "settings", "cause"),
    [
        ({}, {"head": 2}, "no setting 'head'.*heads"),
        ({}, {"scope": "global"}, "no setting 'scope'"),
        ({}, {"epochs": 0}, "epochs"),
        ({}, {"budget": 0.5}, "relative=true"),
        ({}, {"recipe": "best"}, "'staged' or 'paper'"),
        ({}, {"device": "tpu"}, "Unknown device"),
        ({"y": None}, {}, "a label is needed"),
        ({}, {"layers": 9}, "layers"),
    ],
)
def test_what_cannot_be_trained_is_named(changes, settings, cause):
    with pytest.raises(InputError, match=cause):
        quick(communities(**changes), **settings)


def test_one_restart_begins_at_the_nodes_that_need_evidence(houses):
    """With a single step of training, only that restart can have found the houses."""
    graph = houses.graph
    module = deepcopy(houses.module)
    module.config = module.config.model_copy(update={"restarts": 2, "selector_epochs": 1})
    trainer = Trainer(module, graph, silent)
    torch.manual_seed(0)
    train_selector(module, trainer, judge=None)
    assert roc_auc_score(graph.edge_truth, trainer.fix_thresholds()) > 0.98
