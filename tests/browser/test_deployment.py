"""The API and the pages as two processes, behind a proxy, and with a token."""

import re
import subprocess
import sys
from pathlib import Path

import httpx
import yaml
from playwright.sync_api import expect

from tests.browser.reading import drawn, press_slider, settled, shown, visit
from tests.browser.services import free_port, in_this_process, running

COMPOSE = yaml.safe_load((Path(__file__).parents[2] / "docker-compose.yml").read_text())["services"]


def test_the_compose_files_commands_serve_the_page_from_two_workers_and_an_outage_is_told(page, tmp_path):
    """Only what Docker itself provides is swapped: the service's host name, free ports and the volume."""
    swaps = {"8000": str(free_port()), "8050": str(free_port()), "//api:": "//127.0.0.1:", "0.0.0.0": "127.0.0.1"}
    swaps |= {"/cache": str(tmp_path), "/data": str(tmp_path), "${GLASSGRAPH_TOKEN:-}": ""}

    def here(text):
        return re.sub("|".join(map(re.escape, swaps)), lambda found: swaps[found[0]], text)

    def start(name, *flags):
        service = COMPOSE[name]
        variables = {key: here(value) for key, value in service["environment"].items()}
        assert service["environment"]["GLASSGRAPH_HOST"] == "0.0.0.0", "or no other container could reach it"
        assert service["environment"]["GLASSGRAPH_NO_TOKEN"] == "true"
        assert service["ports"][0].startswith("127.0.0.1:"), "or it would need a token"
        assert here(service["ports"][0]).endswith(f":{variables['GLASSGRAPH_PORT']}")
        return running([*map(here, service["command"]), *flags], tmp_path / name, **variables)

    with start("ui") as site:
        page.goto(f"{site}/?budget=0.25&node=1")
        expect(page.locator("main")).to_contain_text("The API is not answering")
        expect(page.locator("#offline")).to_be_visible()
        with start("api", "--workers", "2"):
            for service in COMPOSE.values():
                subprocess.run([sys.executable, *map(here, service["healthcheck"]["test"][2:])], check=True)
            shown(page, "1", 0.25)
            expect(page.locator("#offline")).to_be_hidden()
            assert drawn(page, ".rationale")
            expect(page.get_by_role("link", name="API")).to_have_attribute("href", here("http://localhost:8000/docs"))

            # What one worker stores, the other must find.
            visit(page, page="data")
            page.get_by_text("Try the example tables").click()
            expect(page.locator(".figures")).to_contain_text("400")
            for _ in range(4):
                assert (
                    len(httpx.get(here("http://127.0.0.1:8000/api/v1/uploads"), trust_env=False).json()["uploads"]) == 1
                )
            visit(page, node="1")

        # With the API stopped, nothing of the last node may stand under the next one's name.
        page.locator(".node-row[data-node='3']").click()
        expect(page.locator("#offline")).to_be_visible()
        expect(page.locator("#verdict")).to_contain_text("does not answer")
        for panel in ("#question", "#trust", "#words", "#scores", "#neighbours", "#exports", "#curves"):
            expect(page.locator(panel)).to_be_empty()
        assert not drawn(page, "edge")
        page.goto("about:blank")


def test_a_model_offers_to_download_its_data(page, shared, tmp_path, monkeypatch):
    monkeypatch.setenv("GLASSGRAPH_CACHE", str(tmp_path))
    with in_this_process(0) as site:
        page.goto(f"{site}/?model=cora-mapselect-l&node=42&budget=2")
        button = page.get_by_role("button", name="Download cora")
        expect(button).to_be_visible()
        # The files arrive from here, so that the test needs no network.
        (tmp_path / "Planetoid").symlink_to(shared / "data/Planetoid")
        button.click()
        shown(page, "42", 2)
        assert len([pair for pair in drawn(page, ".rationale") if pair[1] == "42"]) == 2
        page.goto("about:blank")


def test_a_tab_that_is_open_when_a_token_is_switched_on_says_so(browser):
    port = free_port()
    # Not the `page` fixture, which takes a refused request for a fault.
    with browser.new_context() as context:
        page = context.new_page()
        with in_this_process(port) as site:
            page.goto(f"{site}/?node=1")
            settled(page)
        with in_this_process(port, token="secret"):
            page.locator(".node-row[data-node='3']").click()
            expect(page.locator("#offline")).to_contain_text("asks for its token")
            expect(page.locator("#verdict")).to_contain_text("needs its token")
            assert not drawn(page, "edge")


def test_the_pages_work_under_a_prefix_with_a_token(browser):
    with in_this_process(0, root_path="/why", token="secret") as url:
        context = browser.new_context(
            http_credentials={"username": "", "password": "secret"}, permissions=["clipboard-read", "clipboard-write"]
        )
        page, outside = context.new_page(), []
        page.on(
            "request", lambda request: request.url.startswith((f"{url}/why", "data:")) or outside.append(request.url)
        )
        assert httpx.get(f"{url}/why/_dash-layout", trust_env=False).status_code == 401
        page.goto(f"{url}/why?node=404")
        shown(page, "404")
        press_slider(page, "Home")
        shown(page, budget=0)
        assert not drawn(page, ".rationale")
        page.locator("#graph-tools [data-curl]").click()
        command = page.evaluate("navigator.clipboard.readText()")
        assert command.startswith(f"curl '{url}/why/api/v1/")
        assert "$GLASSGRAPH_TOKEN" in command
        page.goto(f"{url}/why/docs")
        expect(page.locator("#swagger-ui")).to_contain_text("/api/v1/models")
        assert outside == []
        stripped = page.request.get(f"{url}/api/v1/models", headers={"Authorization": "Bearer secret"})
        assert stripped.ok, "for a proxy that strips the prefix"
        context.close()
