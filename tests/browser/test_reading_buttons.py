"""The buttons that answer the reader: in its warnings, and on a database's tables."""

import sqlite3
from contextlib import closing
from datetime import date, timedelta

from playwright.sync_api import expect

from tests.browser.test_your_data import upload
from tests.data.files.crew import LINKS, people


def day(number):
    return str(date(2022, 1, 1) + timedelta(number))


def test_a_warning_names_controls_and_its_answer_is_a_button(tab):
    edges = "payer,payee\n" + "".join(f"{payer},{payee}\n" for payer, payee in LINKS)
    notes = [f"<b>--label</b> note {k} on the crew" for k in range(10)]
    upload(tab, {"nodes.csv": people(**{"--id": notes}), "edges.csv": edges})
    remarks = tab.locator(".remarks")
    expect(remarks).to_contain_text("'--id'")
    expect(remarks).not_to_contain_text("`")
    remarks.get_by_role("button", name="Keep their direction").click()
    expect(tab.locator("#corrections")).to_contain_text("Edges are: directed")
    expect(remarks).not_to_contain_text("read as undirected")


def test_what_a_database_leaves_out_is_brought_back_by_its_buttons(tab, tmp_path):
    tables = {
        "accounts (id integer primary key, opened date, region text)": [(k, day(k), "NS"[k % 2]) for k in range(60)],
        "loans (id integer primary key, account_id integer references accounts, granted date, outcome text)": [
            (k, k, day(200 + 3 * k), ["bad", "good", "good"][k % 3]) for k in range(60)
        ],
        "orders (id integer primary key, account_id integer references accounts, amount real)": [
            (k, k % 60, k % 7 * 2.5) for k in range(150)
        ],
    }
    with closing(sqlite3.connect(tmp_path / "bank.sqlite")) as database, database:
        for table, rows in tables.items():
            database.execute(f"create table {table}")
            database.executemany(f"insert into {table.split()[0]} values ({', '.join('?' * len(rows[0]))})", rows)
    upload(tab, {"bank.sqlite": (tmp_path / "bank.sqlite").read_bytes()})
    tab.get_by_label("Predict the rows of loans").click()
    orders = tab.locator(".schema-table", has=tab.get_by_text("orders", exact=True))
    corrections = tab.locator("#corrections")

    for button, correction in (
        ("It was always known", "Never changed: orders"),
        ("Date by its accounts", "Passes its date on: accounts"),
    ):
        expect(orders).to_contain_text("left out:")
        orders.get_by_role("button", name=button).click()
        expect(corrections).to_contain_text(correction)
        expect(orders).not_to_contain_text("left out:")
        corrections.get_by_label(f"Undo {correction}").click()
