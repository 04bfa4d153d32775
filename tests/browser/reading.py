"""Using the pages, and reading what they show."""

from urllib.parse import parse_qsl, urlencode, urlsplit

HOUSES = "ba-shapes-mapselect-g"
CY = "document.getElementById('graph')._cyreg.cy"


def visit(page, /, **parts):
    """Follows a link to that state within the app, and waits until all of it is drawn."""
    page.evaluate("link => dash_clientside.view.open(link)", f"?{urlencode(parts)}")
    settled(page)


def settled(page):
    """Waits until every panel is drawn for the page's state."""
    page.wait_for_function(
        """() => window.glassgraph && !glassgraph.isLoading && !document.querySelector('[aria-busy=true]')
            && (glassgraph.page || document.querySelector('main.alone'))
            && [...document.querySelectorAll('.canvas > :first-child')].every((canvas) => 'mode' in canvas.dataset)"""
    )


def shown(page, node=None, budget=None, mode="near"):
    """Waits until that view is painted."""
    page.wait_for_function(
        """wanted => Object.entries(wanted).every(
            ([name, value]) => value === null || document.getElementById('graph')?.dataset[name] === String(value))""",
        arg={"shown": node, "budget": budget, "mode": mode},
    )


def open_view(page, site, /, **parts):
    page.goto(f"{site}/?{urlencode(parts)}")
    shown(page, parts.get("node"), parts.get("budget"), parts.get("view", "near"))


def state(page):
    """The parts of the URL, once it has caught up with the page."""
    page.wait_for_function("location.search === `?${new URLSearchParams(glassgraph.page.state)}`")
    return dict(parse_qsl(urlsplit(page.evaluate("location.href")).query))


def cytoscape(canvas):
    return f"document.getElementById('{canvas}')._cyreg.cy"


def drawn(page, selector, canvas="graph"):
    """The ends of the edges that have these classes."""
    script = f"s => {cytoscape(canvas)}.edges(s).map(e => [e.source().data('node'), e.target().data('node')])"
    return set(map(tuple, page.evaluate(script, selector)))


def ends(edges):
    return {(edge["source"], edge["target"]) for edge in edges}


def positions(page, canvas="graph"):
    return dict(page.evaluate(f"{cytoscape(canvas)}.nodes().map(n => [n.data('node'), n.renderedPosition()])"))


def click_node(page, node):
    page.locator("#graph").click(position=positions(page)[node])


def press_slider(page, *keys, part="budget"):
    page.locator(f"[data-slider={part}]").get_by_role("slider").focus()
    for key in keys:
        page.keyboard.press(key)


def choose(page, part, option):
    page.locator(f"[data-part={part}] button").first.click()
    page.get_by_role("option", name=option, exact=True).click()


def send(page, label, text):
    """Types into a form's box, and presses Enter."""
    page.get_by_label(label).fill(text)
    page.get_by_label(label).press("Enter")


def downloaded(page, locator):
    """Clicks, and returns the name and the bytes of the file that arrives."""
    with page.expect_download() as download:
        locator.click()
    return download.value.suggested_filename, download.value.path().read_bytes()


def traces(page, name):
    """The data of a Plotly figure."""
    page.wait_for_selector(f"#{name} .scatterlayer .trace", state="attached")
    return page.evaluate(f"document.querySelector('#{name} .js-plotly-plot').data")
