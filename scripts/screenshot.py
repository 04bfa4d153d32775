"""Take the README's pictures, docs/explore.png and docs/patterns.png, from the running product."""

import shutil
import sys
import tempfile
from pathlib import Path

from playwright.sync_api import sync_playwright

ROOT = Path(__file__).parents[1]
sys.path.insert(0, str(ROOT))

from tests.browser.services import running  # noqa: E402

if __name__ == "__main__":
    with (
        tempfile.TemporaryDirectory() as home,
        running(["glassgraph", "serve", "--port", "0"], Path(home, "log"), GLASSGRAPH_HOME=home) as url,
        sync_playwright() as playwright,
    ):
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page(
            viewport={"width": 1440, "height": 860}
        )
        page.goto(url)
        page.wait_for_selector("#curve-legend .tag", timeout=120_000)
        page.wait_for_timeout(1500)
        page.screenshot(path=ROOT / "docs" / "explore.png")
        page.set_viewport_size({"width": 1440, "height": 800})
        page.get_by_role("link", name="Patterns", exact=True).click()
        page.wait_for_selector(".pattern-card img", timeout=120_000)
        page.wait_for_timeout(500)
        page.screenshot(path=ROOT / "docs" / "patterns.png")
