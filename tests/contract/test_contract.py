"""What holds for every method and every kind of item. `kinds.KINDS` lists them."""

import re
from typing import NamedTuple

import pandas as pd
import pytest
from fastapi.testclient import TestClient

import glassgraph
from glassgraph.analysis.patterns import PatternBook
from glassgraph.errors import InputError
from glassgraph.render.sketch import sketch_svg
from glassgraph.schema import NodeQuery, verdict
from glassgraph.schema.audit import CHECK_QUESTIONS
from glassgraph_server.app import create_app
from glassgraph_server.settings import Settings
from tests.analysis.verdicts import assert_table_agrees
from tests.contract.kinds import ALLOWED_CLASSES, KINDS, Example, Kind


class Case(NamedTuple):
    kind: Kind
    example: Example
    model: glassgraph.Model
    item: str
    budgets: tuple


@pytest.fixture(scope="module", params=KINDS)
def case(request):
    kind = KINDS[request.param]
    example = kind.example()
    given = [glassgraph.load_graph(*example.before, **example.options or {})] if kind.is_trained else example.before
    model = kind.make(*given)
    return Case(kind, example, model, example.item, (None, 0.3 if model.info.budget.share else 1))


def numbers(prediction):
    return list(prediction.probabilities.values()) or [prediction.value]


def near(prediction):
    return pytest.approx(numbers(prediction), rel=1e-4, abs=1e-5)


def test_saving_and_loading_change_nothing(case, tmp_path):
    model = case.model
    folder = tmp_path / model.name
    if not case.kind.is_saved:
        with pytest.raises(InputError, match="could not be loaded again"):
            model.save(folder)
        return
    model.save(folder)
    again = glassgraph.load(folder, allowed_classes=ALLOWED_CLASSES)
    assert again.info.model_dump() == model.info.model_dump()
    for budget in case.budgets:
        pd.testing.assert_frame_equal(again.predict(budget), model.predict(budget))
        assert again.explain(case.item, budget) == model.explain(case.item, budget)


def test_rest_gives_what_python_does(case):
    model, item, budget = case.model, case.item, case.budgets[1]
    app = create_app(Settings(), models=[model])
    client = TestClient(app, base_url=f"http://localhost/api/v1/models/{model.name}/")
    asked = {model.graph.items.argument: item, "budget": budget}
    pairs = [
        (client.get("explanation", params=asked), model.explain(item, budget)),
        (client.get("fidelity", params=asked), model.fidelity(item, budget)),
        (client.get("budget-path", params={model.graph.items.argument: item}), model.budget_path(item)),
        (client.get("nodes", params={"budget": budget}), model.nodes(NodeQuery(budget=budget))),
        (client.get("patterns", params={"budget": budget}), model.patterns(budget)),
        (client.get("curve", params={"budget": budget}), model.curve([budget])),
        (client.post("what-if", json=asked | case.example.edits), model.what_if(item, budget, **case.example.edits)),
    ]
    for response, expected in pairs:
        assert response.json() == expected.model_dump(mode="json"), response.url


def test_a_what_if_equals_the_answer_on_data_that_is_rebuilt(case):
    model, example = case.model, case.example
    rebuilt = model.on(*example.after) if case.kind.is_trained else case.kind.make(*example.after)
    stored = model.explain(case.item)
    for budget in case.budgets:
        after = model.what_if(case.item, budget, **example.edits).after
        expected = rebuilt.explain(case.item, budget)
        for field in ("prediction", "rationale_prediction", "full_prediction"):
            assert numbers(getattr(after, field)) == near(getattr(expected, field)), field
    assert numbers(after.full_prediction) != numbers(stored.full_prediction)
    assert model.explain(case.item) == stored


