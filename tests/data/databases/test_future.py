"""No row sees its future, and every aggregate is what a plain walk along the keys gives."""

import numpy as np
import pandas as pd
import pytest

import glassgraph
from glassgraph.data.databases import answers, screening
from glassgraph.data.loading import load_like
from glassgraph.graph.cells import Cells

START = pd.Timestamp("2024-01-01")
DAY = pd.Timedelta(days=1)
TIMES = {"claims": "date", "members": "joined", "visits": "timestamp", "refunds": "date"}
OPTIONS = {"table": "claims", "label": "fraud", "dated_by": ["visits"], "known": ["members", "visits", "wards"]}


def moments(random, count):
    """Few different ones, so that many rows have exactly a claim's time."""
    return START + pd.to_timedelta(random.randint(12, size=count) * 12 * 24 + random.choice([0, 9], count), unit="h")


def clinic(random):
    """Has times of day, whole days, a table that is dated through its key, a later date in a row, and a lookup."""

    def gappy(count):
        return np.where(random.rand(count) < 0.15, np.nan, random.randint(-50, 500, count))

    return {
        "claims": pd.DataFrame(
            {
                "claim_id": range(1, 31),
                "member_id": random.randint(1, 9, 30),
                "date": moments(random, 30),
                "size": random.randint(9, size=30),
                "fraud": random.choice(["yes", "no"], 30),
            }
        ),
        "members": pd.DataFrame(
            {
                "member_id": range(1, 9),
                "joined": moments(random, 8) - 60 * DAY,
                "last_call": moments(random, 8),
                "plan": ["basic", "plus"] * 4,
            }
        ),
        "visits": pd.DataFrame(
            {
                "visit_id": range(1, 81),
                "member_id": random.randint(1, 9, 80),
                "ward_id": random.randint(1, 3, 80),
                "timestamp": moments(random, 80),
                "cost": gappy(80),
            }
        ),
        "drugs": pd.DataFrame({"drug_id": range(1, 91), "visit_id": random.randint(1, 81, 90), "dose": gappy(90)}),
        "refunds": pd.DataFrame(
            {
                "refund_id": range(1, 41),
                "member_id": random.randint(1, 9, 40),
                "date": moments(random, 40).normalize(),
                "way": random.choice(["cash", "card"], 40),
            }
        ),
        "wards": pd.DataFrame({"ward_id": [1, 2], "name": ["East", "West"]}),
    }


def time_of(tables, name):
    if name == "drugs":
        return tables["drugs"]["visit_id"].map(tables["visits"].set_index("visit_id")["timestamp"])
    return tables[name][TIMES[name]]


@pytest.fixture(scope="module")
def tables():
    return clinic(np.random.RandomState(0))


@pytest.fixture(scope="module")
def graph(tables):
    """With every aggregate, and not only those that help."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(screening, "MOST_AGGREGATES", 1000)
        return glassgraph.load_graph(tables, **OPTIONS)


def features(graph, claim):
    cells = Cells(graph)
    return cells.values(graph.node_position(claim), cells.own_groups)


def with_another_future(tables, claim, random):
    """Delete, change and add rows that are dated at or after a claim's time."""
    now = claim["date"]
    other = clinic(random)
    changed = dict(tables)
    for name in (*TIMES, "drugs"):
        table = tables[name]
        key = table.columns[0]
        is_future = time_of(tables, name) >= now
        if name == "claims":
            is_future &= table[key] != claim[key]
        future = other[name].copy()
        if name == "drugs":
            future["visit_id"] = future["visit_id"] + 1000
        else:
            future[TIMES[name]] = future[TIMES[name]].clip(lower=now.ceil("D") if name == "refunds" else now)
        added = future.assign(**{key: future[key] + 1000})
        rewritten = future[is_future & (random.rand(len(table)) < 0.5)]
        changed[name] = pd.concat([table[~is_future], rewritten, added], ignore_index=True)
    return changed


@pytest.mark.parametrize("seed", range(5))
def test_rows_at_or_after_a_rows_time_change_none_of_its_features(tables, graph, seed):
    random = np.random.RandomState(seed)
    claim = tables["claims"].iloc[random.randint(30)]
    snapshot = load_like(graph, with_another_future(tables, claim, random))
    earlier = tables["claims"].query("date < @claim.date")["claim_id"]
    for own in [claim["claim_id"], *earlier]:
        assert features(snapshot, own) == features(graph, own)
    later = set(snapshot.ids) & set(map(str, tables["claims"].query("date > @claim.date")["claim_id"]))
    assert all(features(snapshot, own) != features(graph, own) for own in later)


