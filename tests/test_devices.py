import pytest
import torch

import glassgraph
from glassgraph.devices import choose_device
from glassgraph.errors import InputError
from glassgraph.ops import sparsemap_budget
from tests.graphs import additive, communities, molecules, quick


def test_cuda_without_a_gpu_says_so(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 0)
    assert choose_device("auto").type == "cpu"
    with pytest.raises(InputError, match="no such CUDA GPU"):
        choose_device("cuda")


def test_no_answer_makes_a_tensor_on_the_default_device(model):
    """With `meta` as the default, such a tensor fails as it would beside a GPU's."""
    expected = model.explain("v0"), model.fidelity("v0"), model.attention(), model.budget_path("v0")
    with torch.device("meta"):
        fresh = model.on(model.graph)
        assert (fresh.explain("v0"), fresh.fidelity("v0"), fresh.attention(), fresh.budget_path("v0")) == expected
        assert fresh.evaluate(sample=2).sample == 2


def test_no_additive_answer_makes_a_tensor_on_the_default_device():
    model = additive(molecules())
    expected = model.explain("1"), model.fidelity("1"), model.shape_function("N"), model.filter(), model.curve()
    with torch.device("meta"):
        fresh = model.on(model.graph)
        assert (
            fresh.explain("1"),
            fresh.fidelity("1"),
            fresh.shape_function("N"),
            fresh.filter(),
            fresh.curve(),
        ) == expected


@pytest.mark.gpu
@pytest.mark.parametrize("recipe", ["default", "paper"])
def test_an_additive_model_trained_on_a_gpu_answers_the_same_on_a_cpu(recipe, tmp_path):
    model = additive(molecules(), device="cuda", recipe=recipe)
    model.save(tmp_path)
    torch.testing.assert_close(
        glassgraph.load(tmp_path, device="cpu").explainer.full_logits, model.explainer.full_logits
    )


@pytest.mark.gpu
def test_the_projection_on_a_gpu_equals_the_cpus():
    scores, index = 3 * torch.randn(5000, generator=torch.manual_seed(0)), torch.arange(5000) % 300
    torch.testing.assert_close(
        sparsemap_budget(scores.cuda(), index.cuda(), 2).cpu(), sparsemap_budget(scores, index, 2)
    )


@pytest.mark.gpu
@pytest.mark.parametrize("method", ["mapselect-l", "mapselect-g"])
def test_a_model_trained_on_a_gpu_answers_the_same_on_a_cpu(method, tmp_path):
    model = quick(communities(), method, device="cuda")
    model.save(tmp_path)
    moved = glassgraph.load(tmp_path, device="cpu")
    assert model.info.device.startswith("cuda")
    assert moved.attention().importance == pytest.approx(model.attention().importance, abs=1e-3)
    assert moved.explain("v0").prediction.logit == pytest.approx(model.explain("v0").prediction.logit, abs=1e-3)
