"""The API and the pages as two processes."""

import re
import socket
import subprocess
import sys
from pathlib import Path

import yaml
from playwright.sync_api import expect

from tests.browser.reading import drawn, settled, shown
from tests.browser.services import running

COMPOSE = yaml.safe_load((Path(__file__).parents[2] / "docker-compose.yml").read_text())["services"]


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def test_the_compose_files_commands_serve_the_page_and_an_outage_is_told(page, tmp_path):
    """Only what Docker itself provides is swapped: the service's host name, free ports and the volume."""
    swaps = {"8000": str(free_port()), "8050": str(free_port()), "//api:": "//127.0.0.1:", "0.0.0.0": "127.0.0.1"}
    swaps |= {"/cache": str(tmp_path), "/data": str(tmp_path), "${GLASSGRAPH_TOKEN:-}": ""}

    def here(text):
        return re.sub("|".join(map(re.escape, swaps)), lambda found: swaps[found[0]], text)

    def start(name):
        service = COMPOSE[name]
        variables = {key: here(value) for key, value in service["environment"].items()}
        assert service["environment"]["GLASSGRAPH_HOST"] == "0.0.0.0", "or no other container could reach it"
        assert service["environment"]["GLASSGRAPH_NO_TOKEN"] == "true"
        assert service["ports"][0].startswith("127.0.0.1:"), "or it would need a token"
        assert here(service["ports"][0]).endswith(f":{variables['GLASSGRAPH_PORT']}")
        return running([here(word) for word in service["command"]], tmp_path / name, **variables)

    with start("ui") as site:
        with start("api"):
            for service in COMPOSE.values():
                subprocess.run([sys.executable, *map(here, service["healthcheck"]["test"][2:])], check=True)
            page.goto(f"{site}/?budget=0.25")
            settled(page)
            assert drawn(page, ".rationale")
            expect(page.get_by_role("link", name="API")).to_have_attribute("href", here("http://localhost:8000/docs"))

        # With the API stopped, nothing of the last node may stand under the next one's name.
        page.locator(".node-row[data-node='3']").click()
        expect(page.locator("#offline")).to_be_visible()
        expect(page.locator("#verdict")).to_contain_text("does not answer")
        for panel in ("#question", "#scores", "#neighbours", "#exports", "#curves"):
            expect(page.locator(panel)).to_be_empty()
        assert not drawn(page, "edge")
        page.goto("about:blank")


def test_the_page_waits_for_the_api_and_offers_to_download_data(page, shared, tmp_path):
    port = str(free_port())
    with running(["glassgraph", "ui", "--port", "0", "--api", f"http://127.0.0.1:{port}"], tmp_path / "ui") as site:
        page.goto(f"{site}/?model=cora-mapselect-l&node=42&budget=2")
        expect(page.locator("main")).to_contain_text("The API is not answering")
        expect(page.locator("#offline")).to_be_visible()
        command = ["glassgraph", "serve", "--no-ui", "--port", port]
        with running(command, tmp_path / "api", GLASSGRAPH_CACHE=str(tmp_path)):
            button = page.get_by_role("button", name="Download cora")
            expect(button).to_be_visible()
            expect(page.locator("#offline")).to_be_hidden()
            # The files arrive from here, so that the test needs no network.
            (tmp_path / "Planetoid").symlink_to(shared / "data/Planetoid")
            button.click()
            shown(page, "42", 2)
            assert len([pair for pair in drawn(page, ".rationale") if pair[1] == "42"]) == 2
            page.goto("about:blank")
