"""Keys, dates and kinds: what is guessed, what is asked, and what is refused."""

import numpy as np
import pandas as pd
import pytest

import glassgraph
from glassgraph.data.databases.answers import new_rows, source_rows
from glassgraph.data.databases.loading import survey
from glassgraph.data.loading import load_like
from glassgraph.data.questions import AmbiguousInputError
from glassgraph.errors import InputError
from glassgraph.schema import NewNode, ReadOptions
from tests.data.databases.stores import write_folder, write_sqlite

DAYS = pd.date_range("1995-01-03", periods=20, freq="41D")


def orders(**columns):
    """Return twenty orders of five customers."""
    table = {"order_id": range(1, 21), "customer_id": [1, 2, 3, 4, 5] * 4, "date": DAYS, "late": ["yes", "no"] * 10}
    customers = pd.DataFrame({"id": range(1, 6), "age": [30, 41, 52, 23, 64]})
    return {"orders": pd.DataFrame(table | columns), "customers": customers}


def read(tables, **options):
    return glassgraph.load_graph(tables, **{"table": "orders", "label": "late"} | options)


def described(tables, **options):
    return survey([tables], ReadOptions(**options)).database


def keys(database):
    return {f"{key.table}.{key.column}={key.target}" for key in database.keys}


def dates_read(graph):
    return [source_rows(graph, own, "late_fee", 0, 1).rows[0][2] for own in "12"]


def test_keys_are_guessed_from_names_and_values_together():
    tables = {
        "Staff": pd.DataFrame({"StaffId": [1, 2, 3], "ManagerId": [None, 1, 1], "Floor": [1, 2, 3]}),
        "categories": pd.DataFrame({"id": [1, 2], "name": ["a", "b"]}),
        "airports": pd.DataFrame({"iata": list("ABCDEF")}),
        "trips": pd.DataFrame(
            {
                "id": range(1, 7),
                "category_id": [1, 2, 1, 2, 1, 2],
                "approving_staff_id": [1.0, 2.0, None, 3.0, 3.0, 1.0],
                "origin": list("FEDCBA"),
                "bags": [1, 2, 2, 1, 1, 1],
            }
        ),
    }
    assert keys(described(tables)) == {
        "Staff.ManagerId=Staff",
        "trips.category_id=categories",
        "trips.approving_staff_id=Staff",
        "trips.origin=airports",
    }


def test_options_add_and_remove_keys_and_dates():
    tables = orders(buyer=[5, 4, 3, 2, 1] * 4)
    database = described(tables, key=["orders.buyer=Customers", "ORDERS.customer_id="], time=["orders."])
    assert keys(database) == {"orders.buyer=customers"}
    assert not database.table_named("orders").is_dated


@pytest.mark.parametrize(
    "written",
    [
        DAYS.strftime("%y%m%d").astype(int),
        DAYS.strftime("%y%m%d 00:00:00"),
        DAYS.strftime("%Y%m%d"),
        DAYS.strftime("%d.%m.%Y"),
        DAYS.strftime("%m/%d/%Y"),
        DAYS.strftime("%d/%m/%y"),
        DAYS.strftime("%b %d, %Y"),
        DAYS.strftime("%Y-%m-%dT02:00:00+02:00"),
        (DAYS - pd.Timestamp(0)).total_seconds().astype(int),
    ],
    ids=lambda written: str(written[0]),
)
def test_dates_are_read_as_people_write_them(written):
    assert dates_read(read(orders(date=written, late_fee=[0, 1, 1, 5] * 5))) == ["1995-01-03", "1995-02-13"]


def test_a_date_that_could_be_two_is_asked_about():
    tables = orders(date=[f"{1 + n % 12:02}/{2 + n // 12:02}/2024" for n in range(20)], late_fee=[0, 1, 1, 5] * 5)
    with pytest.raises(AmbiguousInputError, match="DD/MM/YYYY or MM/DD/YYYY") as caught:
        read(tables)
    assert caught.value.questions[0].option == "day_first"
    assert dates_read(read(tables, day_first=False)) == ["2024-01-02", "2024-02-02"]

    tables["orders"]["date"] = ["010203", "020304", "030405", "040506", "050607"] * 4
    with pytest.raises(AmbiguousInputError) as caught:
        read(tables)
    assert "orders.date=DDMMYY" in [candidate.value for candidate in caught.value.questions[0].candidates]
    assert dates_read(read(tables, time=["orders.date=DDMMYY"])) == ["2003-02-01", "2004-03-02"]


