"""What the page shows."""

from urllib.parse import urlencode

CY = "document.getElementById('graph')._cyreg.cy"


def shown(page, node=None, budget=None, mode="near"):
    """Waits until that view is painted."""
    wanted = {"shown": node, "budget": budget, "mode": mode}
    page.wait_for_function(
        """wanted => Object.entries(wanted).every(
            ([name, value]) => value === null || document.getElementById('graph')?.dataset[name] === String(value))""",
        arg=wanted,
    )


def drawn(page, selector):
    pairs = page.evaluate(f"s => {CY}.edges(s).map(e => [e.source().data('node'), e.target().data('node')])", selector)
    return set(map(tuple, pairs))


def positions(page):
    return dict(page.evaluate(f"{CY}.nodes().map(n => [n.data('node'), n.renderedPosition()])"))


def click_node(page, node):
    page.locator("#graph").click(position=positions(page)[node])


def press_slider(page, *keys):
    page.get_by_role("slider").focus()
    for key in keys:
        page.keyboard.press(key)


def open_view(page, site, **parts):
    page.goto(f"{site}/?{urlencode(parts)}")
    shown(page, parts.get("node"), parts.get("budget"), parts.get("view", "near"))
