import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

import glassgraph
from glassgraph.data.sets.bank import bank_tables
from tests.data.databases.stores import Server


@pytest.fixture(scope="session")
def bank():
    return bank_tables(300, 20)


@pytest.fixture(scope="session")
def lender(bank):
    graph = glassgraph.load_graph(bank, table="loans", label="outcome")
    return glassgraph.train(graph, "gnamrff", device="cpu", progress=False)


@pytest.fixture(scope="session")
def postgres():
    """A server of the tests' own, which listens on a Unix socket only, and asks for a password."""
    pytest.importorskip("adbc_driver_postgresql")
    places = [*Path("/usr/lib/postgresql").glob("*/bin"), Path(__file__).parents[3] / ".venv/postgres/bin"]
    initdb = shutil.which("initdb", path=os.pathsep.join([*map(str, places), os.environ["PATH"]]))
    if initdb is None:
        pytest.skip("PostgreSQL is not installed, and scripts/ensure-postgres could not install it")
    # The server refuses to run as root. And a socket's path must be short, so pytest's folder will not do.
    user = "nobody" if os.geteuid() == 0 else None
    with tempfile.TemporaryDirectory(prefix="pg", dir="/tmp") as folder:
        server = Server(folder)
        Path(folder, "password").write_text(server.password)
        if user:
            shutil.chown(folder, user)

        def run(program, *arguments):
            command = [Path(initdb).resolve().with_name(program), "-D", "data", *arguments]
            subprocess.run(command, user=user, cwd=folder, check=True, stdout=subprocess.DEVNULL)

        run("initdb", "-U", "owner", "-A", "scram-sha-256", "--pwfile=password", "-E", "UTF8", "--no-locale", "-N")
        run("pg_ctl", "-l", "log", "-o", f"-F -k {folder} -h ''", "start")
        try:
            yield server
        finally:
            run("pg_ctl", "-m", "immediate", "stop")