def test_of_two_dates_neither_is_picked_in_silence():
    tables = orders(shipped=DAYS + pd.Timedelta(days=2))
    assert described(tables).table_named("orders").time == "date"
    tables["orders"] = tables["orders"].rename(columns={"date": "paid"})
    with pytest.raises(AmbiguousInputError, match="'paid', 'shipped'"):
        read(tables)
    assert read(tables, time=["orders.paid"]).reading.database.dated


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"table": "order"}, "no table 'order'. Choose from: orders, customers"),
        ({"key": ["orders.customer_id=clients"]}, "no table 'clients'"),
        ({"key": ["sales.customer_id=customers"]}, "no table 'sales'"),
        ({"key": ["orders.buyer=customers"]}, "has no column 'buyer'"),
        ({"key": ["orders.customer_id"]}, "T.COL=U"),
        ({"key": ["orders.date=customers"]}, "'orders.date' matches nothing in 'customers.id'"),
        ({"key": ["customers.age=orders.customer_id"]}, "its values repeat"),
        ({"time": ["customers.age"]}, "cannot date its table"),
        ({"time": ["orders.date=DDMMYY"]}, "is a date of the form DDMMYY"),
        ({"id": "customer_id"}, "cannot be the id"),
        ({"table": None, "label": None}, "Name the table"),
        ({"directed": True}, "Leave out: directed"),
    ],
)
def test_a_wrong_option_is_refused_by_its_cause(options, message):
    with pytest.raises(InputError, match=message):
        read(orders(), **options)


def test_what_is_not_used_is_named():
    tables = orders(customer_id=[1, 2, 3, 4, 77] * 4, store_id=range(900, 920))
    tables["stores"] = pd.DataFrame({"store_id": [1, 2]})
    graph = read(tables)
    said = "\n".join(graph.warnings)
    assert "'orders.store_id' matches nothing in 'stores.store_id'" in said
    assert "'orders.customer_id' that point to no row are read as blank: 4, such as '77'" in said
    assert "`known='customers.age'`" in said
    assert graph.reading.database.can_leak == []
    assert read(tables, known=["customers"]).reading.database.can_leak == ["customers"]
    assert "stores" in [part.name for part in graph.reading.left_out]


def test_a_cycle_of_keys_is_named_and_ends():
    tables = orders(agent_id=[1, 2, 2, 1] * 5)
    tables["customers"]["agent_id"] = [1, 2, 1, 2, 1]
    tables["agents"] = pd.DataFrame({"agent_id": [1, 2], "customer_id": [3, 4], "grade": [7, 9]})
    graph = read(tables, known=["agents"])
    (note,) = [warning for warning in graph.warnings if "cycle" in warning]
    assert "'agents' → 'customers'" in note or "'customers' → 'agents'" in note
    assert "its agent's grade" in graph.features


@pytest.mark.parametrize(
    ("dates", "parts"),
    [(2, [{0}, {0}, {1}]), (4, [{0, 1}, {2}, {3}]), (5, [{0, 1, 2}, {3}, {4}]), (1, [{0}, {0}, {0}])],
)
def test_rows_of_a_few_dates_are_split_by_them_as_far_as_that_goes(dates, parts):
    periods = np.arange(20) * dates // 20
    graph = read(orders(date=DAYS[periods]))
    assert [set(periods[graph.rows(part).numpy()]) for part in ("train", "val", "test")] == parts
    assert any("at random" in warning for warning in graph.warnings) == (dates == 1)


def test_a_database_is_read_before_its_label_is_chosen():
    graph = read(orders(paid=["yes", "yes", "no", "no"] * 5), label=None, known=["customers"])
    assert graph.reading.label_candidates == ["late", "paid"]
    assert "its customer's age" in graph.features


def test_an_aggregate_that_only_tells_the_date_is_named():
    tables = orders()
    tables["customers"]["joined"] = pd.date_range("1990-01-01", periods=5)
    (note,) = [warning for warning in read(tables).warnings if "calendar" in warning]
    assert "days since its customer's joined" in note
    assert "its customer's age" not in note


def test_an_earlier_event_may_tell_the_label_but_an_undated_table_may_not():
    tables = orders(customer_id=range(1, 21))
    tables["customers"] = pd.DataFrame({"id": range(1, 21), "blocked": ["yes", "no"] * 10})
    tables["complaints"] = pd.DataFrame({"customer_id": range(1, 21, 2), "date": DAYS[::2] - pd.Timedelta(days=400)})
    graph = read(tables, known=["customers"])
    assert "number of its customer's complaints" in graph.features
    assert graph.reading.unused["its customer's blocked"] == "a copy of the label"


@pytest.mark.parametrize(("time", "feature"), [([], "its customer's age = 30"), (["orders."], "customers.age = 30")])
def test_codes_in_other_tables_stay_categories(time, feature):
    tables = orders()
    tables["customers"]["age"] = [30, 30, 41, 41, 41]
    assert feature in read(tables, categorical=["customers.age"], time=time, known=["age"]).features


