import pytest
import torch

from glassgraph.methods.mapselect.nn.budgeting import projection_threshold
from glassgraph.ops import sparsemap_budget


@pytest.mark.parametrize("spread", [0.5, 30, 1e4])
def test_a_threshold_from_the_boundary_alone_gives_the_projection(spread):
    scores = (
        (spread * torch.rand(200, generator=torch.manual_seed(0), dtype=torch.float64)).round(decimals=1).sort().values
    )
    for budget in (0.003, 0.1, 0.25, 0.5, 0.777, 0.999):
        mask = (scores - projection_threshold(scores, budget)).clamp(0, 1)
        torch.testing.assert_close(mask, sparsemap_budget(scores, None, 200 * budget))
