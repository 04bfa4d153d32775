"""A question about the future, from the menus to one entity's risk over time."""

from playwright.sync_api import expect

import glassgraph
from glassgraph.data.sets.shop import shop_tables
from glassgraph_server import show
from tests.browser.reading import settled, traces, visit
from tests.browser.test_your_data import upload


def test_the_menus_build_a_question(tab):
    upload(tab, {f"{name}.csv": table.to_csv(index=False) for name, table in shop_tables(120).items()})
    tab.get_by_label("Predict the rows of customers").click(timeout=60_000)
    tab.locator("#future-column").click(timeout=60_000)
    tab.get_by_role("option", name="orders.delivery").click()
    tab.locator("#future-value").fill("late")
    tab.get_by_role("button", name="Ask", exact=True).click()
    words = "will the number of its orders with delivery late in the next 90 days be 0?"
    expect(tab.locator("#label-read")).to_contain_text(words, timeout=60_000)
    expect(tab.get_by_label("The cut-offs").locator("tbody tr").last).to_contain_text("test")

    tab.locator("label", has_text="Only if active").locator("button").first.click()
    tab.locator(".dash-dropdown-search").fill("200d")
    tab.get_by_role("option", name="200d", exact=True).click()
    expect(tab.locator("#label-read")).to_contain_text("with orders in the last 200 days", timeout=60_000)


def test_explore_shows_an_entity_over_time(page):
    graph = glassgraph.load_graph(shop_tables(120), table="customers", predict="count(orders) = 0", within="90d")
    model = glassgraph.train(graph, "gnamrff", device="cpu", progress=False)
    points = model.history("C30").points
    with show(model) as site:
        page.goto(f"{site}/?model={model.name}&node=C30")
        settled(page)
        assert traces(page, "history")[-1]["y"] == [point.value for point in points]
        page.get_by_role("button", name=str(points[-2].date.date()), exact=True).click()
        expect(page.locator("#verdict")).to_contain_text(points[-2].node)
        expect(page.locator("#verdict")).to_contain_text(f"be 0? As of {points[-2].date.date()}")
        visit(page, page="model", model=model.name)
        expect(page.locator("#backtest")).to_contain_text(model.backtest().summary, timeout=60_000)