def test_a_junction_is_edges_and_two_keys_to_one_table_are_told_apart():
    tables = orders(payer=[2, 3, 4, 5, 1] * 4)
    tables["tags"] = pd.DataFrame({"tag_id": [1, 2], "name": ["gift", "bulky"]})
    tables["tagged"] = pd.DataFrame({"order_id": [1, 1, 2], "tag_id": [1, 2, 2]})
    graph = read(tables, time=["orders."], key=["orders.payer=customers"])
    source, target = graph.edge_index
    links = {}
    for edge in (source == graph.node_position("1")).nonzero()[:, 0]:
        counts = zip(graph.edge_columns, graph.edge_x[edge], strict=True)
        links[graph.ids[target[edge]]] = [column.name for column, count in counts if count][1]
    assert links == {
        "customers:1": "link = orders.customer_id (count)",
        "customers:2": "link = orders.payer (count)",
        "tags:1": "link = tagged (count)",
        "tags:2": "link = tagged (count)",
    }
    assert graph.x[:, graph.features.index("tags = gift")].nonzero().tolist() == [[graph.node_position("tags:1")]]


def test_files_of_any_kind_give_the_same_graph(tmp_path):
    tables = orders(price=np.arange(20) % 7 + 0.5, town=["Zürich", "Genève"] * 10)
    tables["orders"]["late"] = ["yes", "no", "no", "no"] * 5
    german = write_folder(tmp_path / "german", tables, ".2024.csv.gz", sep=";", decimal=",")
    windows = write_folder(tmp_path / "windows", tables, encoding="cp1252")
    spaced = write_folder(tmp_path / "spaced", tables, ".txt", sep=" ")
    with pd.ExcelWriter(tmp_path / "book.xlsx") as book:
        for name, table in tables.items():
            table.to_excel(book, sheet_name=name, index=False)
            table.to_parquet(tmp_path / f"{name}.parquet")
    graph = read(tables)
    assert "town = Zürich" in graph.features
    for source in (german, windows, spaced, tmp_path / "book.xlsx", list(tmp_path.glob("*.parquet"))):
        other = read(source)
        assert (other.features, other.fingerprint) == (graph.features, graph.fingerprint)


def test_a_schema_in_the_files_names_is_passed_over(tmp_path):
    folder = write_folder(tmp_path / "export", {f"dbo.{name}": table for name, table in orders().items()})
    assert read(folder).features == read(orders()).features


def test_a_title_row_and_spaces_between_thousands_change_nothing(tmp_path):
    folder = write_folder(tmp_path / "export", orders(price=["1 200,5", "13 000", "7,25", "950"] * 5))
    (folder / "orders.csv").write_text("Orders of the year,,,,\n,,,,\n" + (folder / "orders.csv").read_text())
    graph = read(folder)
    assert graph.x[:4, graph.features.index("price")].tolist() == [1200.5, 13000, 7.25, 950]


def test_a_copy_of_a_tables_own_id_is_no_key():
    members = pd.DataFrame({"member_id": list("abcdef"), "archive_id": list("abcdef")})
    assert keys(described({"members": members, "loans": pd.DataFrame({"member_id": list("aabc")})})) == {
        "loans.member_id=members"
    }


def test_codes_that_were_saved_as_floats_give_the_same_graph(tmp_path):
    graphs = []
    for ending in ("", ".0"):
        partners = [f"{87144583 + number % 3}{ending}" if number % 4 else None for number in range(20)]
        graphs.append(read(write_folder(tmp_path / f"saved{ending}", orders(account=partners))))
    assert "account = 87144583" in graphs[0].features
    assert graphs[0].features == graphs[1].features
    assert graphs[0].x.equal(graphs[1].x)


TWO_COLUMN_KEY = (
    "CREATE TABLE {other}tills (shop INTEGER, nr INTEGER, width REAL, PRIMARY KEY (shop, nr))",
    "CREATE TABLE orders (id INTEGER PRIMARY KEY, b INTEGER, a INTEGER, date DATE, late TEXT, "
    "FOREIGN KEY (a, b) REFERENCES {other}tills)",
    "INSERT INTO {other}tills VALUES (1, 1, 0.5), (1, 2, 1.5), (2, 1, 2.5)",
    "INSERT INTO orders VALUES "
    + ", ".join(f"({n}, {1 + (n % 3 == 1)}, {1 + (n % 3 == 2)}, '2024-01-{n + 1:02}', '{n % 2}')" for n in range(21)),
)