def test_reading_another_future_afresh_gives_the_earlier_rows_the_same_numbers(tables, graph, monkeypatch):
    """Here nothing is carried over from the first reading, and the stand-ins of blank cells are compared too."""
    monkeypatch.setattr(screening, "MOST_AGGREGATES", 1000)
    claims = tables["claims"].sort_values("date")
    claim = claims.iloc[15]
    other = with_another_future(tables, claim, np.random.RandomState(9))
    fresh = glassgraph.load_graph(other, **OPTIONS)
    earlier = claims.query("date < @claim.date")["claim_id"].astype(str)
    first, second = (pd.DataFrame(own.x, own.ids, own.features).loc[earlier] for own in (graph, fresh))
    shared = first.columns.intersection(second.columns)
    assert len(shared) > 30
    assert first[shared].equals(second[shared])


def test_rows_after_every_prediction_do_not_change_which_features_are_made(bank, lender):
    late = bank["transactions"].assign(date=bank["loans"]["date"].max(), kind="never seen", balance=-1e6)
    late["transaction_id"] += len(late)
    tables = bank | {"transactions": pd.concat([bank["transactions"], late])}
    graph = glassgraph.load_graph(tables, table="loans", label="outcome")
    assert graph.features == lender.graph.features
    assert graph.x.equal(lender.graph.x)


def test_only_training_labels_choose_the_features(bank, lender):
    is_held_out = lender.graph.split.numpy() != 0
    flipped = bank["loans"]["outcome"].mask(
        is_held_out, bank["loans"]["outcome"].map({"bad": "repaid", "repaid": "bad"})
    )
    graph = glassgraph.load_graph(
        bank | {"loans": bank["loans"].assign(outcome=flipped)}, table="loans", label="outcome"
    )
    assert graph.features == lender.graph.features


def test_the_default_split_is_by_time(bank, lender):
    train, val, test = (bank["loans"]["date"].iloc[lender.graph.rows(part)] for part in ("train", "val", "test"))
    assert train.max() < val.min()
    assert val.max() < test.min()


def test_other_rows_labels_are_not_read(graph):
    of_claims = [own for own in graph.reading.database.aggregates if own.path[-1].end == "claims"]
    assert {own.column for own in of_claims} == {None, "size"}
    assert "fraud" not in answers.source_rows(graph, "1", of_claims[0].name, 0, 5).columns


def walked(records, claim, aggregate):
    """Return the rows that an aggregate reads, each with the days since its event."""
    reached = [(claim, None)]
    for step in aggregate.path:
        found = []
        for row, age in reached:
            for other in records[step.end]:
                if other[step.column] != row[step.column] or other.get("known", pd.Timestamp.min) >= claim["date"]:
                    continue
                found.append((other, age if step.forward else (claim["date"] - other["time"]) / DAY))
        reached = found
    return [(row, age) for row, age in reached if aggregate.days is None or age <= aggregate.days]


def expected(rows, claim, aggregate):
    ages = [age for _, age in rows]
    cells = [row.get(aggregate.column) for row, _ in sorted(rows, key=lambda pair: (-(pair[1] or 0), pair[0]["place"]))]
    if aggregate.function == "share":
        return np.mean([str(cell) == aggregate.category for cell in cells]) if cells else None
    cells = [cell for cell in cells if pd.notna(cell)]
    if cells and isinstance(cells[0], pd.Timestamp):
        return (claim["date"] - cells[0]) / DAY if cells[0] < claim["date"] else None
    return {
        "count": len(rows),
        "sum": sum(cells) if aggregate.function == "sum" else None,
        "mean": np.mean(cells) if cells and aggregate.function == "mean" else None,
        "min": min(cells, default=None),
        "max": max(cells, default=None),
        "last": cells[-1] if cells else None,
        "value": cells[0] if cells else None,
        "since last": min(filter(None, ages), default=None),
        "since first": max(filter(None, ages), default=None),
    }[aggregate.function]


def test_aggregates_and_their_source_rows_are_those_of_a_plain_walk(tables, graph):
    records = {}
    for name, table in tables.items():
        times = {} if name == "wards" else dict.fromkeys(["time", "known"], time_of(tables, name))
        if name == "refunds":
            times["known"] = times["time"] + DAY - pd.Timedelta(seconds=1)
        records[name] = table.assign(place=range(len(table)), **times).to_dict("records")
    aggregates = graph.reading.database.aggregates
    assert len({own.function for own in aggregates}) == 10
    assert {own.path[-1].end for own in aggregates} >= {"claims", "members", "visits", "drugs", "refunds"}

    random = np.random.RandomState(0)
    for claim in records["claims"][:12]:
        values = features(graph, claim["claim_id"])
        for aggregate in aggregates:
            rows = walked(records, claim, aggregate)
            assert values[aggregate.name] == pytest.approx(expected(rows, claim, aggregate)), aggregate.name
            if random.rand() < 0.03:
                shown = answers.source_rows(graph, str(claim["claim_id"]), aggregate.name, 0, 1000)
                if aggregate.function in ("sum", "mean", "min", "max", "last"):
                    rows = [(row, age) for row, age in rows if pd.notna(row[aggregate.column])]
                assert sorted(row[0] for row in shown.rows) == sorted(str(row[shown.columns[0]]) for row, _ in rows)
                assert shown.total == len(rows)
