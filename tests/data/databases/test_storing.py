"""No byte of an unused column is stored or shown."""

import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pyarrow import parquet

import glassgraph

OLD = Path(__file__).parents[2] / "compatibility/f70baca/checkpoints/additive-database"


def decoded(graph):
    tables = [parquet.read_table(io.BytesIO(file.tobytes())) for file in graph.source_tables]
    return "".join(table.to_pandas().to_csv() for table in tables)


def answers(model):
    node = model.graph.ids[0]
    rows = [model.source_rows(node, encoder.column) for encoder in model.graph.reading.encoders]
    return "".join(part.model_dump_json() for part in (model.info, model.explain(node), *rows))


def with_secrets(table):
    numbers = np.arange(len(table)).astype(str)
    return table.assign(
        contact_name=numbers + "SECRET@example.org",
        password_hash="SECRET" + numbers,
        remark="a SECRET remark " + numbers,
        branch_no="SECRET" + numbers,
    )


@pytest.mark.parametrize("method", ["gnamrff", "mapselect-l"])
def test_unused_columns_are_in_no_file_answer_or_warning(bank, method, tmp_path):
    tables = {name: table if name == "branches" else with_secrets(table) for name, table in bank.items()}
    tables["transactions"] = tables["transactions"].head(1500)
    is_dated = method == "gnamrff"
    graph = glassgraph.load_graph(tables, table="loans", label="outcome", time=[] if is_dated else ["loans."])
    model = glassgraph.train(graph, method, device="cpu", progress=False, **({} if is_dated else {"epochs": 1}))
    model.save(tmp_path)
    assert not any(b"SECRET" in path.read_bytes() for path in tmp_path.iterdir())
    assert "SECRET" not in decoded(graph) + decoded(model.on(tables).graph) + "".join(graph.warnings)
    assert not is_dated or "SECRET" not in answers(model)


def test_a_carried_column_is_shown_and_never_read(bank):
    tables = bank | {"transactions": with_secrets(bank["transactions"])}
    graph = glassgraph.load_graph(tables, table="loans", label="outcome", carry=["transactions.remark", "months"])
    assert "a SECRET remark 7" in decoded(graph)
    assert "@" not in decoded(graph)
    assert not any("months" in feature for feature in graph.features)
    assert graph.carried["months"] == tuple(bank["loans"]["months"].astype(str))


def test_an_old_checkpoint_shows_only_what_it_reads():
    model = glassgraph.load(OLD)
    assert '"password_hash"' not in "".join(
        model.source_rows(model.graph.ids[0], encoder.column).model_dump_json()
        for encoder in model.graph.reading.encoders
    )
    database = model.graph.reading.database
    (holder,) = [table for table in database.tables if "password_hash" in [own.name for own in table.columns]]
    cell = f"c{[own.name for own in holder.columns].index('password_hash')}"
    stored = [parquet.read_table(io.BytesIO(file.tobytes())) for file in model.graph.source_tables]
    (table,) = [table for table in stored if table.schema.metadata[b"table"].decode() == holder.name]
    assert table[cell].null_count == len(table) > 0


@pytest.mark.parametrize("value", ["{}@example.org", "DE8937040044053201{:04}", "{:032x}"])
def test_an_address_an_iban_or_a_hash_never_names_a_row(value):
    people = pd.DataFrame({"person_id": range(40), "name": [value.format(number) for number in range(40)]})
    sales = pd.DataFrame({"person_id": range(40), "late": ["yes", "no"] * 20})
    graph = glassgraph.load_graph({"people": people, "sales": sales}, table="sales", label="late")
    assert graph.names[graph.node_position("people:7")] == "people 7"
