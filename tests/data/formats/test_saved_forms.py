"""Tables as people save them read like the clean ones."""

import csv
import gzip
import io
import tarfile
import zipfile
from datetime import date

import openpyxl
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from glassgraph import load_graph
from glassgraph.errors import GlassgraphError, InputError
from tests.data.files.clean import EDGES, HEADER, NODES, pairs, tables, written

REUSED = settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=25)


def each(change, **dialect):
    return [change(text) for text in tables(**dialect)]


def cells(column, change, **dialect):
    return tables(lambda name, text: change(text) if name in column.split() else text, **dialect)


def european(text):
    return f"{float(text):,.2f}".translate(str.maketrans(",.", ".,"))


def titled(title, padded=False):
    return lambda text: title + "," * (text.split("\n")[0].count(",") * padded) + "\n" + text


FORMS = {
    "semicolons and decimal commas": cells("height", lambda text: text.replace(".", ","), delimiter=";"),
    "semicolons and thousands": cells("height income", european, delimiter=";"),
    "whole thousands with points": tables(
        lambda name, text: {"height": european, "income": lambda t: european(t)[:-3]}.get(name, str)(text),
        delimiter=";",
    ),
    "quoted decimal commas": cells("height", lambda text: text.replace(".", ",")),
    "thousands with commas": cells("income", lambda text: f"{int(text):,}"),
    "thousands with spaces": cells("income", lambda text: f"{int(text):,}".replace(",", "\u202f")),
    "currency": cells("income", lambda text: f"${int(text):,}.00"),
    "full-width digits": cells("height income", lambda text: "".join(chr(ord(digit) + 0xFEE0) for digit in text)),
    "Markdown fences": each(lambda text: f"```csv\n{text}```\n"),
    "no-break spaces in some cells": (tables()[0].replace("São Paulo", "São\u00a0Paulo", 3), tables()[1]),
    "tabs": tables(delimiter="\t"),
    "bars": tables(delimiter="|"),
    "spaces": tables(delimiter=" "),
    "everything quoted": tables(quoting=csv.QUOTE_ALL),
    "CRLF": tables(lineterminator="\r\n"),
    "CR": tables(lineterminator="\r"),
    "no last newline": each(str.rstrip),
    **{
        code: each(lambda text, code=code: text.encode(code))
        for code in ("utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252")
    },
    "Excel's Unicode text": each(lambda text: text.encode("utf-16"), delimiter="\t", lineterminator="\r\n"),
    "sep line": each(lambda text: "sep=;\n" + text, delimiter=";"),
    "title": each(titled("Export of members")),
    "padded title": each(titled("Export of members", padded=True)),
    "title with a comma": each(titled("Members, March 2024\n")),
    "two title rows": each(titled("Report\nExported:,2024-03-01\n")),
    "comments": each(lambda text: "# made by a script\n" + text.replace("\nn5,", "\n# a remark\nn5,")),
    "blank rows": each(lambda text: "\n" + text.replace("\nn2", "\n\nn2") + "\n\n"),
    "rows of delimiters": each(lambda text: text + "," * text.split("\n")[0].count(",") + "\n"),
    "trailing delimiter": tables(lineterminator=",\n"),
    "repeated header": each(lambda text: text.replace("\nn9,", "\n" + text.split("\n")[0] + "\nn9,")),
    "a row of totals": (tables()[0] + "Total,,66.1,795980,,,,\n", tables()[1]),
    "accents saved both ways": (tables()[0].replace("Köln", "Ko\u0308ln", 3), tables()[1]),
    "stray spaces": tables(lambda _, text: f" {text}\u00a0"),
    "spaces after commas": each(lambda text: text.replace(",", ", ").replace(",  SP", ", SP")),
    "upper-case header": each(lambda text: text.split("\n")[0].upper() + text[text.index("\n") :]),
    "Excel's booleans": cells("member", str.upper),
    "yes and no": cells("member", {"true": "Yes", "false": "No"}.get),
    **{
        f"dates as {form}": cells("joined", lambda text, form=form: date.fromisoformat(text).strftime(form))
        for form in ("%d.%m.%Y", "%d/%m/%Y", "%m/%d/%y", "%Y/%m/%d", "%d %b %Y", "%B %d, %Y", "%Y-%m-%dT00:00:00Z")
    },
    "gzip": each(lambda text: gzip.compress(text.encode())),
    "Parquet": each(lambda text: pd.read_csv(io.StringIO(text)).to_parquet()),
    "edges without a header": (tables()[0], written(EDGES)),
    "SNAP edges": (tables()[0], "# Undirected graph\n# FromNodeId\tToNodeId\n" + written(EDGES, delimiter="\t")),
    "aligned edges": (tables()[0], "".join(f"{u:>6} {v:>6}\n" for u, v in EDGES)),
    "ends named otherwise": (
        tables()[0],
        written([["n", "friend of", "person"], *([k, v, u] for k, (u, v) in enumerate(EDGES))]),
    ),
    "shuffled edges": (tables()[0], written([["source", "target"], *sorted(EDGES, reverse=True)])),
    "Gephi": (
        tables()[0],
        written(
            [["Source", "Target", "Type", "Id", "Weight"], *([*e, "Undirected", k, 1] for k, e in enumerate(EDGES))]
        ),
    ),
    "Neo4j import": (
        written([["personId:ID(Person)", "name:string", *HEADER[2:-1], ":LABEL"], *NODES]),
        written([[":START_ID(Person)", ":END_ID(Person)", ":TYPE"], *([*edge, "KNOWS"] for edge in EDGES)]),
    ),
    "pandas' index": each(lambda text: pd.read_csv(io.StringIO(text)).to_csv()),
    "R's row names": (written([HEADER[1:], *NODES], delimiter="\t"), tables()[1]),
}


