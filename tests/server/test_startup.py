"""Commands import the slow libraries only where they use them."""

import json
import subprocess
import sys

import networkx as nx
import numpy as np

RUN = """
import json, sys
from glassgraph_server.cli import app

for command in json.loads(sys.argv[1]):
    app(command.split(), standalone_mode=False)
    if imported := [name for name in sys.argv[2:] if name in sys.modules]:
        sys.exit(f"{command} imported {imported}")
"""


def run_without(libraries, commands, folder):
    arguments = [sys.executable, "-c", RUN, json.dumps(commands), *libraries]
    ended = subprocess.run(arguments, cwd=folder, capture_output=True, text=True, check=False)
    assert ended.returncode == 0, ended.stderr
    return ended.stdout


def test_reading_needs_no_torch(tmp_path):
    nx.write_graphml(nx.karate_club_graph(), tmp_path / "club.graphml")
    np.savez(tmp_path / "path.npz", edge_index=[[0, 1], [1, 2]], y=[0, 1, 0])
    commands = [
        "--help",
        "example shops",
        "example bank --kind database",
        "inspect shops --text name",
        "inspect bank --table loans",
        "inspect club.graphml --label club",
        "inspect path.npz",
        "inspect club.graphml --items links",
    ]
    printed = run_without(["torch", "scipy.stats", "sklearn", "fastapi"], commands, tmp_path)
    assert printed.count("Task: node-classification") == 4


def test_explaining_needs_none_of_what_only_training_and_analyses_use(tmp_path):
    commands = [
        "explain ba-shapes-mapselect-g --node 581",
        "explain transfers-mapselect-l --node AC06657",
        "explain transfers-gnamrff --node AC06840",
    ]
    slow = ["torch_geometric", "torch._dynamo", "sympy", "scipy.stats", "sklearn", "networkx", "fastapi"]
    assert "AC06840" in run_without(slow, commands, tmp_path)
