"""The plain baselines, the scoreboard, and the method `auto`."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics import roc_auc_score
from threadpoolctl import threadpool_info, threadpool_limits

import glassgraph
from glassgraph.analysis import scoreboard
from glassgraph.analysis.scoreboard import inputs
from glassgraph.errors import InputError
from glassgraph.graph.splits import TEST, TRAIN, VAL
from glassgraph.metrics.performance import performance
from glassgraph.schema import BaselineScores, Performance
from tests.graphs import QUICK, communities, molecules, parts
from tests.terms.dense import adjacency

QUICKLY = QUICK | {"epochs": 10, "selector_epochs": 3, "refits": 2, "refine_steps": 0, "choose_filter": False}


def by_name(graph, training=None):
    return {scores.name: scores for scores in scoreboard.baselines(graph, training)}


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
    read = inputs.with_neighbourhood_means(graph, torch.arange(60), [0])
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
    for scores, others in zip(scoreboard.baselines(graph), scoreboard.baselines(swapped), strict=True):
        assert (others.accuracy, others.roc_auc) == pytest.approx((1 - scores.accuracy, 1 - scores.roc_auc))


def test_on_a_snapshot_the_baselines_learn_from_the_training_graph():
    graph = communities()
    snapshot = replace(graph, y=graph.y.where(graph.split == TEST, 0))
    assert scoreboard.baselines(snapshot, graph) == scoreboard.baselines(graph)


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


@pytest.mark.parametrize(
    ("score", "own", "plain", "beaten_by", "words"),
    [
        ("accuracy", 0.8, 0.9, "Trees", "a plain baseline wins: trees (accuracy 90.0%, against 80.0%)"),
        ("accuracy", 0.9, 0.8, None, "Ours beats every plain baseline"),
        ("accuracy", 0.9, 0.9, None, "does as well as Ours"),
        ("rmse", 2.0, 1.0, "Trees", "wins"),
        ("rmse", 1.0, 2.0, None, "beats"),
    ],
)
def test_the_scoreboard_says_when_a_baseline_wins(score, own, plain, beaten_by, words):
    graph = communities() if score == "accuracy" else communities(y=parts()["x"][:, 0])
    worst = BaselineScores(name="Constant", accuracy=0.1, rmse=9)
    baselines = [worst, BaselineScores(name="Trees", **{score: plain})]
    board = scoreboard.scoreboard("Ours", Performance(tested=12, **{score: own}), graph, baselines)
    assert (board.compared_by, board.beaten_by, board.split) == (score, beaten_by, "a random split")
    assert words in board.summary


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
