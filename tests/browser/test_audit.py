"""The audit on the Model page, and principal reasons on Explore."""

from playwright.sync_api import expect

from tests.browser.reading import visit


def test_the_model_page_marks_each_check_and_downloads_the_report(tab, api):
    visit(tab, page="model", model="families", by="trade")
    checks = api("families/audit", by="trade")["checks"]
    for check in checks:
        mark = {True: "Passed", False: "Failed", None: "No verdict"}[check["passed"]]
        expect(tab.locator(f"#check-{check['name']}")).to_contain_text(mark)
        expect(tab.locator(f"#check-{check['name']}")).to_contain_text(check["text"])
    expect(tab.locator("#audit")).to_contain_text("weaver")
    with tab.expect_download() as download:
        tab.get_by_role("link", name="Download the report").click()
    assert "By trade" in download.value.path().read_text()


def test_explore_lists_the_principal_reasons(tab, api):
    flagged = api("transfers-gnamrff/nodes", predicted="mule", limit=5)["nodes"]
    answers = (api("transfers-gnamrff/explanation", node=row["id"]) for row in flagged)
    node, reasons = next((one["node"], one["principal_reasons"]) for one in answers if one["principal_reasons"])
    visit(tab, model="transfers-gnamrff", node=node)
    expect(tab.locator(".principal li > :first-child")).to_have_text([reason["text"] for reason in reasons])
