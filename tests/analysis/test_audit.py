"""Each check of the audit fails a model that deserves it, and passes one that does not."""

from copy import deepcopy

import numpy as np
import pandas as pd
import pytest
import torch
from fastapi.testclient import TestClient
from scipy.stats import bootstrap
from sklearn.calibration import calibration_curve
from sklearn.metrics import roc_auc_score

import glassgraph
from glassgraph.analysis.audit.calibration import calibration
from glassgraph.errors import NotFoundError
from glassgraph.graph.assembly import assemble
from glassgraph.graph.task import Regression
from glassgraph.methods.mapselect.train import model_selection, recipes
from glassgraph_server.app import create_app
from glassgraph_server.settings import Settings
from tests import graphs

PEOPLE = 240


@pytest.fixture(scope="module")
def shoppers():
    """A person is busy who has eight shops and not three. A shop's one column is noise, so two edges cannot show it."""
    busy = torch.arange(PEOPLE) % 2
    owners = torch.arange(PEOPLE).repeat_interleave(3 + 5 * busy)
    shops = PEOPLE + torch.arange(len(owners))
    colours = torch.rand(len(shops), generator=torch.Generator().manual_seed(0)).round() * 2 - 1
    x = torch.cat([torch.zeros(PEOPLE), colours])[:, None]
    y = torch.cat([busy, torch.full_like(shops, -1)])
    ids = [str(node) for node in range(len(y))]
    return assemble("shoppers", ids, torch.stack([shops, owners]), x=x, y=y, classes=["calm", "busy"], directed=False)


def in_league(module, trainer, judge):
    """The selector sees the degree, and says it by the colour that it keeps. The classifier learns that code."""
    graph, batch = trainer.graph, trainer.batches.around(torch.arange(PEOPLE))
    senders, receivers = batch.nodes[batch.edge_index]
    is_code = ((graph.x[senders, 0] > 0) == (graph.y[receivers] == 1)).float()
    optimiser = torch.optim.Adam(module.selector.parameters(), 0.05)
    for _ in range(60):
        optimiser.zero_grad()
        scores = module.selector.raw(module.selector.project(batch.selector_inputs), batch.edge_index)
        torch.nn.functional.binary_cross_entropy_with_logits(scores, is_code).backward()
        optimiser.step()
    served = trainer.fix_thresholds()

    def logits(batch, step):
        mask = module.selector.eval().mask(served[batch.arcs], batch.edge_index[1], 1 if step % 2 else 8)
        return trainer.classify(batch, mask.float())

    trainer.train_on_labels("Code", module.classifier.parameters(), logits)


def smuggler_of(graph, **settings):
    small = {"layers": 1, "counting": True, "heads": 2, "width": 8, "epochs": 100, "dropout": 0, "selector_width": 16}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(recipes, "train_selector", in_league)
        patch.setattr(recipes, "_adapt_classifier", lambda *_: None)
        return glassgraph.train(graph, "mapselect-l", device="cpu", **small, **settings)


@pytest.fixture(scope="module")
def smuggler(shoppers):
    return smuggler_of(shoppers, budget=1)


@pytest.fixture(scope="module")
def audits(smuggler):
    """With one edge for each node, and with all."""
    return smuggler.audit(), smuggler.audit(8)


def test_the_judge_fails_a_selector_that_carries_the_label(smuggler, audits):
    assert smuggler.info.scores.accuracy > 0.8
    audit, with_all = audits
    assert audit.check("judge").passed is False
    assert audit.check("judge").value < 0.75
    assert audit.summary.startswith("Failed: judge")
    assert with_all.check("judge").passed is True


def test_training_says_first_that_the_judge_fails_and_explanations_repeat_it(smuggler):
    assert "At budget 1 the rationales fail the judge" in smuggler.info.scores.warnings[0]
    assert smuggler.explain("1").warnings[0] == smuggler.info.scores.warnings[0]
    assert 8 not in smuggler.info.budget.misread
    assert not smuggler.explain("1", 8).warnings


def test_the_default_budget_is_the_first_that_the_judge_passes_however_accurate_a_smaller_one_is(shoppers, monkeypatch):
    monkeypatch.setattr(model_selection, "_TOLERATED_FALL", 1)
    budget = smuggler_of(shoppers).info.budget
    assert 1 in budget.misread
    assert budget.default not in budget.misread


def test_extension_fails_a_verdict_that_rests_on_what_was_dropped(audits):
    assert audits[0].check("extension").passed is False
    assert audits[1].check("extension").value == 1


