"""The Your data page. The tests share one service, so each leaves no job running."""

import re
import shutil
import sqlite3
from base64 import b64encode
from contextlib import closing
from pathlib import Path

import httpx
import pytest
from playwright.sync_api import expect

import glassgraph
from tests.browser.reading import downloaded, state, visit
from tests.data.files.clean import EDGES, HEADER, NODES, tables, written
from tests.data.files.test_questions import leaky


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


def drop(page, selector, files):
    """Drop `files`, a dict of bytes by name, on an element."""
    script = """(target, files) => {
        const dataTransfer = new DataTransfer();
        for (const [name, text] of files) {
            dataTransfer.items.add(new File([Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0))], name));
        }
        target.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true, cancelable: true }));
    }"""
    page.locator(selector).evaluate(script, [(name, b64encode(data).decode()) for name, data in files.items()])


def upload(page, files):
    visit(page, page="data")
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


def test_from_an_upload_through_a_corrected_guess_to_the_scoreboard_and_an_explanation(tab, service):
    upload(tab, club(delimiter=";"))
    expect(tab.locator("#label-read")).to_have_text("Predicts label, one of 2 classes")
    tab.locator("#method").get_by_text("G-NAMRFF").click()
    correct(tab, "Predict", "city")
    expect(tab.locator(".members")).to_contain_text("Zürich")
    # The method was chosen before the correction.
    train(tab).click()
    card = tab.locator(".job", has_text="club-gnamrff")
    expect(card.locator(".scoreboard")).to_contain_text("G-NAMRFF", timeout=180_000)
    board = service.get("models/club-gnamrff/scoreboard").json()
    expect(card.locator(".scoreboard tbody tr")).to_have_count(1 + len(board["baselines"]))
    expect(card).to_contain_text(board["summary"])

    card.get_by_role("link", name="Explore").click()
    tab.get_by_placeholder("Find a node").fill("café no. 17")
    tab.keyboard.press("Enter")
    expect(tab.locator("#verdict")).to_contain_text("Café no. 17")
    expect(tab.locator("#verdict")).to_contain_text("São Paulo, SP")

    # Under a name that was used, the card is the new job's.
    tab.get_by_role("link", name="Your data").click()
    confirm(tab, "Delete club-gnamrff")
    expect(card).to_contain_text("has been deleted")
    tab.locator(".holding > a").first.click()
    tab.locator("#method").get_by_text("G-NAMRFF").click()
    train(tab).click()
    card.get_by_role("button", name="Cancel").click()
    expect(card).to_contain_text("cancelled")
    expect(card.locator(".scoreboard")).to_have_count(0)


def test_a_double_click_starts_one_job_and_the_queue_is_in_its_order(tab, service):
    visit(tab, page="data")
    tab.get_by_text("Try the example tables").click()
    expect(tab.locator(".figures")).to_contain_text("400")
    train(tab).dblclick()
    expect(tab.locator(".job")).to_have_count(1)
    for name in ("second", "a third"):
        tab.locator("#model-name").fill(name)
        train(tab).click()
        expect(tab.locator(".job", has_text=name)).to_contain_text("Waiting for")
    expect(tab.locator(".job strong")).to_have_text(["shops-auto", "second", "a third"])
    assert len(service.get("jobs").json()["jobs"]) == 3


def test_files_are_added_and_removed_and_a_correction_stays_until_it_is_undone(tab):
    edges = written([["note", "payer", "payee"], *([f"no. {k}", *edge] for k, edge in enumerate(EDGES))])
    large = "123456789012345678901234567890"
    nodes = written([[*HEADER, "mass"], *([*row, large[: 30 - k % 9]] for k, row in enumerate(NODES))])
    upload(tab, {"nodes.csv": nodes})
    expect(tab.locator(".figures")).to_contain_text("40nodes0undirected edges")
    expect(tab.locator("#preview tr", has_text="mass")).to_contain_text("≈ 1.23457e+29")
    correct(tab, "Predict", "city")
    expect(tab.locator("#label-read")).to_contain_text("city")

    choose_files(tab, "Add files", {"edges.csv": edges})
    expect(tab.locator(".file")).to_have_count(2)
    # Only one end is named, and the other is still guessed.
    correct(tab, "Edge source", "payee")
    expect(tab.locator("#preview tr", has_text="payer")).to_contain_text("target")
    tab.reload()
    expect(tab.locator("#corrections .chip")).to_have_text(["Predict: city×", "Edge source: payee×"])
    expect(tab.locator("#label-read")).to_contain_text("city")

    tab.get_by_label("Undo Edge source").click()
    expect(tab.locator("#preview tr", has_text="payer")).to_contain_text("source")
    confirm(tab, "Remove edges.csv")
    expect(tab.locator(".figures")).to_contain_text("40nodes0undirected edges")
    expect(tab.locator("#label-read")).to_contain_text("city")


