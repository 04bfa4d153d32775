"""The wheel, installed outside the checkout, and the examples in the docs."""

import os
import re
import shlex
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import httpx
import pytest

from tests.browser.services import running

ROOT = Path(__file__).parents[1]


def test_the_wheel_serves_its_models_and_pages_and_trains_from_two_tables(tmp_path, monkeypatch):
    """The new environment borrows this one's libraries, which saves minutes, but not its link to the checkout."""
    monkeypatch.chdir(tmp_path)
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=ROOT, check=True)
    venv.create("env")
    libraries = next(Path("env").glob("lib/*/site-packages")).absolute()
    (libraries / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    wheel, program = next(tmp_path.glob("*.whl")), str(tmp_path / "env/bin/glassgraph")
    install = [sys.executable, "-m", "pip", "--python", "env/bin/python", "install", "--no-index"]
    subprocess.run([*install, "--ignore-installed", "--no-deps", wheel], check=True)
    subprocess.run([*install, f"{wheel}[rdkit]", "--dry-run", "-q"], check=True)
    where = subprocess.check_output(
        ["env/bin/python", "-c", "import glassgraph_ui as ui; print(ui.__file__)"], text=True
    )
    assert where.startswith(str(libraries))
    assert all(
        (libraries / package / "py.typed").exists() for package in ("glassgraph", "glassgraph_server", "glassgraph_ui")
    )
    subprocess.run([program, "example", "shops"], check=True)
    tables = ["shops/shops-nodes.csv", "shops/shops-edges.csv", "--set", "refine_steps=0"]
    subprocess.run([program, "train", *tables, "--model", "gnamrff", "--out", "models/shops"], check=True)
    with running(
        [program, "serve", "--port", "0", "--checkpoints", "models", "--with-shipped"], tmp_path / "log"
    ) as url:
        asked = {
            "assets/graph.js": "cytoscape",
            "api/v1/models/ba-shapes-mapselect-g/explanation?node=404": "house",
            "api/v1/models/shops/explanation?node=S042": "predicted",
            "api/v1/trade-offs": "neuralsparse",
        }
        for path, word in asked.items():
            assert word in httpx.get(f"{url}/{path}", trust_env=False, timeout=60).text.lower()


def blocks(page):
    """Its Python and shell examples, but for those under a comment that says why they are not run."""
    found = re.findall(r"(<!-- not run: .*? -->\n)?```(python|sh)\n(.*?)```", page.read_text(), re.S)
    return [(language, code) for skipped, language, code in found if not skipped]


PAGES = [page for page in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))) if blocks(page)]
SHOWN = {block for page in PAGES for block in blocks(page)}
# A program that follows a released manual keeps working. Its page is run where its Python differs from today's.
PAGES += [
    page
    for page in sorted(ROOT.glob("tests/compatibility/*/manual/*.txt"))
    if any(language == "python" for language, _ in set(blocks(page)) - SHOWN)
]


def to_run(page):
    """A released page is run for its Python, so its commands are run only if that reads a model which they make."""
    found = blocks(page)
    python = [(language, code) for language, code in found if language == "python"]
    made = re.findall(r"--out (\S+)", page.read_text())
    if page.suffix == ".md" or any(f'"{name}' in code for name in made for _, code in python):
        return found
    return python


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    home = tmp_path_factory.mktemp("docs")
    with running(["glassgraph", "serve", "--no-ui", "--port", "0"], home / "log", GLASSGRAPH_HOME=str(home)) as url:
        yield url


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_examples_in_the_docs_run(page, service, tmp_path, monkeypatch):
    """Commands of our own run in this process, which spares importing torch for each."""
    from glassgraph_server.cli import app

    monkeypatch.chdir(tmp_path)
    names = {}
    for language, code in to_run(page):
        if language == "python":
            exec(code, names)
            continue
        lines = code.replace("\\\n", "").replace("http://127.0.0.1:8000", service).splitlines()
        for line in lines:
            if line.startswith("glassgraph "):
                assert not app(shlex.split(line, comments=True)[1:], standalone_mode=False)
        script = "\n".join(
            line.replace("curl ", "curl --fail-with-body --noproxy '*' ")
            for line in lines
            if not line.startswith("glassgraph ")
        )
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        subprocess.run(["bash", "-eo", "pipefail", "-c", script], check=True, env=os.environ | {"PATH": path})


def test_every_link_in_the_docs_leads_to_a_file_and_a_heading():
    def prose(page):
        return re.sub(r"```.*?```", "", page.read_text(), flags=re.S)

    for page in (ROOT / "README.md", ROOT / "CHANGELOG.md", *ROOT.glob("docs/*.md")):
        for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page)):
            target = page.parent / name if name else page
            assert target.exists(), f"{page.name} links to {name}"
            if anchor:
                headings = re.findall(r"^#+ (.*)", prose(target).lower(), re.M)
                anchors = {re.sub(r"[^\w -]", "", heading).replace(" ", "-") for heading in headings}
                assert anchor in anchors, f"{page.name} links to {name}#{anchor}"
