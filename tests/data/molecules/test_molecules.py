import pandas as pd
import pytest
from rdkit import Chem
from rdkit.Chem.Scaffolds.MurckoScaffold import MurckoScaffoldSmiles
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
        if len(Chem.GetMolFrags(built)) > 1:
            # The set holds a salt whole, and a new molecule loses its counter-ions.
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
    shown = nitro.explain("M001")
    assert shown.structure is None
    assert shown.molecule.fragments
    with pytest.raises(InputError, match=r"^Reading molecules needs RDKit"):
        glassgraph.load_graph(molecule_table(count=5))


def test_methane_and_nitrooctane_come_out_right_and_are_flagged(nitro):
    methane, nitrooctane, nitrotoluene = nitro.explain_molecules(["C", "CCCCCCCC[N+](=O)[O-]", "Cc1ccc(cc1)N(=O)=O"])
    assert (methane.prediction.label, nitrooctane.prediction.label) == ("inactive", "active")
    assert methane.molecule.unlike_training
    assert "unlike the training set" in methane.summary
    assert len(methane.molecule.unknown_atoms) == 1
    assert not nitrotoluene.molecule.unlike_training
    assert not nitrotoluene.warnings


def test_a_fragments_count_and_atoms_are_what_its_smarts_matches(nitro):
    for item in nitro.graph.graph_ids[:25]:
        shown = nitro.explain(item, 999)
        parsed = Chem.MolFromSmiles(shown.structure.smiles)
        first_atom = int(shown.structure.atoms[0].id)
        for fragment in shown.molecule.fragments:
            matches = parsed.GetSubstructMatches(Chem.MolFromSmarts(fragment.smarts))
            assert len(matches) == fragment.count, fragment.smarts
            assert {first_atom + atom for match in matches for atom in match} == set(map(int, fragment.atoms))


def test_the_fragments_and_the_atoms_each_add_up_to_the_logit(nitro):
    shown = nitro.explain("smiles:O=[N+]([O-])c1ccc(N)cc1[N+](=O)[O-]", 999)
    beyond_intercept = shown.explains.value - shown.intercept
    assert sum(fragment.contribution for fragment in shown.molecule.fragments) == pytest.approx(beyond_intercept)
    assert sum(atom.contribution for atom in shown.nodes) == pytest.approx(beyond_intercept)
    top = shown.molecule.fragments[0]
    shape = nitro.shape_function(top.smarts)
    curve = next(curve for curve in shape.curves if curve.label == "active")
    assert (top.count, shape.kind, curve.contribution[0]) == (2, "whole", 0)
    assert top.structure == shape.structure
    assert 0 < curve.contribution[1] < top.contribution


def test_the_nearest_molecules_are_training_molecules_with_their_labels(nitro):
    graph = nitro.graph
    training = {graph.graph_ids[item]: item for item in graph.rows("train").tolist()}
    name, item = next(iter(training.items()))
    respelt = Chem.MolToSmiles(Chem.MolFromSmiles(graph.smiles[item]), rootedAtAtom=3)
    nearest = nitro.explain(f"smiles:{respelt}").molecule.nearest
    assert (nearest[0].id, nearest[0].similarity) == (name, 1)
    assert 1 > nearest[1].similarity >= nearest[2].similarity
    assert [one.label for one in nearest] == [graph.label(training[one.id]) for one in nearest]
    assert [one.id for one in nitro.explain(name).molecule.nearest[:2]] == [one.id for one in nearest[1:]]


@pytest.mark.parametrize("salt", ["[Na+].[O-]C(=O)c1ccccc1", "c1ccccc1C(=O)[O-].[K+]", "O.OC(=O)c1ccccc1.CO"])
def test_a_salt_or_mixture_is_its_largest_part_neutralised(nitro, salt):
    acid, shown = nitro.explain_molecules(["OC(=O)c1ccccc1", salt], 999)
    assert shown.prediction.logit == pytest.approx(acid.prediction.logit)
    assert sum(atom.contribution != 0 for atom in shown.nodes) == 9
    assert any("largest part" in warning for warning in shown.warnings)


