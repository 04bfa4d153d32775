"""The plain baselines, the scoreboard, and the method `auto`."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics import average_precision_score, roc_auc_score
from threadpoolctl import threadpool_info, threadpool_limits
from torch.nn.functional import one_hot

import glassgraph
from glassgraph.analysis import scoreboard
from glassgraph.analysis.scoreboard import gaps, inputs
from glassgraph.errors import InputError
from glassgraph.graph.splits import TEST, TRAIN, VAL
from glassgraph.metrics.decision import MOST_PROBABLE
from glassgraph.metrics.performance import performance
from tests.graphs import QUICK, communities, molecules, parts
from tests.terms.dense import adjacency

QUICKLY = QUICK | {"epochs": 10, "selector_epochs": 3, "refits": 2, "refine_steps": 0, "choose_filter": False}


def by_name(graph, training=None):
    return {plain.scores.name: plain.scores for plain in scoreboard.baselines(graph, training)}


def test_boosting_takes_one_thread_and_gives_the_others_back(monkeypatch):
    def threads():
        return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "openmp"}

    def watched_fit(estimator, *data):
        seen.update(threads())
        return fit(estimator, *data)

    seen = set()
    fit = HistGradientBoostingClassifier.fit
    monkeypatch.setattr(HistGradientBoostingClassifier, "fit", watched_fit)
    with threadpool_limits(2, "openmp"):
        scoreboard.baselines(communities())
        assert threads() == {2}
    assert seen == {1}


def test_the_majority_and_the_vote_are_what_counting_gives():
    graph = communities(y=(parts()["y"] == 0).long(), classes=["no", "yes"])
    train = graph.rows("train")
    test = graph.rows("test")
    links = adjacency(graph)[test][:, train]
    share = graph.y[train].double().mean()
    risk = (links @ graph.y[train].double() + share) / (links.sum(1) + 1)
    scores = by_name(graph)
    assert scores["Majority class"].accuracy == pytest.approx(float((graph.y[test] == 0).double().mean()))
    assert scores["Majority class"].roc_auc == 0.5
    vote = scores["Vote of the neighbours' training labels"]
    assert vote.roc_auc == pytest.approx(roc_auc_score(graph.y[test], risk))
    assert vote.accuracy == pytest.approx(float(((risk > 0.5) == graph.y[test]).double().mean()))
    assert vote.rmse is None


def test_neighbourhood_means_skip_blanks_and_follow_each_direction():
    graph = replace(communities(directed=True), missing=torch.tensor([[0, 1, 2], [0, 0, 0]]))
    column = graph.x[:, 0].numpy().copy()
    column[:3] = np.nan
    source, target = graph.edge_index.numpy()
    read = inputs.Neighbourhoods(graph, [0], False).rows(graph, torch.arange(60))
    np.testing.assert_array_equal(read[:, 0], column)
    for position, (near, far) in ((3, (target, source)), (9, (source, target))):
        values = [column[far[near == node]] for node in range(60)]
        expected = [np.nanmean(known) if np.isfinite(known).any() else np.nan for known in values]
        np.testing.assert_allclose(read[:, position], expected, atol=1e-6)


def test_only_the_baseline_with_means_finds_a_target_that_is_the_neighbours_mean():
    graph = communities(**parts(400, 2))
    links = adjacency(graph)
    graph = communities(**parts(400, 2) | {"y": (links @ graph.x[:, 1].double() / links.sum(1).clamp(min=1)).float()})
    scores = by_name(graph)
    mean = graph.y[graph.rows("train")].mean()
    assert scores["Training mean"].rmse == pytest.approx(
        float((graph.y[graph.rows("test")] - mean).square().mean()) ** 0.5
    )
    assert scores["Gradient boosting with neighbourhood means"].rmse < scores["Training mean"].rmse / 3
    assert scores["Gradient boosting on the own columns"].rmse > scores["Training mean"].rmse * 0.7
    assert all(one.accuracy is None for one in scores.values())


def test_no_baseline_reads_a_test_label():
    """With two classes, swapping the test labels must then turn each score over."""
    graph = communities(y=(parts()["y"] == 0).long(), classes=["no", "yes"])
    swapped = replace(graph, y=graph.y.where(graph.split != TEST, 1 - graph.y))
    for scores, others in zip(by_name(graph).values(), by_name(swapped).values(), strict=True):
        assert (others.accuracy, others.roc_auc) == pytest.approx((1 - scores.accuracy, 1 - scores.roc_auc))


def test_on_a_snapshot_the_baselines_learn_from_the_training_graph():
    graph = communities()
    snapshot = replace(graph, y=graph.y.where(graph.split == TEST, 0))
    assert by_name(snapshot, graph) == by_name(graph)


@pytest.mark.parametrize(
    ("changes", "count"),
    [
        ({"edge_index": torch.empty(2, 0, dtype=torch.long)}, 2),
        ({"features": 0}, 3),
        ({"features": 150}, 4),
        ({"split": torch.where(parts()["y"] == 2, TEST, TRAIN)}, 4),
        ({"y": torch.full((60,), 2.5)}, 1),
        ({"split": torch.full((60,), TRAIN)}, 0),
    ],
    ids=["no edges", "no features", "many features", "unseen class", "constant target", "no test part"],
)
def test_awkward_graphs_get_the_baselines_that_apply(changes, count):
    assert len(scoreboard.baselines(communities(**changes))) == count


def entrant(name, graph, wrong):
    """A model that is right but on its first `wrong` test items."""
    y = graph.y[graph.rows("test")]
    answers = y + (torch.arange(len(y)) < wrong)
    logits = one_hot(answers % 3, 3).double() if graph.classes else answers[:, None].double()
    return scoreboard.entrant(name, logits, MOST_PROBABLE, graph)


@pytest.mark.parametrize("score", ["accuracy", "rmse"])
@pytest.mark.parametrize(
    ("own", "plain", "beaten_by", "tied_with", "words"),
    [
        (20, 4, "Trees", None, "a plain baseline wins: trees"),
        (4, 20, None, None, "Ours beats every plain baseline"),
        (4, 4, None, "Trees", "does as well as Ours"),
        (4, 5, None, "Trees", "Ours is ahead of the best plain baseline, trees"),
        (5, 4, None, "Trees", "so it is a tie"),
    ],
)
def test_the_scoreboard_says_who_wins_and_calls_a_tie_a_tie(score, own, plain, beaten_by, tied_with, words):
    many = parts(400)
    graph = communities(**many) if score == "accuracy" else communities(**many | {"y": many["x"][:, 0]})
    baselines = [entrant("Constant", graph, 70), entrant("Trees", graph, plain)]
    board = scoreboard.scoreboard(entrant("Ours", graph, own), baselines, graph)
    assert (board.compared_by, board.beaten_by, board.tied_with) == (score, beaten_by, tied_with)
    assert board.split == "a random split"
    assert words in board.summary


@pytest.mark.parametrize(("score", "oracle"), [("roc_auc", roc_auc_score), ("pr_auc", average_precision_score)])
def test_a_resampled_ranking_score_is_scikit_learns(score, oracle):
    random = torch.manual_seed(0)
    logits = torch.randint(3, (50, 2), generator=random).double()
    y = torch.randint(2, (50,), generator=random)
    counts = torch.randint(3, (2, 50), generator=random).double()
    expected = [oracle(y, logits.softmax(1)[:, 1], sample_weight=weights) for weights in counts]
    assert gaps.resampled(score, logits, MOST_PROBABLE, y, 1, counts).tolist() == pytest.approx(expected)


def test_boosting_reads_the_highest_neighbour_and_if_the_model_does_the_labels():
    graph = communities()
    links = adjacency(graph)
    highest = graph.x[:, 0].where(links > 0, -torch.inf).amax(1).where(links.any(1), torch.nan)
    plain, labelled = (
        inputs.Neighbourhoods(graph, [0], reads).rows(graph, torch.arange(60)) for reads in (False, True)
    )
    assert any(np.allclose(column, highest, equal_nan=True) for column in plain.T)
    assert labelled.shape[1] == plain.shape[1] + 2 * len(graph.classes)


def test_auto_keeps_the_best_on_validation_whatever_the_test_labels(tmp_path):
    graph = communities()
    graph = replace(graph, y=graph.y.where(graph.split != TEST, (graph.y + 1) % 3))
    glassgraph.train(graph, "auto", device="cpu", **QUICKLY).save(tmp_path / "best")
    model = glassgraph.load(tmp_path / "best", device="cpu")
    tried = {candidate.method: candidate.score for candidate in model.info.candidates}
    predicted = model.predict()["prediction"][(graph.split == VAL).numpy()]
    accuracy = np.mean(predicted == np.array(graph.classes)[graph.y[graph.split == VAL]])
    assert list(tried) == ["mapselect-l", "mapselect-g", "gnamrff"]
    assert tried[model.info.method] == max(tried.values()) == pytest.approx(accuracy)
    assert accuracy > 0.8 > model.info.scores.accuracy
    assert "was chosen by its accuracy on validation" in model.scoreboard().summary


def test_auto_leaves_out_the_methods_that_do_not_fit_and_refuses_what_none_takes():
    for graph in (molecules(), communities(edge_index=torch.empty(2, 0, dtype=torch.long))):
        model = glassgraph.train(graph, "auto", device="cpu", refits=2, refine_steps=0)
        assert [candidate.method for candidate in model.info.candidates] == ["gnamrff"]
    with pytest.raises(InputError, match="No method has a setting 'epoch'"):
        glassgraph.train(communities(), "auto", epoch=3)
    with pytest.raises(InputError, match="has a setting 'heads'"):
        glassgraph.train(molecules(), "auto", heads=3)
    with pytest.raises(InputError, match="budget"):
        glassgraph.train(communities(), "auto", budget=-1)
    with pytest.raises(InputError, match="no labelled validation rows"):
        glassgraph.train(replace(communities(), split=torch.full((60,), TRAIN, dtype=torch.int8)), "auto")


def test_classes_that_tie_in_training_are_told_apart_on_validation():
    y = torch.tensor([0, 1, 2] * 10 + [2, 2, 1] * 5 + [2, 2, 2, 0, 1] * 3)
    graph = replace(communities(), y=y, split=torch.tensor([TRAIN] * 30 + [VAL] * 15 + [TEST] * 15))
    assert by_name(graph)["Majority class"].accuracy == 0.6
    assert performance(torch.zeros(60, 3), graph).majority_accuracy == 0.6


def test_a_column_that_is_blank_for_all_training_items_still_gives_a_scoreboard():
    graph = communities()
    blank = graph.rows("train").sort().values
    graph = replace(graph, missing=torch.stack([blank, torch.zeros_like(blank)]))
    scores = by_name(graph)
    assert scores["Gradient boosting on the own columns"].accuracy > scores["Majority class"].accuracy
