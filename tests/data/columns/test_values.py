"""The same cells mean the same in a table of nodes and in a database."""

import numpy as np
import pandas as pd
import pytest

import glassgraph
from glassgraph.data.loading import load_like
from glassgraph.data.questions import AmbiguousInputError
from tests.data.databases.stores import write_folder

ROWS = np.arange(50)
STEPS = ROWS * 3 % 7
DAYS = pd.Timestamp("2024-03-01") + pd.to_timedelta(STEPS * 9, "D")
SCATTERED = np.array([10117, 20354, 40213, 50667, 60311, 70173, 80331])[STEPS]


def written(form, values=STEPS):
    return [form.format(value) for value in values]


@pytest.fixture(params=["table", "database"])
def read(request, tmp_path):
    """Read cells as one column of a CSV file, and return the graph and the file."""

    def read(name, cells, **options):
        frame = pd.DataFrame({"id": ROWS, "label": written("class {}", ROWS % 2)}).assign(**{name: cells})
        source = write_folder(tmp_path, {"rows": frame}) / "rows.csv"
        if request.param == "database":
            options |= {"table": "rows", "time": ["rows."]}
        return glassgraph.load_graph(source, label="label", **options), source

    return read


@pytest.mark.parametrize(
    ("name", "cells", "kind", "expected"),
    [
        ("price", written("${}.50"), "number", STEPS + 0.5),
        ("price", written("-$1,00{}.00"), "number", -1000 - STEPS),
        ("rate", written("{}0%", STEPS + 1), "number", 10 * STEPS + 10),
        ("wait", written("{} days 01:30:00"), "number", 86400 * STEPS + 5400),
        ("opens_at", written("1{}:30:00"), "number", 3600 * STEPS + 37800),
        ("salary_at_start", 30000 + 1000 * STEPS, "number", 30000 + 1000 * STEPS),
        ("paid", DAYS.strftime("%Y%m%d"), "date", 9 * STEPS),
        ("paid", DAYS.strftime("%d/%m/%Y 00:00"), "date", 9 * STEPS),
        ("paid", DAYS.strftime("%d-%b-%y 06.00.00.000000 PM"), "date", 9 * STEPS + 0.75),
        ("paid", DAYS.strftime("%Y-%m-%d 09:00 +0900"), "date", 9 * STEPS),
        ("signup_date", 45352 + 9 * STEPS, "date", 9 * STEPS),
        ("created", 1709251200 + 9 * 86400 * STEPS, "date", 9 * STEPS),
    ],
    ids=lambda value: str(value[1]) if not isinstance(value, str) else value,
)
def test_numbers_and_dates(read, name, cells, kind, expected):
    graph, source = read(name, cells)
    (encoder,) = graph.reading.encoders
    assert (encoder.kind, encoder.origin) == (kind, "2024-03-01" if kind == "date" else None)
    assert graph.x[:, 0].tolist() == pytest.approx(expected)
    assert load_like(graph, source).x.equal(graph.x)


def test_a_few_words_among_numbers_are_blanks(read):
    graph, _ = read("size", ["unknown", "tall", *STEPS[2:]])
    assert graph.x[2:, 0].tolist() == STEPS[2:].tolist()
    assert graph.missing[0].tolist() == [0, 1]


@pytest.mark.parametrize(
    ("name", "cells", "options"),
    [
        ("area", written("0100{}"), {}),
        *((name, 1200 + STEPS, {}) for name in ("postalcode", "mcc", "customerid", "account_number", "sku")),
        ("zip", SCATTERED, {"features": ["zip"]}),
        ("account", 87144583 + STEPS, {}),
        ("gebiet", SCATTERED, {"categorical": ["gebiet"]}),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_codes(read, name, cells, options):
    assert read(name, cells, **options)[0].features == tuple(f"{name} = {cell}" for cell in sorted(set(cells)))


def test_codes_that_pandas_saved_as_floats(read):
    assert read("account", written("8714458{}.0"))[0].features[0] == "account = 87144580"


def test_what_may_be_codes_is_asked_about(read):
    with pytest.raises(AmbiguousInputError, match="codes or quantities") as asked:
        read("gebiet", SCATTERED)
    answer = asked.value.questions[0].candidates[1]
    assert read("gebiet", SCATTERED, **{answer.option: [answer.value]})[0].x[:, 0].tolist() == SCATTERED.tolist()


@pytest.mark.parametrize("cells", [1990 + STEPS, 1299 + 700 * STEPS, 1000 + 137 * ROWS, SCATTERED // 3])
def test_years_prices_and_measurements_are_not_asked_about(read, cells):
    assert read("wert", cells)[0].features == ("wert",)


def test_labels_that_differ_by_a_full_stop_are_asked_about(read):
    labels = np.array(["steady", "steady", "steady.", "rising", "rising"])[ROWS % 5]
    with pytest.raises(AmbiguousInputError, match=r"'steady\.' and 'steady'"):
        read("label", labels)
    graph, source = read("label", labels, merge_labels=True)
    assert (graph.classes, graph.y[:5].tolist()) == (("rising", "steady"), [1, 1, 1, 0, 0])
    assert load_like(graph, source).y.equal(graph.y)
    assert len(read("label", labels, merge_labels=False)[0].classes) == 3
