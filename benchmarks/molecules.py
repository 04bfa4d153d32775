"""G-NAMRFF on counts of substructures: MoleculeNet's sets under the scaffold split, and attribution to atoms.

GLASSGRAPH_DATA names a folder whose `molecules/` holds the files that are named below. Fitting the counts draws
nothing at random, so there is one run of each.
"""

from statistics import fmean

import pandas as pd
from rdkit import Chem
from report import at_most, bar, row, run, timed_training
from sklearn.metrics import roc_auc_score
from tables import data_file

import glassgraph
from glassgraph import Model

_MOST_SECONDS = 180
_EXPLAINED = 1000


def _scaffold_score(file: str, label: str, score: str) -> float:
    graph = glassgraph.load_graph(data_file(f"molecules/{file}"), label=label, split="scaffold")
    model, seconds = timed_training(graph, "gnamrff", 0)
    board = model.scoreboard()
    row("model", score)
    for entry in (board.model, *board.baselines):
        row(entry.name, getattr(entry, score))
    at_most("seconds of training", seconds, _MOST_SECONDS)
    return float(getattr(board.model, score))


def bbbp(_: int) -> None:
    bar("ROC-AUC", _scaffold_score("BBBP.csv.gz", "p_np", "roc_auc"), 0.68)


def esol(_: int) -> None:
    label = "measured log solubility in mols per litre"
    at_most("RMSE", _scaffold_score("delaney-processed.csv.gz", label, "rmse"), 1.10)


def lipophilicity(_: int) -> None:
    at_most("RMSE", _scaffold_score("Lipophilicity.csv.gz", "exp", "rmse"), 0.75)


def benzene(_: int) -> None:
    """In each test molecule that has a benzene ring, how well the contributions rank that ring's atoms first."""
    table = pd.read_csv(data_file("molecules/benzene_smiles.csv.gz"))
    graph = glassgraph.load_graph(table[["smiles", "label"]].astype({"label": int}), split="scaffold")
    model, seconds = timed_training(graph, "gnamrff", 0)
    with_a_ring = [item for item in graph.rows("test").tolist() if graph.label(item) == "1"][:_EXPLAINED]
    row("budget", "molecules", "mean AUC", "test accuracy")
    means = []
    for budget in (model.info.budget.max, model.info.budget.default):
        areas = [area for item in with_a_ring if (area := _ring_auc(model, item, budget)) is not None]
        means.append(fmean(areas))
        row(budget, len(areas), means[-1], model.info.scores.accuracy)
    bar("mean AUC of the ring's atoms", min(means), 0.97)
    at_most("seconds of training", seconds, _MOST_SECONDS)


def _ring_auc(model: Model, item: int, budget: float) -> float | None:
    """Hydrogens are left out, since they would be too easy to rank last."""
    graph = model.graph
    parsed = Chem.MolFromSmiles(graph.smiles[item])
    in_ring = {atom for match in parsed.GetSubstructMatches(Chem.MolFromSmarts("c1ccccc1")) for atom in match}
    if not 0 < len(in_ring) < parsed.GetNumAtoms():
        return None
    supplied = {node.id: node.contribution for node in model.sources(graph.graph_ids[item], budget, label="1").nodes}
    heavy_atoms = [node for node in graph.items.nodes_of(item) if graph.names[node] != "H"]
    contributions = [supplied[graph.ids[node]] for node in heavy_atoms]
    return float(roc_auc_score([atom in in_ring for atom in range(len(heavy_atoms))], contributions))


if __name__ == "__main__":
    run(__doc__, {part.__name__: part for part in (bbbp, esol, lipophilicity, benzene)})
