import pandas as pd
import pytest
from rdkit import Chem
from sklearn.metrics import roc_auc_score

import glassgraph
from glassgraph.data.sets.planted_molecules import molecule_table
from glassgraph.errors import InputError
from tests.graphs import additive


@pytest.fixture(scope="module")
def nitro():
    return glassgraph.load("planted-molecules-gnamrff", device="cpu")


def test_a_mutagenicity_molecule_as_smiles_gets_its_graphs_prediction(public_data, shared):
    """The SMILES are written from the set's own atoms and bond orders, and leave the hydrogens implicit."""
    model = glassgraph.load("mutagenicity-gnamrff", device="cpu")
    graph, raw = model.graph, shared / "data/TUDataset/Mutagenicity/raw"
    bonds = pd.read_csv(raw / "Mutagenicity_A.txt", header=None) - 1
    bonds[2] = pd.read_csv(raw / "Mutagenicity_edge_labels.txt", header=None)[0] + 1
    assert model.info.data.chemistry.explicit_hydrogens
    compared = 0
    for item in range(60):
        atoms, built = (graph.membership == item).nonzero().flatten().tolist(), Chem.RWMol()
        for atom in atoms:
            built.AddAtom(Chem.Atom(graph.names[atom]))
        for one, other, order in bonds[bonds[0].isin(atoms) & (bonds[0] < bonds[1])].to_numpy().tolist():
            built.AddBond(one - atoms[0], other - atoms[0], Chem.BondType.values[order])
        if Chem.SanitizeMol(built, catchErrors=True) or Chem.AddHs(built).GetNumAtoms() != len(atoms):
            continue
        smiles, compared = Chem.MolToSmiles(Chem.RemoveHs(built)), compared + 1
        expected = model.explain(graph=item).prediction
        assert model.explain_molecules([smiles])[0].prediction.probabilities == pytest.approx(
            expected.probabilities, abs=1e-6
        )
    assert compared >= 40


def test_every_spelling_of_a_molecule_gets_one_answer(nitro):
    spellings = ["Cc1ccccc1[N+](=O)[O-]", "O=N(=O)C1=CC=CC=C1C", "[H]C([H])([H])c1c([N+]([O-])=O)cccc1"]
    spellings += Chem.MolToRandomSmilesVect(Chem.MolFromSmiles(spellings[0]), 5, randomSeed=1)
    first, *others = nitro.explain_molecules(spellings)
    for shown in [*others, nitro.explain(f"smiles:{spellings[1]}")]:
        assert shown.prediction.logit == pytest.approx(first.prediction.logit, abs=1e-6)
        assert sorted(n.contribution for n in shown.nodes) == pytest.approx(
            sorted(n.contribution for n in first.nodes), abs=1e-6
        )
    assert first.prediction.label == "active"
    assert sorted(bond.order for bond in first.structure.bonds).count(2) == 4
    assert {atom.id for atom in first.structure.atoms} == {node.id for node in first.nodes}


def test_the_planted_groups_atoms_rank_first(nitro):
    graph = nitro.graph
    planted = {graph.ids[k] for k in graph.edge_index[:, graph.edge_truth].flatten().tolist()}
    active = [graph.graph_ids[k] for k in graph.rows("test").tolist() if graph.label(k) == "active"]
    atoms = [atom for shown in nitro.explain_many(active, 99, label="active") for atom in shown.nodes]
    assert roc_auc_score([atom.id in planted for atom in atoms], [atom.contribution for atom in atoms]) >= 0.95
    assert "synthetic" in nitro.info.data.warnings[0]
    assert "bond orders" in nitro.info.limits[0]


@pytest.mark.parametrize(
    ("smiles", "words"),
    [
        ("C1CC", "not valid SMILES"),
        ("CC O", "not valid SMILES"),
        ("C[Se]C", "element 'Se'"),
        ("C(C)(C)(C)(C)C", "valence"),
        ("C" * 6000, "5,000 characters"),
    ],
    ids=range(5),
)
def test_a_bad_molecule_is_named_by_its_row(nitro, smiles, words):
    with pytest.raises(InputError, match=rf"\(row 2\).*{words}"):
        nitro.explain_molecules(["CCO", smiles])


def test_a_table_and_an_sdf_file_read_alike_and_name_what_they_leave_out(tmp_path):
    table = molecule_table(count=40)
    with Chem.SDWriter(tmp_path / "set.sdf") as writer:
        for name, smiles, label in table.to_numpy():
            parsed = Chem.MolFromSmiles(smiles)
            parsed.SetProp("_Name", name)
            parsed.SetProp("activity", label)
            writer.write(parsed)
    table.loc[len(table)] = "bad", "C1CC", "active"
    table.rename(columns={"smiles": "Canonical SMILES"}).to_csv(tmp_path / "set.csv", index=False, sep=";")
    csv, sdf = (glassgraph.load_graph(tmp_path / name) for name in ("set.csv", "set.sdf"))
    assert (csv.graph_ids, csv.y.tolist(), csv.x.sum(0).tolist(), csv.num_edges) == (
        sdf.graph_ids,
        sdf.y.tolist(),
        sdf.x.sum(0).tolist(),
        sdf.num_edges,
    )
    assert any("set.csv line 42, 'C1CC'" in warning for warning in csv.warnings)


def test_a_checkpoint_without_hydrogens_converts_new_molecules_to_match(tmp_path):
    table = molecule_table(count=80)
    table = table.assign(
        label=[Chem.MolFromSmiles(text).GetNumAtoms() + k / 1e3 for k, text in enumerate(table["smiles"])]
    )
    additive(glassgraph.load_graph(table, hydrogens=False)).save(tmp_path)
    model = glassgraph.load(tmp_path)
    assert (model.info.data.task, "H" in model.info.data.chemistry.elements) == ("graph-regression", False)
    assert model.info.scores.r2 > 0.8
    newer = model.on(pd.DataFrame({"id": ["x", "y"], "smiles": [table["smiles"][0], "C[Se]C"]}))
    assert newer.predict()["prediction"].tolist() == pytest.approx([model.explain("M001").prediction.value])
    assert "row 2" in newer.graph.warnings[0]


def test_without_rdkit_the_shipped_model_still_answers_and_reading_says_what_to_install(nitro, monkeypatch):
    monkeypatch.setattr("glassgraph.data.molecules.chemistry.has_rdkit", lambda: False)
    assert nitro.explain("M001").structure is None
    with pytest.raises(InputError, match=r"^Reading molecules needs RDKit"):
        glassgraph.load_graph(molecule_table(count=5))
