from playwright.sync_api import expect

from tests.browser.reading import shown
from tests.data.files.clean import tables, written


def upload(page, site, *texts):
    page.goto(f"{site}/?page=data")
    with page.expect_file_chooser() as chooser:
        page.get_by_text("Drop files here").click()
    names = ("club-nodes.csv", "club-edges.csv")
    chooser.value.set_files(
        [{"name": n, "mimeType": "text/csv", "buffer": t.encode("cp1252")} for n, t in zip(names, texts, strict=True)]
    )


def correct(page, field, choice):
    page.locator(".fields label", has=page.get_by_text(field, exact=True)).locator("button").first.click()
    page.get_by_role("option", name=choice, exact=True).click()


def test_from_an_upload_through_a_corrected_guess_to_an_explanation(page, site):
    upload(page, site, *tables(delimiter=";"))
    expect(page.locator(".members")).to_contain_text("stays")
    correct(page, "Predict", "city")
    expect(page.locator(".members")).to_contain_text("Zürich")
    page.locator("#method").get_by_text("G-NAMRFF").click()
    page.get_by_role("button", name="Train").click()
    page.locator(".job").get_by_role("link", name="Explore").click(timeout=180_000)
    shown(page)
    page.get_by_placeholder("Find a node").fill("café no. 17")
    page.keyboard.press("Enter")
    shown(page, "n17")
    expect(page.locator("#verdict")).to_contain_text("Café no. 17 (n17)")
    expect(page.locator("#verdict")).to_contain_text("São Paulo, SP")
    page.get_by_role("link", name="Your data").click()
    with page.expect_download() as download:
        page.get_by_label("Download club-gnamrff").click()
    assert download.value.suggested_filename == "club-gnamrff.zip"
    page.once("dialog", lambda dialog: dialog.accept())
    page.get_by_label("Delete club-gnamrff").click()
    expect(page.locator("#own-models")).to_contain_text("star")
    expect(page.locator("#own-models")).not_to_contain_text("club-gnamrff")


def test_the_example_trains_and_can_be_cancelled(page, site):
    page.goto(f"{site}/?page=data")
    page.get_by_text("Try the example tables").click()
    expect(page.locator(".figures")).to_contain_text("400")
    page.get_by_role("button", name="Train").click()
    page.get_by_label("Cancel shops-mapselect-l").click()
    expect(page.locator(".job", has_text="shops-mapselect-l")).to_contain_text("cancelled")


def test_an_ambiguous_file_is_explained_and_can_be_settled_on_the_page(page, site):
    nodes = written(
        [["id", "<b>size</b>", "label"], *([f"n{k}", f"{1 + k % 3}.500", k % 2] for k in range(40))], delimiter=";"
    )
    upload(page, site, nodes, tables()[1])
    expect(page.locator("#preview")).to_contain_text("In '<b>size</b>', '1.500' (club-nodes.csv line 2) could be")
    expect(page.locator("#preview")).not_to_contain_text("--decimal")
    expect(page.get_by_role("button", name="Train")).to_be_disabled()
    page.get_by_text("More", exact=True).click()
    correct(page, "Decimal mark", "point: 1.5")
    expect(page.get_by_role("button", name="Train")).to_be_enabled()