def test_each_item_is_in_one_pattern_or_is_unusual(case):
    model = case.model
    found = model.patterns()
    said = model.predict().set_index("id")["prediction"]
    listed = [item for one in found.patterns for item in one.members]
    assert sorted(listed + [item for one in found.verdicts for item in one.unusual]) == sorted(said.index)
    for pattern in found.patterns:
        assert not model.graph.classes or set(said[pattern.members]) == {pattern.label}
        assert model.explain(pattern.example, pattern=True).pattern.id == pattern.id
        assert pattern.is_default or sketch_svg(pattern.sketch, "red")
    # An item that is looked at alone, as new ones are, is found to have the pattern that it is listed under.
    book = PatternBook(model.explainer, found.budget)
    book._rule_of_item.clear()
    pattern_of = {item: one.id for one in found.patterns for item in one.members}
    for item in said.index[:12]:
        alone = book.pattern_of(model.explainer, model.graph.position(item), model.explain(item).prediction)
        assert (alone and alone.id) == pattern_of.get(item)
    after = model.what_if(case.item, **case.example.edits, pattern=True).after
    assert after.pattern is None or after.pattern.id in pattern_of.values()


def test_the_parts_of_an_explanation_add_up(case):
    model = case.model
    for budget in case.budgets:
        shown = model.explain(case.item, budget)
        if "shape-functions" in model.info.capabilities:
            total = shown.intercept + sum(feature.contribution for feature in shown.features) + shown.remainder
            assert total == pytest.approx(shown.prediction.logit, rel=1e-4, abs=1e-4)
            sources = model.sources(case.item, budget)
            supplied = sum(node.contribution for node in sources.nodes) + sources.remainder
            assert supplied == pytest.approx(sources.contribution, rel=1e-4, abs=1e-4)
        else:
            assert sum(node.importance for node in shown.nodes) == pytest.approx(1, abs=1e-4)


def test_an_item_has_one_prediction_at_a_budget(case):
    model, item = case.model, case.item
    for budget in case.budgets:
        plain = model.explain(item, budget)
        said = plain.prediction
        sure = said.probabilities.get(said.label)

        table = model.predict(budget)
        (position,) = table.index[table["id"] == item]
        assert table.select_dtypes("number").loc[position].tolist() == near(said)
        (row,) = model.nodes(NodeQuery(q=item, budget=budget, limit=1)).nodes
        assert (row.predicted, row.confidence) == (said.label, pytest.approx(sure, abs=1e-4))
        if model.info.has_counterfactuals:
            assert model.counterfactual(item, budget, most=1).before == said

        edited = model.what_if(item, budget, **case.example.edits).after.prediction
        for smallest in {False, "edges" in model.info.capabilities}:
            shown = model.explain(item, budget, smallest=smallest)
            same = {"prediction", "full_prediction", "empty_prediction", "own_features_decide", "sealed", "warnings"}
            assert shown.model_dump(include=same) == plain.model_dump(include=same)
            assert shown.summary.split(". ")[0] == plain.summary.split(". ")[0]
            tried = model.what_if(item, budget, **case.example.edits, smallest=smallest)
            assert tried.before.prediction == said
            assert numbers(tried.after.prediction) == near(edited)
            report = model.explain_as("html", item, budget, smallest=smallest)
            assert verdict(said).replace(">", "&gt;") in re.search("<h1>.*</h1>", report)[0]
            exported = model.explain_all(budget, smallest=smallest, offset=position, limit=1).iloc[0]
            assert exported["probability" if sure else "prediction"] == (sure or said.value)


def test_the_table_of_all_verdicts_says_what_single_explanations_do(case):
    assert_table_agrees(case.model, limit=12)


def test_an_audit_gives_every_check_and_no_verdict_on_few_items(case):
    audit = case.model.audit()
    assert [check.name for check in audit.checks] == list(CHECK_QUESTIONS)
    assert all(check.text for check in audit.checks)
    assert audit.tested < 30
    assert {check.passed for check in audit.checks} == {None}
    assert sum(one.count for one in audit.reliability) == audit.tested