def test_the_reader_s_question_is_a_choice_and_free_text_is_offered(tab):
    words = ["red fox", "green tea", "blue whale", "green fox", "red tea"]
    rows = [[f"n{k}", f"{1 + k % 3}.500", f"a {words[k % 5]} seen on day {k}", k % 2] for k in range(40)]
    nodes = written([["id", "<b>size</b>", "remark", "label"], *rows], delimiter=";")
    upload(tab, {"nodes.csv": nodes, "edges.csv": tables()[1]})
    question = tab.get_by_role("group", name="A question about your data")
    expect(question).to_contain_text("<b>size</b>")
    expect(question).not_to_contain_text("--decimal")
    expect(train(tab)).to_be_disabled()
    question.get_by_role("button").first.click()
    expect(train(tab)).to_be_enabled()

    tab.get_by_role("button", name="Use remark").click()
    expect(tab.locator("#preview tr", has_text="remark")).to_contain_text(re.compile(r"text, \d+ words"))


def test_several_questions_stand_side_by_side_and_each_answer_is_a_button(tab, tmp_path):
    upload(tab, {path.name: path.read_text() for path in leaky(tmp_path)})
    questions = tab.get_by_role("group", name="A question about your data")
    expect(questions).to_have_count(2)
    expect(tab.locator("#label-read")).to_contain_text("Predicts label")
    expect(train(tab)).to_be_disabled()
    questions.get_by_role("button", name="Leave status out").click()
    expect(questions).to_have_count(1)
    expect(train(tab)).to_be_disabled()
    questions.get_by_role("button", name="Keep refund").click()
    expect(train(tab)).to_be_enabled()
    expect(tab.locator("#preview tr", has_text="refund")).to_contain_text("number")
    expect(tab.locator("#preview tr", has_text="status")).to_contain_text("not used")


