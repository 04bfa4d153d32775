"""The Your data page. The tests share one service, so each leaves no job running."""

import re
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import httpx
import pytest
from playwright.sync_api import expect

import glassgraph
from tests.data.files.clean import EDGES, HEADER, NODES, tables, written


@pytest.fixture
def service(site):
    with httpx.Client(base_url=f"{site}/api/v1/", trust_env=False, timeout=60) as client:
        yield client
        for job in client.get("jobs").json()["jobs"]:
            client.delete(f"jobs/{job['id']}")


def choose_files(page, button, files):
    """Click a button that opens the file chooser, and give it `files`, a dict of contents by name."""
    with page.expect_file_chooser() as chooser:
        page.get_by_role("button", name=button).click()
    contents = {name: text.encode("cp1252") if isinstance(text, str) else text for name, text in files.items()}
    chooser.value.set_files([{"name": name, "mimeType": "", "buffer": data} for name, data in contents.items()])


def upload(page, site, files):
    page.goto(f"{site}/?page=data")
    choose_files(page, "Drop files here", files)


def club(**dialect):
    nodes, edges = tables(**dialect)
    return {"club-nodes.csv": nodes, "club-edges.csv": edges}


def correct(page, field, choice):
    page.locator(".fields label", has=page.get_by_text(field, exact=True)).locator("button").first.click()
    page.get_by_role("option", name=choice, exact=True).click()


def confirm(page, name, text=None):
    """Click a button, and agree to what it asks."""
    page.once("dialog", lambda dialog: dialog.accept(text))
    page.get_by_role("button", name=name).click()


def train(page):
    return page.get_by_role("button", name="Train", exact=True)


def test_from_an_upload_through_a_corrected_guess_to_the_scoreboard_and_an_explanation(page, site, service):
    upload(page, site, club(delimiter=";"))
    expect(page.locator("#label-read")).to_have_text("Predicts label, one of 2 classes")
    page.locator("#method").get_by_text("G-NAMRFF").click()
    correct(page, "Predict", "city")
    expect(page.locator(".members")).to_contain_text("Zürich")
    # The method was chosen before the correction.
    train(page).click()
    card = page.locator(".job", has_text="club-gnamrff")
    expect(card.locator(".scoreboard")).to_contain_text("G-NAMRFF", timeout=180_000)
    board = service.get("models/club-gnamrff/scoreboard").json()
    expect(card.locator(".scoreboard tbody tr")).to_have_count(1 + len(board["baselines"]))
    expect(card).to_contain_text(board["summary"])

    card.get_by_role("link", name="Explore").click()
    page.get_by_placeholder("Find a node").fill("café no. 17")
    page.keyboard.press("Enter")
    expect(page.locator("#verdict")).to_contain_text("Café no. 17")
    expect(page.locator("#verdict")).to_contain_text("São Paulo, SP")

    # Under a name that was used, the card is the new job's.
    page.get_by_role("link", name="Your data").click()
    confirm(page, "Delete club-gnamrff")
    expect(card).to_contain_text("has been deleted")
    page.locator(".holding > a").first.click()
    page.locator("#method").get_by_text("G-NAMRFF").click()
    train(page).click()
    card.get_by_role("button", name="Cancel").click()
    expect(card).to_contain_text("cancelled")
    expect(card.locator(".scoreboard")).to_have_count(0)


def test_a_double_click_starts_one_job_and_the_queue_is_in_its_order(page, site, service):
    page.goto(f"{site}/?page=data")
    page.get_by_text("Try the example tables").click()
    expect(page.locator(".figures")).to_contain_text("400")
    train(page).dblclick()
    expect(page.locator(".job")).to_have_count(1)
    for name in ("second", "a third"):
        page.locator("#model-name").fill(name)
        train(page).click()
        expect(page.locator(".job", has_text=name)).to_contain_text("Waiting for")
    expect(page.locator(".job strong")).to_have_text(["shops-auto", "second", "a third"])
    assert len(service.get("jobs").json()["jobs"]) == 3


