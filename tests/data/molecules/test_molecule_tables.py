import numpy as np
import pytest

from glassgraph.data.loading import load_like
from glassgraph.data.molecules import chemistry
from glassgraph.data.questions import AmbiguousInputError
from glassgraph.graph.splits import TEST, TRAIN
from tests.data.files.clean import warned, written

Chem = pytest.importorskip("rdkit.Chem")

SMILES = [f"{'C' * length}{end}" for length in range(3, 13) for end in ("O", "N", "c1ccccc1")]
VALUES = [round(k * 37 % 31 / 4 - 3.1, 2) for k in range(30)]
TOSYLATE = "Cc1ccc(cc1)S(=O)(=O)[O-]"
PAMOATE = "[O-]C(=O)c1cc2ccccc2c(Cc2c(O)c(cc3ccccc23)C([O-])=O)c1O"


def table(**columns):
    return written([list(columns), *zip(*columns.values(), strict=True)])


@pytest.mark.parametrize(
    ("salt", "kept"),
    [
        (f"{TOSYLATE}.[NH3+]c1ccccc1", "Nc1ccccc1"),
        (f"CC[NH3+].{PAMOATE}.CC[NH3+]", "CCN"),
        ("NCC#C.OC(=O)[C@H](O)[C@@H](O)C(O)=O.Cc1ccccc1", "C#CCN"),
        ("CCOC(C)=O.[Na+].CC(=O)[O-]", "CC(=O)O"),
        ("C1CNCCN1.OC(=O)CC(O)(CC(O)=O)C(O)=O", "C1CNCCN1"),
        ("CC(=O)[O-].[Zn+2].CC(=O)[O-]", "CC(=O)O"),
        ("CCCCN.CCCCCCO", "CCCCCCO"),
    ],
)
def test_counter_ions_and_solvents_go_before_the_smaller_part(salt, kept):
    assert chemistry.identity(salt) == chemistry.identity(".".join(salt.split(".")[::-1])) == kept


def test_identical_molecules_stay_in_one_part(read):
    spelled = [*SMILES, *(f"{smiles}.Cl" for smiles in SMILES), *(f"{TOSYLATE}.{smiles}" for smiles in SMILES)]
    coins = np.random.RandomState(0).choice(["yes", "no"], 30).tolist()
    graph = read(table(smiles=spelled, label=coins * 3))
    parts = graph.split.reshape(3, 30)
    assert (parts == parts[0]).all()
    assert (len(graph.rows("test")), warned(graph, "repeat a molecule", "60")) == (18, True)
    free = read(table(smiles=spelled, label=coins * 3), group="").split.reshape(3, 30)
    assert ((free == TRAIN).any(0) & (free == TEST).any(0)).any()


def test_bounds_and_other_units_in_their_own_columns_are_asked_about(read):
    relations = ["'='"] * 26 + ["'>'"] * 4
    units = ["ug.mL-1"] * 2 + ["nM"] * 28
    text = table(smiles=SMILES, **{"IC50 relation": relations, "IC50": VALUES, "Units": units, "pKi": VALUES[::-1]})
    with pytest.raises(AmbiguousInputError, match=r"(?s)4 values .* only bounds.*2 values .* the 28 in nM"):
        read(text, label="IC50")
    assert (
        read(text, label="IC50", unlabelled=[">", "ug.mL-1"]).labelled.tolist()
        == [False] * 2 + [True] * 24 + [False] * 4
    )
    assert read(text, label="IC50", ignore=["IC50 relation", "units"]).labelled.all()
    assert read(text, label="pKi").labelled.all()


def test_negative_bounds(read):
    text = table(smiles=SMILES, logS=[f"{'<' * (k % 3 > 0)}{-0.5 - k / 4}" for k in range(30)])
    with pytest.raises(AmbiguousInputError, match="20 cells"):
        read(text)
    assert read(text, task="regression").y[:3].tolist() == [-0.5, -0.75, -1]


@pytest.mark.parametrize("name", ["target", "assay"])
def test_a_column_of_words_beside_a_measurement_is_not_simply_the_label(read, name):
    with pytest.raises(AmbiguousInputError, match=f"'pIC50', '{name}'"):
        read(table(smiles=SMILES, pIC50=VALUES, **{name: ["kinase A", "kinase B"] * 15}))


@pytest.mark.parametrize(
    ("other", "cells", "main"),
    [
        ("scaffold_smiles", ["c1ccccc1", "C1CCCCC1"] * 15, "canonical_smiles"),
        ("solvent_smiles", ["O", "CCO"] * 15, "solute_smiles"),
        ("Compound", [f"C{k}" for k in range(30)], "Structure"),
        ("smiles_ok", ["checked"] * 30, "canonical_smiles"),
    ],
)
def test_the_column_of_the_molecules_is_told_from_its_like(read, other, cells, main):
    graph = read(table(**{other: cells, main: SMILES, "pKi": VALUES}))
    assert (graph.smiles, graph.target) == (tuple(SMILES), "pKi")


def test_two_columns_of_equal_standing_are_asked_about(read):
    with pytest.raises(AmbiguousInputError, match="`smiles="):
        read(table(reactant_smiles=SMILES, product_smiles=SMILES[::-1], rate=VALUES))


def test_an_extended_smiles_is_one_cell(read):
    smiles = ["C[C@H](N)[C@@H](C)O |&1:1,3|", *SMILES[1:]]
    lines = [f"{one} m{k} {VALUES[k]}" for k, one in enumerate(smiles)]
    for files in ({"set.smi": "\n".join(["smiles name logD", *lines])}, {"set.csv": table(smiles=smiles, logD=VALUES)}):
        assert read(files=files).y.tolist() == pytest.approx(VALUES)


def test_an_sdf_without_its_version(read):
    records = [
        f"{Chem.MolToMolBlock(Chem.MolFromSmiles(one))}> <logD>\n{VALUES[k]}\n\n$$$$\n" for k, one in enumerate(SMILES)
    ]
    for stamp in (" V2000", "  0  0  0  0  0  0  0  0999 V2000"):
        graph = read(files={"set.sdf": "".join(records).replace(stamp, "")})
        assert graph.y.tolist() == pytest.approx(VALUES)


def test_molecules_carry_columns_and_count_unreadable_rows(read, tmp_path):
    graph = read(table(smiles=SMILES, logD=VALUES, batch=range(30)), carry=["batch"])
    assert (graph.target, graph.carried["batch"][3]) == ("logD", "3")
    (tmp_path / "new.csv").write_text(table(smiles=["C(", "CCO"], batch=["a", "b"]))
    new = load_like(graph, tmp_path / "new.csv")
    assert (new.carried, new.unreadable_rows) == ({"batch": ("b",)}, 1)


def test_no_warning_quotes_a_column_that_is_not_read(read):
    graph = read(table(smiles=SMILES, label=["yes", "no"] * 15, purity=["HUSH", *VALUES[1:]]))
    assert "HUSH" not in repr(vars(graph))


def test_a_trailing_minus_and_a_space_that_does_not_break(read):
    lines = [f"{one} m{k}\u00a0{abs(VALUES[k])}{'-' * (VALUES[k] < 0)}" for k, one in enumerate(SMILES)]
    graph = read(files={"set.smi": "\n".join(["smiles name logD", *lines])})
    assert (graph.graph_ids[0], graph.y.tolist()) == ("m0", pytest.approx(VALUES))
