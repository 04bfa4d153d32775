"""Labels are drawn at random and a trace of each is written afterwards. No feature may find it."""

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.metrics import roc_auc_score

import glassgraph
from glassgraph.data.databases.answers import source_rows
from glassgraph.data.questions import AmbiguousInputError
from glassgraph.errors import InputError

ROWS = 400
DAY = pd.Timedelta(days=1)
RANDOM = np.random.RandomState(0)
IDS = np.arange(1, ROWS + 1)
BAD = RANDOM.rand(ROWS) < 0.4
TRACE = BAD ^ (RANDOM.rand(ROWS) < 0.06)
"""Not so exact that the check for a copy of the label would find it."""
GRANTED = pd.Series(pd.Timestamp("2022-01-01") + pd.to_timedelta(RANDOM.randint(700, size=ROWS), unit="D"))
BEFORE = GRANTED - pd.to_timedelta(RANDOM.randint(20, 60, ROWS), unit="D")
AFTER = GRANTED + 30 * DAY
NOISE = RANDOM.randint(50, size=ROWS)
STATUS = np.where(TRACE, "frozen", "active")


def bank(loans=None, accounts=None, **tables):
    own = {"loan_id": IDS, "account_id": IDS, "date": GRANTED, "amount": NOISE, "bad": np.where(BAD, "yes", "no")}
    tables["loans"] = own | (loans or {})
    tables["accounts"] = {"account_id": IDS, "opened": GRANTED.min() - 99 * DAY} | (accounts or {})
    return {name: pd.DataFrame(columns) for name, columns in tables.items()}


def events(**columns):
    return {"account_id": IDS, "date": BEFORE} | columns


def read(tables, **options):
    return glassgraph.load_graph(tables, table="loans", label="bad", **options)


def score(graph):
    train, test = graph.rows("train"), graph.rows("test")
    forest = ExtraTreesClassifier(20, min_samples_leaf=3, random_state=0).fit(graph.x[train], graph.y[train])
    return roc_auc_score(graph.y[test], forest.predict_proba(graph.x[test])[:, 1])