def check_tills(source):
    graph = read(source, known=["tills"])
    assert graph.x[:3, graph.features.index("its till's width")].tolist() == [0.5, 1.5, 2.5]
    assert load_like(graph, source).x.equal(graph.x)


def test_a_key_of_two_columns_is_followed_beside_a_cell_that_is_no_utf8(tmp_path):
    statements = [statement.format(other="") for statement in TWO_COLUMN_KEY]
    check_tills(write_sqlite(tmp_path / "a.db", *statements, "CREATE TABLE notes AS SELECT CAST(x'5afc72' AS TEXT) t"))


def test_cells_of_sqlite_that_are_no_utf8_are_read_if_western_and_else_asked_about(tmp_path):
    def stored(town, encoding):
        cell = f"CAST(x'{town.encode(encoding).hex()}' AS TEXT)"
        rows = ", ".join(f"({n}, {n % 2}, {cell if n % 3 else 'NULL'})" for n in range(20))
        statements = ("CREATE TABLE orders (id, late, town)", f"INSERT INTO orders VALUES {rows}")
        return write_sqlite(tmp_path / f"{encoding}.db", *statements)

    assert "town = Zürich" in read(stored("Zürich", "latin-1")).features
    cyrillic = stored("Казань", "cp1251")
    with pytest.raises(AmbiguousInputError, match="not UTF-8"):
        read(cyrillic)
    assert "town = Казань" in read(cyrillic, encoding="cp1251").features


def test_a_new_row_is_refused_for_a_zone_that_training_lacked_and_a_key_that_no_feature_reads():
    tables = orders(price=np.arange(20) % 7, customer_id=range(1, 21))
    graph = read(tables | {"customers": pd.DataFrame({"id": range(1, 21)})})
    assert not graph.reading.database.aggregates

    def add(**values):
        with new_rows(graph, [NewNode(id="new", values={"customer_id": 1, "date": "1999-01-01"} | values)], []) as rows:
            return rows.nodes

    assert len(add()) == 1
    with pytest.raises(InputError, match="'customers' has no such row"):
        add(customer_id=77)
    with pytest.raises(InputError, match=r"is in the zone \+09:00"):
        add(date="1999-01-01T05:00:00+09:00")


def test_a_new_time_without_a_zone_is_refused_if_training_had_zones():
    times = pd.date_range("2020-01-01 09:00", periods=20, freq="D", tz="Asia/Tokyo").strftime("%F %T%z")
    graph = read(orders(price=np.arange(20) % 7, date=times))

    def add(date):
        with new_rows(graph, [NewNode(id="new", values={"customer_id": 1, "date": date})], []) as rows:
            return rows.nodes

    assert len(add("2021-01-01T05:00:00+09:00")) == 1
    with pytest.raises(InputError, match="names no zone"):
        add("2021-01-01 05:00:00")


def test_a_graph_of_keys_carries_the_columns_of_other_tables():
    graph = read(orders(), time=["orders."], carry=["customers.age"])
    assert graph.carried["customers.age"][graph.node_position("customers:2")] == "41"


def test_a_table_behind_one_that_is_held_back_is_said_to_be():
    tables = orders()
    tables["owners"] = pd.DataFrame({"owner_id": [1, 2], "customer_id": [1, 2]})
    tables["cards"] = pd.DataFrame({"owner_id": [1, 2, 2], "issued": DAYS[:3]})
    reasons = {part.name: part.reason for part in read(tables).reading.left_out}
    assert reasons["cards"] == "it lies behind 'owners', which is not used"


def test_a_key_into_another_schema_is_followed(postgres):
    postgres.run("postgres", "CREATE DATABASE schemas")
    postgres.run("schemas", "CREATE SCHEMA far", *(statement.format(other="far.") for statement in TWO_COLUMN_KEY))
    check_tills(postgres.url("schemas"))


def test_berka_is_understood_without_options(shared):
    database = described(shared / "data/databases/berka", table="loan")
    assert len(database.keys) == 8
    assert database.key_of("account", "district_id").target_column == "A1"
    times = {table.name: table.column(table.time).date_format for table in database.tables if table.time}
    assert times == dict.fromkeys(["account", "card", "loan", "trans_before_loan"], "%y%m%d")


def test_chinook_is_a_graph_of_its_declared_keys_without_the_label(shared):
    graph = glassgraph.load_graph(
        shared / "data/databases/chinook/Chinook_Sqlite.sqlite", table="Track", label="GenreId"
    )
    assert [key.origin for key in graph.reading.database.keys] == ["declared"] * 10
    assert int(graph.labelled.sum()) == 3503
    assert graph.names[graph.node_position("Album:4")] == "Album Let There Be Rock"
    assert not any(own.startswith("Genre:") for own in graph.ids)