@pytest.fixture
def clean(read):
    return read(*tables()).fingerprint


def test_the_clean_tables_are_read_as_written(read):
    graph = read(*tables())
    assert (graph.ids, graph.names) == (tuple(row[0] for row in NODES), tuple(row[1] for row in NODES))
    assert pairs(graph) == {(u, v) for edge in EDGES for u, v in (edge, edge[::-1])}
    assert [graph.label(k) for k in range(40)] == [row[-1] for row in NODES]
    assert dict(zip(graph.features, graph.x[4].tolist(), strict=True)) == pytest.approx(
        {"height": 1.7, "income": 1492, "city = Köln": 1, "city = São Paulo, SP": 0, "city = Zürich": 0, "member": 1}
        | {
            f"joined (days since {graph.reading.encoders[-1].origin})": (
                date(2014, 5, 7) - date.fromisoformat(graph.reading.encoders[-1].origin)
            ).days
        }
    )


@pytest.mark.parametrize("form", FORMS)
def test_a_saved_form_reads_like_the_clean_one(read, clean, form):
    # Neo4j's relationships are directed.
    assert read(*FORMS[form], directed=False if "Neo4j" in form else None).fingerprint == clean


def test_files_come_in_either_order_in_a_folder_or_in_an_archive(read, clean, tmp_path):
    nodes, edges = tables()
    assert load_graph(tmp_path).fingerprint == clean
    assert read(files={"1.txt": edges, "2.txt": nodes}).fingerprint == clean
    zipped, tarred = io.BytesIO(), io.BytesIO()
    with zipfile.ZipFile(zipped, "w") as archive:
        for name, text in {
            "x/a.csv": nodes,
            "x/b.csv": edges,
            "__MACOSX/._a.csv": "\0",
            "x/README.txt": "Hello",
        }.items():
            archive.writestr(name, text)
    with tarfile.open(fileobj=tarred, mode="w:gz") as archive:
        for name in ("nodes.csv", "edges.csv"):
            archive.add(tmp_path / name, f"data/{name}")
    assert (
        read(files={"all.zip": zipped.getvalue()}).fingerprint
        == read(files={"all.tgz": tarred.getvalue()}).fingerprint
        == clean
    )


def test_two_sheets_with_a_title_and_a_margin(read, clean):
    book, content = openpyxl.Workbook(), io.BytesIO()
    typed = [[*r[:2], float(r[2]), int(r[3]), r[4], r[5] == "true", date.fromisoformat(r[6]), r[7]] for r in NODES]
    for title, rows in {"Links": [["source", "target"], *EDGES], "People": [["Members"], [], HEADER, *typed]}.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append([None, *row])
    book.save(content)
    assert read(files={"club.xlsx": content.getvalue()}).fingerprint == clean


def test_dataframes_with_the_id_as_a_column_or_as_the_index(clean):
    nodes, edges = (pd.read_csv(io.StringIO(text)) for text in tables())
    nodes["joined"], nodes["city"] = pd.to_datetime(nodes["joined"]), nodes["city"].astype("category")
    assert load_graph(nodes, edges).fingerprint == load_graph(edges, nodes.set_index("id")).fingerprint == clean