LEAKS = {
    "an undated table": (bank(collections={"account_id": IDS[TRACE], "fee": NOISE[TRACE]}), "collections"),
    "an overwritten cell": (bank(accounts={"status": STATUS}), "accounts.status"),
    "a cell that was revised later": (bank(accounts={"status": STATUS, "updated_at": AFTER}), "accounts.status"),
    "being revised later": (
        bank(accounts={"limit": NOISE, "updated_at": AFTER.where(TRACE, BEFORE)}),
        "accounts.updated_at",
    ),
    "a last login": (bank(accounts={"last_login": AFTER.where(TRACE, BEFORE)}), "accounts.last_login"),
    "a cell filled with a later date": (
        bank(tickets=events(closed_at=AFTER.where(TRACE), resolution=np.where(TRACE, "written off", None))),
        "tickets.resolution",
    ),
    "a default that a later date replaces": (
        bank(tickets=events(closed_at=AFTER.where(TRACE), state=np.where(TRACE, "closed", "open"))),
        "tickets.state",
    ),
    "a later date in every row": (bank(tickets=events(closed_at=AFTER, resolution=STATUS)), "tickets.resolution"),
    "the predicted row's own later cell": (
        bank(loans={"sold_on": AFTER.where(TRACE), "price": np.where(TRACE, NOISE + 1, 0)}),
        "loans.price",
    ),
    "a counter": (bank(posts=events(hits=(GRANTED.max() - BEFORE).dt.days // 9 + 90 * TRACE)), "posts.hits"),
}


@pytest.mark.parametrize("kind", LEAKS)
def test_a_trace_is_kept_out_and_named_until_the_user_vouches_for_it(kind):
    tables, place = LEAKS[kind]
    graph = read(tables)
    assert score(graph) < 0.65
    assert any(repr(place) in warning and "`known" in warning for warning in graph.warnings)
    assert score(read(tables, known=[place])) > 0.8


def test_rows_are_not_counted_through_an_undated_table():
    tables = bank(
        cases={"case_id": IDS[TRACE], "account_id": IDS[TRACE]},
        letters={"case_id": IDS[TRACE], "date": BEFORE[TRACE].to_numpy()},
    )
    assert score(read(tables)) < 0.65
    assert score(read(tables, dated_by=["accounts"])) > 0.8


def test_an_overwritten_key_is_given_away_by_neither_its_name_nor_its_group():
    tables = bank(accounts={"state_id": 1 + TRACE}, states={"state_id": [1, 2], "name": ["active", "frozen"]})
    assert score(read(tables)) < 0.65


def test_a_cell_is_read_once_its_date_has_passed():
    is_early = IDS % 2 == 0
    closed = AFTER.mask(is_early, GRANTED - DAY)
    graph = read(bank(tickets=events(closed_at=closed, cost=NOISE + 0.5)))
    assert graph.x[:, graph.features.index("latest cost of its account's tickets")].tolist() == list(
        (NOISE + 0.5) * is_early
    )
    assert source_rows(graph, "1", "latest cost of its account's tickets", 0, 5).rows == []

    graph = read(bank(accounts={"limit": NOISE + 0.5, "updated_at": closed}))
    assert graph.x[:, graph.features.index("its account's limit")].tolist() == list((NOISE + 0.5) * is_early)


def seconds(times):
    return (times - pd.Timestamp(0)) // pd.Timedelta(seconds=1)


def mixed(times):
    return times.astype(str).where(times.index % 3 > 0, seconds(times).astype(str))


@pytest.mark.parametrize(
    ("column", "write", "options"),
    [
        ("date", lambda times: seconds(times) / 86400 + 2440587.5, {}),
        ("date", lambda times: seconds(times) / 86400 + 25569, {}),
        ("date", lambda times: seconds(times) * 1000, {}),
        ("date", lambda times: seconds(times) * 10**6, {}),
        ("epoch", seconds, {}),
        ("date", mixed, {}),
        ("date", lambda times: times.dt.strftime("%d-%b-%y %I.%M.%S.%f %p").str.upper(), {}),
        ("date", lambda times: (times - pd.Timedelta(hours=8)).dt.strftime("%F %T PST"), {"zone": "UTC"}),
        ("date", lambda times: (times - pd.Timedelta(hours=8)).dt.strftime("%m/%d/%Y %T -0800"), {"zone": "UTC"}),
        ("date", lambda times: times.dt.tz_localize("Asia/Tokyo").dt.tz_convert("UTC"), {"zone": "Asia/Tokyo"}),
        ("date", lambda times: (times + pd.Timedelta(hours=9)).dt.strftime("%F %T Asia/Tokyo"), {"zone": "UTC"}),
    ],
)
def test_an_hour_before_is_seen_and_an_hour_after_is_not_however_it_is_written(column, write, options):
    hours = pd.to_timedelta(np.where(IDS % 2, -1, 1), unit="h")
    graph = read(bank(calls={"account_id": IDS, column: write(GRANTED + hours)}), **options)
    assert graph.x[:, graph.features.index("number of its account's calls")].tolist() == list(IDS % 2)


def test_all_that_stops_a_reading_of_dates_is_asked_at_once():
    tables = bank(
        calls={"account_id": IDS, "called_at": AFTER.dt.strftime("week %U of %Y")},
        visits=events(date=BEFORE.dt.tz_localize("Europe/Berlin")),
    )
    with pytest.raises(AmbiguousInputError, match=r"(?s)'calls.called_at' is named like a date.*`zone") as caught:
        read(tables)
    assert [question.option for question in caught.value.questions] == ["ignore", "zone"]
    assert read(tables, ignore=["calls.called_at"], zone="Europe/Berlin").num_nodes == ROWS
    with pytest.raises(InputError, match="is no time zone"):
        read(tables, zone="Mars/Olympus")


def test_a_year_is_known_only_once_it_is_over():
    tables = bank(prizes={"account_id": IDS, "year": GRANTED.dt.year - IDS % 2})
    assert any("`time='prizes.year'`" in warning for warning in read(tables).warnings)
    graph = read(tables, time=["prizes.year"])
    assert graph.x[:, graph.features.index("number of its account's prizes")].tolist() == list(IDS % 2)


@pytest.mark.parametrize("time", [[], ["loans."]])
def test_a_near_copy_of_the_label_is_asked_about(time):
    tables = bank(loans={"grade": np.where(BAD ^ (IDS < 3), "D", "A")})
    with pytest.raises(AmbiguousInputError, match=r"'grade'.*`allow"):
        read(tables, time=time)
    assert "grade = D" in read(tables, time=time, allow=["loans.grade"]).features
    assert score(read(tables, time=time, ignore=["loans.grade"])) < 0.65


def test_rows_that_share_a_key_stay_in_one_part_of_a_random_split():
    tables = bank(loans={"account_id": IDS % 100 + 1})

    def parts_per_account(**options):
        split = read(tables, time=["loans."], **options).split[:ROWS].numpy()
        return pd.Series(split).groupby(IDS % 100).nunique().max()

    assert parts_per_account() == 1
    assert parts_per_account(group="") > 1