@pytest.mark.parametrize("settings", [{}, {"substructures": False}])
def test_a_large_counter_ion_does_not_replace_the_drug(nitro, settings):
    model = glassgraph.train(molecule_table(count=60), "gnamrff", epochs=1, **settings) if settings else nitro
    drug = "Nc1ccc([N+](=O)[O-])cc1"
    base, salt = model.explain_molecules([drug, f"Cc1ccc(cc1)S(=O)(=O)O.{drug}"])
    assert salt.prediction.logit == pytest.approx(base.prediction.logit)
    assert len(salt.structure.atoms) == len(base.structure.atoms)
    assert any(f"Only {drug} was read" in warning for warning in salt.warnings)


def test_a_what_if_lists_the_fragments_that_came_and_went(nitro):
    edited = nitro.what_if("smiles:Nc1ccccc1", new_smiles="O=[N+]([O-])c1ccccc1")
    counts = {change.name: (change.count_before, change.count_after) for change in edited.fragments}
    assert edited.changed
    assert (counts["NH2"], counts["chain N+"]) == ((1, 0), (0, 1))
    assert "aromatic CH" not in counts
    inactive_after = nitro.explain("smiles:O=[N+]([O-])c1ccccc1", label="inactive").explains.value
    total = sum(change.change for change in edited.fragments)
    assert total == pytest.approx(inactive_after - edited.before.explains.value)
    assert edited.after.structure.smiles != edited.before.structure.smiles

    bond = nitro.explain("M001").edges[0]
    with pytest.raises(InputError, match="new_smiles"):
        nitro.what_if("M001", remove_edges=[(bond.source, bond.target)])


def test_a_scaffold_split_keeps_scaffolds_apart_and_the_scoreboard_names_it():
    sizes = {"c1ccccc1": 30, "c1ccncc1": 10, "C1CCCCC1": 3, "C1CCCC1": 3, "c1ccoc1": 2, "c1ccsc1": 2}
    smiles = [f"{'NO'[k % 2]}{'C' * k}{ring}" for ring, size in sizes.items() for k in range(size)]
    table = pd.DataFrame({"smiles": smiles, "label": ["amine" if text[0] == "N" else "alcohol" for text in smiles]})
    graph = glassgraph.load_graph(table, split="scaffold")
    scaffolds = {
        part: {MurckoScaffoldSmiles(smiles[item]) for item in graph.rows(part).tolist()}
        for part in ("train", "val", "test")
    }
    # The largest groups go first, each to the first part with room, and of equal ones the later in the file.
    assert scaffolds == {
        "train": {"c1ccccc1", "c1ccncc1"},
        "val": {"C1CCCC1", "c1ccsc1"},
        "test": {"C1CCCCC1", "c1ccoc1"},
    }
    assert not any("both sides" in warning for warning in graph.warnings)
    board = additive(graph).scoreboard()
    assert board.split == "the scaffold split"
    assert board.baselines[-1].name == "Random forest on the same counts"
    assert board.baselines[-1].roc_auc == board.model.roc_auc == 1


def test_a_molecule_on_both_sides_of_the_split_is_named():
    table = molecule_table(count=20).assign(split=["train"] * 12 + ["val"] * 4 + ["test"] * 4)
    table.loc[19, "smiles"] = Chem.MolToSmiles(Chem.MolFromSmiles(table.at[0, "smiles"])) + ".Cl"
    assert any("both sides" in one and "'M020'" in one for one in glassgraph.load_graph(table).warnings)


def test_scoring_a_file_names_the_molecules_that_are_unlike_the_training_set(nitro):
    known = nitro.graph.smiles[int(nitro.graph.rows("train")[0])]
    scored = nitro.on(pd.DataFrame({"id": ["known", "methane", "diol"], "smiles": [known, "C", "OCCOCCOCCO"]}))
    assert any("unlike" in one and "2 ('methane', 'diol')" in one for one in scored.graph.warnings)
    assert [scored.explain(item).molecule.unlike_training for item in scored.graph.graph_ids] == [False, True, True]
