import json

import pytest
import torch
from entmax import budget_bisect
from hypothesis import given
from hypothesis import strategies as st

from glassgraph.errors import InputError
from glassgraph.ops import sparsemap_budget
from glassgraph.ops.budget import bisected_budget


def bisected(scores, budget):
    low, high = 0.0, max(float(scores.max()), 0.0)
    for _ in range(200):
        middle = (low + high) / 2
        low, high = (middle, high) if (scores - middle).clamp(0, 1).sum() > budget else (low, middle)
    return (scores - high).clamp(0, 1)


@pytest.fixture(scope="module")
def vectors(shared):
    cases = [json.loads(line) for line in (shared / "vectors/sparsemap-budget.jsonl").read_text().splitlines()]
    assert len(cases) == 84
    return cases


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_matches_the_reference_solver_forward_and_backward(vectors, dtype):
    for case in vectors:
        scores = torch.tensor(case["scores"], dtype=dtype, requires_grad=True)
        mask = sparsemap_budget(scores, None, case["budget"])
        mask.backward(torch.tensor(case["mask_grad"], dtype=dtype))
        assert mask.tolist() == pytest.approx(case["mask"], abs=1e-5)
        assert scores.grad.tolist() == pytest.approx(case["scores_grad"], abs=1e-5)


def test_solves_all_reference_cases_in_one_shuffled_call(vectors):
    def joined(key):
        return torch.tensor([value for case in vectors for value in case[key]], dtype=torch.float64)[order]

    index = torch.tensor([k for k, case in enumerate(vectors) for _ in case["scores"]])
    order = torch.randperm(len(index), generator=torch.Generator().manual_seed(0))
    scores = joined("scores").requires_grad_()
    mask = sparsemap_budget(scores, index[order], torch.tensor([case["budget"] for case in vectors]))
    mask.backward(joined("mask_grad"))
    torch.testing.assert_close(mask, joined("mask"), atol=1e-5, rtol=0)
    torch.testing.assert_close(scores.grad, joined("scores_grad"), atol=1e-5, rtol=0)


@given(
    st.lists(st.tuples(st.integers(0, 4), st.floats(-3, 3) | st.sampled_from([0.5, 1, 2])), min_size=1, max_size=40),
    st.floats(0, 6) | st.integers(0, 6),
    st.sampled_from([1, 10, 1000]),
)
def test_equals_bisection_in_every_group(entries, budget, scale):
    index = torch.tensor([group for group, _ in entries])
    scores = torch.tensor([score for _, score in entries], dtype=torch.float64) * scale
    mask = sparsemap_budget(scores, index, budget)
    for group in index.unique():
        torch.testing.assert_close(mask[index == group], bisected(scores[index == group], budget), atol=1e-8, rtol=0)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
@pytest.mark.parametrize("groups", [1, 40])
@pytest.mark.parametrize("rounded", [False, True])
@pytest.mark.parametrize("budget", [0, 0.4, 2, 3, 7.5, 60, 2500.25, 9000])
def test_many_scores_equal_bisection_whichever_way_the_pivot_is_found(dtype, groups, rounded, budget):
    random = torch.Generator().manual_seed(3)
    scores, index = torch.randn(9000, generator=random) + 1, torch.randint(groups, (9000,), generator=random)
    scores = ((scores * 4).round() / 4 if rounded else scores).to(dtype)
    mask = sparsemap_budget(scores, index, budget).double()
    for group in range(min(groups, 5)):
        expected = bisected(scores[index == group].double(), budget)
        torch.testing.assert_close(mask[index == group], expected, atol=1e-7, rtol=0)


def test_equals_entmax_where_the_budget_binds():
    scores = 2 + torch.randn(8, 12, dtype=torch.float64, generator=torch.Generator().manual_seed(1))
    mask = sparsemap_budget(scores.flatten(), torch.arange(8).repeat_interleave(12), 3)
    torch.testing.assert_close(mask.view(8, 12), budget_bisect(scores, budget=3), atol=1e-6, rtol=0)


@pytest.mark.parametrize("budget", [0.7, 2, 50])
def test_gradcheck(budget):
    random = torch.Generator().manual_seed(2)
    scores = (0.5 + torch.randn(40, dtype=torch.float64, generator=random)).requires_grad_()
    index = torch.randint(4, (40,), generator=random)
    assert torch.autograd.gradcheck(lambda z: sparsemap_budget(z, index, budget), scores)


def test_ties_share_the_budget_however_large_the_scores():
    assert sparsemap_budget(torch.full((5,), 3e7), None, 2).tolist() == pytest.approx([0.4] * 5)


def test_no_scores_give_no_mask():
    assert sparsemap_budget(torch.empty(0), torch.empty(0, dtype=torch.long), 2).shape == (0,)


@pytest.mark.parametrize(
    ("scores", "index", "budget", "cause"),
    [
        ([1.0, float("nan")], None, 1, "NaN"),
        ([1.0, 2.0], None, -1, "0 or more"),
        ([1.0, 2.0], [0], 1, "index"),
        ([1, 2], None, 1, "floats"),
    ],
)
def test_bad_arguments_are_named(scores, index, budget, cause):
    with pytest.raises(InputError, match=cause):
        sparsemap_budget(torch.tensor(scores), None if index is None else torch.tensor(index), budget)


@pytest.mark.parametrize(("groups", "budget"), [(1, 40.5), (60, 1), (60, 2.5), (60, 100)])
def test_bisection_finds_the_same_mask_and_gradient(groups, budget):
    random = torch.manual_seed(0)
    scores, upstream = (1 + 3 * torch.rand(300, generator=random)).requires_grad_(), torch.randn(300, generator=random)
    index, budgets = torch.arange(300) % groups, torch.full((groups,), float(budget))
    masks = [project(scores, index, budgets) for project in (bisected_budget, sparsemap_budget)]
    torch.testing.assert_close(*masks, atol=1e-5, rtol=0)
    torch.testing.assert_close(*(torch.autograd.grad(mask, scores, upstream) for mask in masks))