def test_molecules_keep_their_ids_and_only_methods_that_fit_can_train(tab):
    rows = [[f"CPD-{k}", "C" * (1 + k // 2) + "ON"[k % 2], k % 2] for k in range(30)]
    upload(tab, {"assay.csv": written([["compound_id", "smiles", "label"], *rows])})
    expect(tab.locator("#preview tr", has_text="compound_id").locator("td").nth(1)).to_have_text("id")
    expect(tab.get_by_text("Edge source")).to_be_hidden()
    tab.locator("#method").get_by_text("MapSelect-L").click()
    expect(tab.locator("#method-problem")).to_contain_text("cannot do graph classification")
    expect(train(tab)).to_be_disabled()


def test_a_downloaded_model_is_imported_and_a_damaged_one_is_refused(tab, service, served_folder):
    visit(tab, page="data")
    with tab.expect_download() as download:
        tab.get_by_label("Download star").click()
    assert download.value.suggested_filename == "star.zip"
    archive = download.value.path().read_bytes()

    def import_as_offered(content):
        tab.once("dialog", lambda dialog: dialog.accept(dialog.default_value))
        choose_files(tab, "Import a model", {"star (1).zip": content})

    import_as_offered(archive[:-100])
    expect(tab.locator(".said")).to_contain_text("not a whole zip file")
    import_as_offered(archive)
    expect(tab.locator(".upkeep h1")).to_have_text("star-2")
    expect(tab.get_by_role("button", name="Import a model")).to_be_in_viewport()
    assert service.get("models/star-2").json()["fingerprint"] == service.get("models/star").json()["fingerprint"]

    # What a Mac leaves in the folder does not keep the name taken.
    (served_folder / "star-2/.DS_Store").write_bytes(b"x")
    confirm(tab, "Delete star-2")
    expect(tab.locator("#own-models")).to_contain_text("awkward")
    expect(tab.locator("#own-models")).not_to_contain_text("star-2")
    tab.once("dialog", lambda dialog: dialog.accept(dialog.default_value))
    drop(tab, "#drop", {"star.zip": archive})
    expect(tab.locator("#own-models")).to_contain_text("star-2")
    service.delete("models/star-2").raise_for_status()


def test_an_uploaded_database_is_drawn_and_its_keys_are_corrected(tab, tmp_path):
    with closing(sqlite3.connect(tmp_path / "shop.sqlite")) as database, database:
        database.execute("create table customers (id integer primary key, age integer, status text)")
        database.execute("create table orders (id integer primary key, buyer integer references customers, total real)")
        customers = [(k, 20 + k % 9, ["stays", "leaves"][k % 2]) for k in range(40)]
        database.executemany("insert into customers values (?, ?, ?)", customers)
        database.executemany("insert into orders values (?, ?, ?)", [(k, k % 40, k % 7 * 2.5) for k in range(90)])
    upload(tab, {"shop.sqlite": (tmp_path / "shop.sqlite").read_bytes()})
    schema = tab.get_by_label("The database's tables")
    expect(schema).to_contain_text("90 rows")
    expect(schema).to_contain_text("buyer → customers")
    expect(train(tab)).to_be_disabled()
    tab.get_by_label("Predict the rows of customers").click()
    expect(schema.locator(".predicted")).to_contain_text("customers")
    correct(tab, "Predict", "status")
    expect(tab.locator(".figures")).to_contain_text("90links")
    expect(train(tab)).to_be_enabled()
    tab.get_by_label("Remove the key orders.buyer").click()
    expect(tab.locator("#corrections")).to_contain_text("orders.buyer → nothing")
    expect(schema).not_to_contain_text("buyer → customers")
    tab.get_by_label("Undo Keys: orders.buyer").click()
    tab.get_by_label("Predict the rows of orders").click()
    correct(tab, "Predict", "total")
    expect(tab.locator("#preview tr", has_text="buyer")).to_contain_text("key to customers")


def test_a_model_of_two_classes_takes_newer_files_reports_their_drift_and_saves_a_threshold(tab, service, tmp_path):
    for name, text in club().items():
        (tmp_path / name).write_text(text, encoding="utf-8")
    graph = glassgraph.load_graph(tmp_path, positive="")
    glassgraph.train(graph, "mapselect-l", device="cpu", epochs=3).save(tmp_path / "club")
    archive = Path(shutil.make_archive(tmp_path / "club", "zip", tmp_path, "club"))
    service.put("models/club/archive", content=archive.read_bytes()).raise_for_status()

    visit(tab, page="data")
    tab.get_by_label("Manage club", exact=True).click()
    expect(tab.locator("#drift")).to_contain_text("nothing to compare")
    newer = club(cell=lambda column, text: text.replace("Köln", "Bonn"))
    drop(tab, "#drift", {name: text.encode() for name, text in newer.items()})
    expect(tab.locator("#snapshot")).to_contain_text("club-nodes.csv, club-edges.csv")
    expect(tab.locator("#drift tr", has_text="city")).to_contain_text("13, such as “Bonn”")

    tab.get_by_text("Number of alerts").click()
    tab.get_by_label("Wanted").fill("0")
    expect(tab.locator("#threshold-proposed")).to_contain_text("from 1 up")
    tab.locator(".upkeep .segments").get_by_text("Probability").click()
    tab.get_by_label("Wanted").fill("37.5")
    tab.get_by_role("button", name="Save this threshold").click()
    expect(tab.locator("#threshold-in-use")).to_contain_text("37.5%")
    assert service.get("models/club").json()["threshold"] == 0.375

    visit(tab, page="model", model="club")
    expect(tab.locator(".facts")).to_contain_text("newer data, club-nodes.csv, club-edges.csv: 40 nodes")
    tab.get_by_role("link", name="Newer data, drift and threshold").click()
    confirm(tab, "Back to the training data")
    expect(tab.locator("#snapshot")).to_contain_text("the data that it was trained on")
    confirm(tab, re.compile("Delete club$"))
    expect(tab.get_by_text("Explain a graph of your own")).to_be_visible()


def test_an_outage_is_announced_and_a_correction_made_during_it_takes_effect(browser, site):
    # Not the `page` fixture, which takes a failed request for a fault.
    with browser.new_context() as context:
        page = context.new_page()
        page.goto(f"{site}/?page=data")
        choose_files(page, "Drop files here", club())
        expect(page.locator("#label-read")).to_contain_text("label")
        correct(page, "Predict", "member")
        expect(page.locator("#label-read")).to_contain_text("member")
        context.set_offline(True)
        correct(page, "Predict", "city")
        expect(page.get_by_text("The service is not answering")).to_be_visible()
        context.set_offline(False)
        expect(page.locator("#label-read")).to_contain_text("city")


def test_corrections_from_two_tabs_both_hold_and_each_is_undone_alone(tab, service):
    upload(tab, club())
    expect(tab.locator("#label-read")).to_be_visible()
    path = f"uploads/{state(tab)['upload']}"
    # As another tab saves them.
    service.put(f"{path}/options", json={"ignore": ["height", "member"]}).raise_for_status()
    correct(tab, "Predict", "city")
    expect(tab.locator("#corrections .chip")).to_have_text(
        ["Predict: city×", "Leave out: height×", "Leave out: member×"]
    )
    tab.get_by_label("Undo Leave out: height").click()
    expect(tab.locator("#corrections .chip")).to_have_count(2)
    options = service.get(path).json()["options"]
    assert (options["label"], options["ignore"]) == ("city", ["member"])


def test_a_shipped_model_offers_only_what_works(tab):
    visit(tab, page="data", manage="transfers-gnamrff", goal="alerts", wanted="20")
    expect(tab.get_by_role("button", name="Save this threshold")).to_have_count(0)
    assert downloaded(tab, tab.get_by_role("link", name="Download it"))[1].startswith(b"PK")