def applicants():
    """Income decides a default, but in the east by chance."""
    random = np.random.default_rng(0)
    income = random.normal(0, 1, 3000)
    region = random.choice(["<b>west</b>", "east"], 3000)
    risk = 1 / (1 + np.exp(4 * income))
    table = pd.DataFrame({"id": range(3000), "income": income, "region": region, "shift": random.choice([1, 2], 3000)})
    defaults = random.random(3000) < np.where(region == "east", np.roll(risk, 1), risk)
    return table.assign(label=np.where(defaults, "default", "paid"))


def lender_of(table, **options):
    graph = glassgraph.load_graph(table, label="label", positive="default", carry=["region", "shift"], **options)
    return graphs.additive(graph, refine_steps=0)


@pytest.fixture(scope="module")
def lender():
    return lender_of(applicants())


def with_weights(model, factor):
    module = deepcopy(model.module)
    with torch.no_grad():
        for name, weights in module.named_parameters():
            weights.mul_(1 if name == "taps" else factor)
    return glassgraph.Model("changed", model.manifest, module, model.graph)


def test_a_sound_model_passes_and_groups_differ_only_where_they_do(lender):
    verdicts = {check.name: check.passed for check in lender.audit(by="shift").checks}
    assert verdicts == {"judge": None, "extension": None} | dict.fromkeys(
        ["calibration", "baseline", "groups", "leaks"], True
    )
    assert lender.audit(by="region").check("groups").passed is False
    assert len(lender.audit(by="income").groups) == 4
    with pytest.raises(NotFoundError, match="stores no column 'regoin'"):
        lender.audit(by="regoin")


def test_an_overconfident_model_fails_calibration_and_a_reversed_one_its_baseline(lender):
    overconfident = with_weights(lender, 6).audit()
    assert (overconfident.check("calibration").passed, overconfident.check("baseline").passed) == (False, True)
    reversed_ = with_weights(lender, -1).audit().check("baseline")
    assert reversed_.passed is False
    assert reversed_.value < 0


def test_numbers_that_are_too_far_out_fail_calibration():
    random = torch.Generator().manual_seed(0)
    expected = torch.randn(400, 1, generator=random)
    y = expected[:, 0] + torch.randn(400, generator=random)
    assert [calibration(factor * expected, y, Regression(["y"])).check.passed for factor in (1, 2)] == [True, False]


def test_a_column_that_was_vouched_for_and_tells_the_label_fails():
    table = applicants().head(400)
    leaks = lender_of(table.assign(letters=(table["label"] == "default") * 3), allow=["letters"]).audit().check("leaks")
    assert leaks.passed is False
    assert "'letters' alone tells" in leaks.text


def test_the_figures_are_those_of_scikit_learn_and_scipy(lender):
    audit = lender.audit(by="region")
    rows = lender.graph.rows("test").tolist()
    table = applicants().iloc[rows].assign(**lender.predict().iloc[rows][["p_default", "prediction"]])
    actual = (table["label"] == "default").to_numpy()
    observed, predicted = calibration_curve(actual, table["p_default"], n_bins=10)
    assert [one.observed for one in audit.reliability] == pytest.approx(observed)
    assert [one.predicted for one in audit.reliability] == pytest.approx(predicted, abs=1e-5)

    auc = next(score for score in audit.scores if score.name == "ROC-AUC")
    theirs = bootstrap(
        (actual, table["p_default"]), roc_auc_score, paired=True, n_resamples=200, method="percentile", rng=0
    )
    assert auc.value == pytest.approx(roc_auc_score(actual, table["p_default"]))
    assert (auc.low, auc.high) == pytest.approx(tuple(theirs.confidence_interval), abs=0.02)
    alerts = {one.name: next(score.value for score in one.scores if score.name == "alert rate") for one in audit.groups}
    assert alerts == pytest.approx((table["prediction"] == "default").groupby(table["region"]).mean().to_dict())


def test_the_report_is_one_file_in_which_text_stays_text(lender):
    client = TestClient(create_app(Settings(device="cpu"), models={"m": lender}), base_url="http://localhost/api/v1/")
    assert client.get("models/m/audit?by=region").json() == lender.audit(by="region").model_dump(mode="json")
    report = client.get("models/m/audit.html?by=region").text
    assert "&lt;b&gt;west" in report
    assert "<b>" not in report
    assert all(heading in report for heading in ("Its patterns", "Reliability of", "By region", "What was not checked"))
