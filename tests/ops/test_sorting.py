import numpy as np
import pytest
import torch

from glassgraph.ops.sorting import by_ascending_group


@pytest.mark.parametrize("count", [0, 1, 20_000])
def test_groups_are_sorted_a_few_at_a_time_and_ties_keep_their_order(count):
    random = np.random.default_rng(0)
    groups = np.sort(random.zipf(1.5, count) % 1000)
    values = random.integers(5, size=count).astype(float)
    order = by_ascending_group(torch.from_numpy(values), torch.from_numpy(groups))
    assert order.tolist() == np.lexsort([-values, groups]).tolist()
