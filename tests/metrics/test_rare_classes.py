import pytest
import torch
from sklearn.metrics import average_precision_score, f1_score

from glassgraph.metrics.calibration import calibration_error, unweighting
from glassgraph.metrics.decision import best_threshold
from glassgraph.metrics.performance import average_precision


@pytest.mark.parametrize("seed", range(5))
def test_average_precision_and_the_threshold_against_scikit_learn(seed):
    risk = torch.rand(200, generator=torch.manual_seed(seed), dtype=torch.float64).round(decimals=2).clamp(0.01, 0.99)
    actual = torch.rand(200) < risk**4
    assert average_precision(risk, actual) == pytest.approx(average_precision_score(actual, risk))
    best = max(f1_score(actual, risk >= level) for level in risk.unique())
    assert f1_score(actual, risk >= best_threshold(risk, actual)) == pytest.approx(best)


def test_class_weights_are_taken_out_of_the_probabilities_again():
    odds = 2 * torch.randn(20_000, generator=torch.manual_seed(0)) - 6
    labels, weights = (torch.rand(20_000) < odds.sigmoid()).long(), torch.tensor([0.5, 40])
    weighted = torch.stack([0 * odds, odds], dim=1) + weights.log()
    gain, offsets = unweighting(weighted, labels, weights)
    assert calibration_error(weighted.softmax(1)[:, 1], labels) > 0.2
    assert calibration_error((gain * weighted + offsets).softmax(1)[:, 1], labels) < 0.004
