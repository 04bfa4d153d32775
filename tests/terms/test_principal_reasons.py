"""Principal reasons, and the table of all verdicts that carries them."""

import re
from collections import Counter
from copy import deepcopy

import pytest

import glassgraph
from glassgraph.errors import NotFoundError
from tests import ledger

NODES, EDGES = ledger.tables()


@pytest.fixture(scope="module")
def model():
    return ledger.trained("gnamrff")


@pytest.fixture(scope="module")
def nodes(model):
    table = model.predict()
    return table.groupby("prediction").head(6)["id"].tolist()


def test_a_principal_reason_is_all_that_one_column_adds_towards_the_verdict(model, nodes):
    columns = [*NODES.columns, *EDGES.columns]
    checked = 0
    for node in nodes:
        shown = model.explain(node, model.info.budget.max)
        sums = Counter()
        for feature in shown.features:
            sources = [next((one for one in columns if one in part), None) for part in feature.name.split(" × ")]
            sums.update({source: feature.contribution * sources.count(source) / len(sources) for source in sources})
        reasons = shown.principal_reasons
        assert len({reason.column for reason in reasons}) == len(reasons) <= 4
        assert sorted(reasons, key=lambda reason: -reason.contribution) == reasons
        assert all(reason.contribution > 0 for reason in reasons)
        for reason in (reason for reason in reasons if reason.column in columns):
            assert reason.contribution == pytest.approx(sums[reason.column], abs=1e-3)
            checked += 1
        other = next(name for name in model.graph.classes if name != shown.prediction.label)
        assert model.explain(node, 1, label=other).principal_reasons == reasons
    assert checked >= len(nodes) / 2


def test_a_column_whose_band_holds_zero_is_no_principal_reason(model, nodes):
    unsure = deepcopy(model.module)
    for name, weights in unsure.named_buffers():
        if name.endswith("deviation"):
            weights.fill_(1e3)
    doubtful = glassgraph.Model("doubtful", model.manifest, unsure, model.graph)
    assert any(model.explain(node).principal_reasons for node in nodes)
    assert not any(doubtful.explain(node).principal_reasons for node in nodes)


def test_in_the_table_a_plus_always_speaks_for_the_class_to_find(model, nodes):
    for node in nodes[::3]:
        row = model.explain_all(offset=model.graph.position(node), limit=1).iloc[0]
        shown = model.explain(node)
        is_for_mule = (shown.reasons[0].weight > 0) == (shown.prediction.label == "mule")
        assert row["plus_speaks_for"] == "mule"
        assert re.search(r"\(([+−])\d", row["reason_1"])[1] == ("+" if is_for_mule else "−")
        assert row["principal_reason_1"] == next((reason.text for reason in shown.principal_reasons), "")


def test_the_table_carries_own_columns_and_only_the_items_that_await_a_decision(model):
    later = NODES.assign(officer=[f"00{row}" for row in range(len(NODES))])
    later.loc[[5, 9], model.graph.target] = None
    moved = model.on(later, EDGES, carry=["officer", "region", "absent"])
    table = moved.explain_all(keep=["officer", "region"], awaiting=True)
    expected = later.loc[later[model.graph.target].isna(), ["id", "officer", "region"]]
    assert table[expected.columns].to_numpy().tolist() == expected.to_numpy().tolist()
    with pytest.raises(NotFoundError, match="stores no column 'absent'"):
        moved.explain_all(keep=["absent"])