def test_labels_in_a_file_of_their_own_and_edges_in_two(read, clean):
    files = {
        "people.csv": written([HEADER[:-1], *(row[:-1] for row in NODES)]),
        "outcomes.csv": written([["id", "label"], *([row[0], row[-1]] for row in NODES)]),
        "a.csv": written([["source", "target"], *EDGES[:30]]),
        "b.csv": written([["Source", "Target"], *EDGES[30:]]),
    }
    graph = read(files=files)
    assert (graph.fingerprint[2:], sorted(graph.features)) == (clean[2:], sorted(read(*tables()).features))
    assert pairs(graph) == pairs(read(*tables()))


@pytest.mark.parametrize(
    ("values", "delimiter", "message", "option", "second"),
    [
        (["1.234", "2.500", "3.125"], ";", "thousands or a fraction", {"decimal": ","}, 2500),
        (["1,234", "2,500", "3,125"], "\t", "thousands or a fraction", {"decimal": ","}, 2.5),
        (["1.5", "2,5", "3.5"], ";", "both '1.5'.*'2,5'", None, None),
        (["01/02/2024", "01/03/2024", "01/05/2024"], ",", "DD/MM/YYYY or MM/DD/YYYY", {"day_first": True}, 29),
    ],
)
def test_an_ambiguous_value_is_named_with_its_line(read, values, delimiter, message, option, second):
    nodes = written([["id", "x"], *([f"n{k}", values[k % 3]] for k in range(40))], delimiter=delimiter)
    with pytest.raises(InputError, match=message) as error:
        read(nodes, tables()[1], label="")
    assert "nodes.csv line 2" in str(error.value)
    if option:
        assert read(nodes, tables()[1], label="", **option).x[1, 0] == second


IDS = st.text(st.sampled_from("ab07 ,;\"'|/\\é<=.-#"), min_size=1, max_size=6).filter(
    lambda text: text == text.strip() and text[0] != "#"
)


@REUSED
@given(
    ids=st.lists(IDS, min_size=4, max_size=12, unique=True),
    delimiter=st.sampled_from(",;\t"),
    code=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    ending=st.sampled_from(["\n", "\r\n"]),
    data=st.data(),
)
def test_any_ids_and_numbers_survive_any_dialect(read, ids, delimiter, code, ending, data):
    numbers = data.draw(st.lists(st.integers(-(10**6), 10**6), min_size=len(ids), max_size=len(ids), unique=True))
    edges = data.draw(st.lists(st.tuples(st.sampled_from(ids), st.sampled_from(ids)), min_size=1, max_size=20))
    mark = "," if delimiter == ";" else "."
    nodes = [
        ["id", "x"],
        *([name, f"{number / 100:.2f}".replace(".", mark)] for name, number in zip(ids, numbers, strict=True)),
    ]
    texts = (
        written(rows, delimiter=delimiter, lineterminator=ending).encode(code)
        for rows in (nodes, [["from", "to"], *edges])
    )
    graph = read(*texts, directed=True, label="")
    assert (list(graph.ids), pairs(graph)) == (ids, {(u, v) for u, v in edges if u != v})
    assert graph.x[:, 0].tolist() == pytest.approx([number / 100 for number in numbers])


SCRAPS = st.sampled_from(
    [
        *',;\t"\n\n\n #[]{}:',
        "id",
        "source",
        "target",
        "label",
        "1",
        "2",
        "1,5",
        "a",
        "graph [",
        "node [",
        "1/2/2020",
        "\xff",
        "\0",
        "<graphml>",
        '{"nodes":',
        '"links":',
        "null",
    ]
)


@REUSED
@given(st.lists(st.lists(SCRAPS, max_size=30).map("".join), min_size=1, max_size=2))
def test_any_bytes_give_a_graph_or_a_message(read, texts):
    try:
        graph = read(*(text.encode("latin-1") for text in texts))
    except GlassgraphError:
        return
    assert len(set(graph.ids)) == graph.num_nodes == len(graph.x) > 0


@REUSED
@given(st.integers(0, 1), st.integers(0, 400), st.integers(0, 12), SCRAPS)
def test_a_damaged_table_gives_a_graph_or_a_message(read, which, at, length, scrap):
    texts = list(tables())
    texts[which] = texts[which][:at] + scrap + texts[which][at + length :]
    try:
        graph = read(*texts)
    except GlassgraphError:
        return
    assert graph.x.isfinite().all()
    assert graph.num_nodes >= 37 or graph.warnings