def test_files_are_added_and_removed_and_a_correction_stays_until_it_is_undone(page, site):
    edges = written([["note", "payer", "payee"], *([f"no. {k}", *edge] for k, edge in enumerate(EDGES))])
    large = "123456789012345678901234567890"
    nodes = written([[*HEADER, "mass"], *([*row, large[: 30 - k % 9]] for k, row in enumerate(NODES))])
    upload(page, site, {"nodes.csv": nodes})
    expect(page.locator(".figures")).to_contain_text("40nodes0undirected edges")
    expect(page.locator("#preview tr", has_text="mass")).to_contain_text("≈ 1.23457e+29")
    correct(page, "Predict", "city")
    expect(page.locator("#label-read")).to_contain_text("city")

    choose_files(page, "Add files", {"edges.csv": edges})
    expect(page.locator(".file")).to_have_count(2)
    # Only one end is named, and the other is still guessed.
    correct(page, "Edge source", "payee")
    expect(page.locator("#preview tr", has_text="payer")).to_contain_text("target")
    page.reload()
    expect(page.locator("#corrections .chip")).to_have_text(["Predict: city×", "Edge source: payee×"])
    expect(page.locator("#label-read")).to_contain_text("city")

    page.get_by_label("Undo Edge source").click()
    expect(page.locator("#preview tr", has_text="payer")).to_contain_text("source")
    confirm(page, "Remove edges.csv")
    expect(page.locator(".figures")).to_contain_text("40nodes0undirected edges")
    expect(page.locator("#label-read")).to_contain_text("city")


def test_the_reader_s_question_is_a_choice_and_free_text_is_offered(page, site):
    words = ["red fox", "green tea", "blue whale", "green fox", "red tea"]
    rows = [[f"n{k}", f"{1 + k % 3}.500", f"a {words[k % 5]} seen on day {k}", k % 2] for k in range(40)]
    nodes = written([["id", "<b>size</b>", "remark", "label"], *rows], delimiter=";")
    upload(page, site, {"nodes.csv": nodes, "edges.csv": tables()[1]})
    question = page.get_by_role("group", name="A question about your data")
    expect(question).to_contain_text("<b>size</b>")
    expect(question).not_to_contain_text("--decimal")
    expect(train(page)).to_be_disabled()
    question.get_by_role("button").first.click()
    expect(train(page)).to_be_enabled()

    page.get_by_role("button", name="Use remark").click()
    expect(page.locator("#preview tr", has_text="remark")).to_contain_text(re.compile(r"text, \d+ words"))


def test_molecules_keep_their_ids_and_only_methods_that_fit_can_train(page, site):
    rows = [[f"CPD-{k}", "C" * (1 + k // 2) + "ON"[k % 2], k % 2] for k in range(30)]
    upload(page, site, {"assay.csv": written([["compound_id", "smiles", "label"], *rows])})
    expect(page.locator("#preview tr", has_text="compound_id").locator("td").nth(1)).to_have_text("id")
    expect(page.get_by_text("Edge source")).to_be_hidden()
    page.locator("#method").get_by_text("MapSelect-L").click()
    expect(page.locator("#method-problem")).to_contain_text("cannot do graph classification")
    expect(train(page)).to_be_disabled()


def test_a_downloaded_model_is_imported_and_a_damaged_one_is_refused(page, site, service, served_folder):
    page.goto(f"{site}/?page=data")
    with page.expect_download() as download:
        page.get_by_label("Download star").click()
    assert download.value.suggested_filename == "star.zip"
    archive = download.value.path().read_bytes()

    def import_as_offered(content):
        page.once("dialog", lambda dialog: dialog.accept(dialog.default_value))
        choose_files(page, "Import a model", {"star (1).zip": content})

    import_as_offered(archive[:-100])
    expect(page.locator("#import-status")).to_contain_text("not a whole zip file")
    import_as_offered(archive)
    expect(page.locator("#own-models")).to_contain_text("star-2")
    assert service.get("models/star-2").json()["fingerprint"] == service.get("models/star").json()["fingerprint"]

    # What a Mac leaves in the folder does not keep the name taken.
    (served_folder / "star-2/.DS_Store").write_bytes(b"x")
    confirm(page, "Delete star-2")
    expect(page.locator("#own-models")).to_contain_text("awkward")
    expect(page.locator("#own-models")).not_to_contain_text("star-2")
    import_as_offered(archive)
    expect(page.locator("#own-models")).to_contain_text("star-2")
    service.delete("models/star-2").raise_for_status()


def test_an_uploaded_database_is_drawn_and_its_keys_are_corrected(page, site, tmp_path):
    with closing(sqlite3.connect(tmp_path / "shop.sqlite")) as database, database:
        database.execute("create table customers (id integer primary key, age integer, status text)")
        database.execute("create table orders (id integer primary key, buyer integer references customers, total real)")
        customers = [(k, 20 + k % 9, ["stays", "leaves"][k % 2]) for k in range(40)]
        database.executemany("insert into customers values (?, ?, ?)", customers)
        database.executemany("insert into orders values (?, ?, ?)", [(k, k % 40, k % 7 * 2.5) for k in range(90)])
    upload(page, site, {"shop.sqlite": (tmp_path / "shop.sqlite").read_bytes()})
    schema = page.get_by_label("The database's tables")
    expect(schema).to_contain_text("90 rows")
    expect(schema).to_contain_text("buyer → customers")
    expect(train(page)).to_be_disabled()
    page.get_by_label("Predict the rows of customers").click()
    expect(schema.locator(".predicted")).to_contain_text("customers")
    correct(page, "Predict", "status")
    expect(page.locator(".figures")).to_contain_text("90links")
    expect(train(page)).to_be_enabled()
    page.get_by_label("Remove the key orders.buyer").click()
    expect(page.locator("#corrections")).to_contain_text("orders.buyer → nothing")
    expect(schema).not_to_contain_text("buyer → customers")


def test_a_model_takes_newer_files_reports_their_drift_and_saves_a_threshold(page, site, service, tmp_path):
    for name, text in club().items():
        (tmp_path / name).write_text(text, encoding="utf-8")
    graph = glassgraph.load_graph(tmp_path, positive="leaves")
    glassgraph.train(graph, "mapselect-l", device="cpu", epochs=3).save(tmp_path / "club")
    archive = Path(shutil.make_archive(tmp_path / "club", "zip", tmp_path, "club"))
    service.put("models/club/archive", content=archive.read_bytes()).raise_for_status()

    page.goto(f"{site}/?page=data")
    page.get_by_label("Manage club", exact=True).click()
    expect(page.locator("#drift")).to_contain_text("nothing to compare")
    choose_files(page, "Give it newer files", club(cell=lambda column, text: text.replace("Köln", "Bonn")))
    expect(page.locator("#snapshot")).to_contain_text("club-nodes.csv, club-edges.csv")
    expect(page.locator("#drift tr", has_text="city")).to_contain_text("13, such as “Bonn”")

    page.locator("#threshold-goal").get_by_text("Probability").click()
    page.locator("#threshold-wanted").fill("37.5")
    page.get_by_role("button", name="Save this threshold").click()
    expect(page.locator("#threshold-in-use")).to_contain_text("37.5%")
    assert service.get("models/club").json()["threshold"] == 0.375

    confirm(page, "Back to the training data")
    expect(page.locator("#snapshot")).to_contain_text("the data that it was trained on")
    confirm(page, "Delete club")
    expect(page.get_by_text("Explain a graph of your own")).to_be_visible()


def test_an_outage_is_announced_and_a_correction_made_during_it_takes_effect(browser, site):
    # Not the `page` fixture, which takes a failed request for a fault.
    with browser.new_context() as context:
        page = context.new_page()
        upload(page, site, club())
        expect(page.locator("#label-read")).to_contain_text("label")
        correct(page, "Predict", "member")
        expect(page.locator("#label-read")).to_contain_text("member")
        context.set_offline(True)
        correct(page, "Predict", "city")
        expect(page.get_by_text("The service is not answering")).to_be_visible()
        context.set_offline(False)
        expect(page.locator("#label-read")).to_contain_text("city")
