"""Molecules as graphs of atoms, through RDKit, which is an extra."""

import io
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from typing import Any

import numpy as np

from glassgraph.data.molecules import salts
from glassgraph.errors import InputError
from glassgraph.graph.assembly import assemble
from glassgraph.graph.graph import Graph
from glassgraph.graph.names import some
from glassgraph.schema import Atom, Bond, Chemistry, Structure

MOST_ATOMS = 1000
MOST_CHARACTERS = 5000
# RDKit stops all other threads while it draws, which takes 0.1 s at this size and seconds at the largest.
_MOST_DEPICTED_ATOMS = 200
_BOND_LENGTH = 1.5
_NAMED_FAULTS = 5


@cache
def has_rdkit() -> bool:
    return find_spec("rdkit") is not None


@contextmanager
def rdkit() -> Iterator[Any]:
    """Give `rdkit.Chem`, kept from writing to standard error: its complaints become ours."""
    if not has_rdkit():
        raise InputError("Reading molecules needs RDKit. Install it with: pip install rdkit")
    with import_module("rdkit.rdBase").BlockLogs():
        yield import_module("rdkit.Chem")


def molecule(smiles: str, explicit_hydrogens: bool, known: Chemistry | None = None) -> Any:
    """Parse a SMILES to the RDKit molecule that models read, or raise InputError with a clause that says what is wrong.

    Args:
        smiles: The text. Of a salt or mixture, only the `parent` is read.
        explicit_hydrogens: Whether hydrogens become atoms.
        known: A model's chemistry. The molecule may have no other element.
    """
    parsed = as_written(smiles, explicit_hydrogens)
    if "." in smiles and (kept := parent(smiles)[0]).GetNumAtoms():
        with rdkit() as chem:
            parsed = chem.AddHs(kept) if explicit_hydrogens else kept
    if known and (unknown := sorted(set(_symbols(parsed)) - set(known.elements))):
        raise InputError(f"the model does not know the element {some(unknown)} (it knows {', '.join(known.elements)})")
    return parsed


def as_written(smiles: str, explicit_hydrogens: bool) -> Any:
    """Parse a SMILES with all its parts."""
    with rdkit() as chem:
        parsed = _sanitised(smiles, chem)
        parsed = chem.AddHs(parsed) if explicit_hydrogens else chem.RemoveAllHs(parsed)
    if not 0 < parsed.GetNumAtoms() <= MOST_ATOMS:
        raise InputError(f"it has {parsed.GetNumAtoms():,} atoms, and 1 to {MOST_ATOMS:,} are read")
    return parsed


def parent(smiles: str) -> tuple[Any, Sequence[int]]:
    """Apply the one rule for salts and mixtures: known counter-ions and solvents go first, and then the smaller parts.

    Returns:
        The part that is left, neutralised and without its hydrogens; and the position of each of its atoms among all
        heavy atoms of the SMILES.
    """
    with rdkit() as chem:
        whole = chem.RemoveAllHs(_sanitised(smiles, chem))
        members: list[Sequence[int]] = []
        parts = chem.GetMolFrags(whole, asMols=True, fragsMolAtomMapping=members) if "." in smiles else ()
        if not parts:
            return _neutralised(whole) if "+" in smiles or "-" in smiles else whole, range(whole.GetNumAtoms())
        parts = [_neutralised(part) for part in parts]
        # The canonical SMILES breaks a tie, so that the order in which the parts are written does not matter.
        ranks = [(salts.standing(part, chem), part.GetNumAtoms(), chem.MolToSmiles(part)) for part in parts]
    best = ranks.index(max(ranks))
    return parts[best], members[best]


def _neutralised(part: Any) -> Any:
    return import_module("rdkit.Chem.MolStandardize.rdMolStandardize").Uncharger().uncharge(part)


def salt_notes(graph: Graph, item: int) -> list[str]:
    """Name the part of a salt or mixture that was read."""
    if "." not in graph.smiles[item] or graph.chemistry is None or not has_rdkit():
        return []
    if _holds_all_parts(graph, item):
        read = "Only one part was read, neutralised" if graph.chemistry.substructures else "All its parts were read"
        return [f"This is a salt or mixture. {read}."]
    return [
        f"This is a salt or mixture. Only {identity(graph.smiles[item])} was read: the largest part once known "
        "counter-ions and solvents are gone, neutralised."
    ]


def _holds_all_parts(graph: Graph, item: int) -> bool:
    """Stored sets may hold a salt whole, with its counter-ions."""
    smiles = graph.smiles[item]
    if "." not in smiles or graph.chemistry is None:
        return False
    return bool(len(graph.items.nodes_of(item)) != molecule(smiles, graph.chemistry.explicit_hydrogens).GetNumAtoms())


def identity(smiles: str) -> str:
    """Return a text that is the same for all spellings, salts and stereoisomers of a molecule."""
    with rdkit() as chem:
        return str(chem.MolToSmiles(parent(smiles)[0], isomericSmiles=False))


def atoms_of(parsed: Any) -> list[Any]:
    """Return a molecule's atoms. This is several times as fast as RDKit's own iterator."""
    return [parsed.GetAtomWithIdx(position) for position in range(parsed.GetNumAtoms())]


def _sanitised(smiles: str, chem: Any) -> Any:
    if not smiles:
        raise InputError("it is empty or unreadable")
    if len(smiles) > MOST_CHARACTERS:
        raise InputError(f"it is over {MOST_CHARACTERS:,} characters long")
    settings = chem.SmilesParserParams()
    # Or "CC O" would be read as ethane, named O.
    settings.parseName = False
    settings.sanitize = False
    parsed = chem.MolFromSmiles(smiles, settings) if smiles.isascii() and smiles.isprintable() else None
    if parsed is None or not parsed.GetNumAtoms():
        raise InputError("it is not valid SMILES")
    try:
        chem.SanitizeMol(parsed)
    except (ValueError, RuntimeError) as error:
        raise InputError(f"it is no valid molecule ({str(error).strip().splitlines()[0]})") from None
    return parsed


def _symbols(parsed: Any) -> list[str]:
    return [atom.GetSymbol() for atom in atoms_of(parsed)]


def molecule_graph(
    name: str,
    smiles: Sequence[str],
    parsed: Sequence[Any],
    hydrogens: bool,
    known: Sequence[str] | None,
    **parts: Any,
) -> Graph:
    """Return a set of graphs, one for each molecule, in which an atom has a flag for its element.

    Args:
        name: The set's name.
        smiles: [I], what the molecules were read from.
        parsed: [I], the RDKit molecules.
        hydrogens: Whether hydrogens are atoms in them.
        known: The elements to make flags for. By default, those that occur.
        parts: More arguments of `assemble`, such as the labels.
    """
    symbols: list[str] = []
    bonds = []
    for one in parsed:
        first = len(symbols)
        symbols += _symbols(one)
        for bond in map(one.GetBondWithIdx, range(one.GetNumBonds())):
            bonds.append((first + bond.GetBeginAtomIdx(), first + bond.GetEndAtomIdx()))
    elements = list(known or sorted(set(symbols)))
    sizes = [one.GetNumAtoms() for one in parsed]
    graph = assemble(
        name,
        [str(atom) for atom in range(len(symbols))],
        np.array(bonds, dtype=np.int64).reshape(-1, 2).T,
        x=np.array(symbols)[:, None] == np.array(elements),
        features=elements,
        directed=False,
        membership=np.repeat(np.arange(len(sizes)), sizes),
        names=symbols,
        **parts,
    )
    return graph.replace(smiles=tuple(smiles), chemistry=Chemistry(elements=elements, explicit_hydrogens=hydrogens))


def molecules_like(like: Graph, smiles: Sequence[str], ids: Sequence[str]) -> Graph:
    """Convert new molecules as those of the set `like` were. A bad one is refused, and named by its row."""
    chemistry = chemistry_of(like)
    if chemistry is None:
        raise InputError(f"{like.name} is not a set of molecules with known elements, so its models take no SMILES.")
    parsed = []
    faults = []
    with rdkit():
        for row, text in enumerate(smiles, 1):
            try:
                parsed.append(molecule(text, chemistry.explicit_hydrogens, chemistry))
            except InputError as error:
                place = f" (row {row})" if len(smiles) > 1 else ""
                faults.append(f"{text[:80]!r}{place} cannot be read: {error}.")
    if len(faults) > _NAMED_FAULTS:
        faults[_NAMED_FAULTS:] = [f"And {len(faults) - _NAMED_FAULTS:,} more."]
    if faults:
        raise InputError(" ".join(faults))
    graph = molecule_graph(like.name, smiles, parsed, chemistry.explicit_hydrogens, chemistry.elements, graph_ids=ids)
    return graph.unlabelled_like(like)


def chemistry_of(graph: Graph) -> Chemistry | None:
    """Return how SMILES are converted for a set of molecules.

    A set of graphs that came without SMILES counts too, if its features are elements and each node has one.
    """
    if graph.chemistry or graph.items.are_nodes:
        return graph.chemistry
    if not graph.features or not set(graph.features) <= _ELEMENTS:
        return None
    if not bool(((graph.x == 1).sum(1) == 1).all()):
        return None
    return Chemistry(elements=list(graph.features), explicit_hydrogens="H" in graph.features)


def structure(graph: Graph, item: int) -> Structure | None:
    """Return an item's drawing, if its SMILES is known and RDKit is installed."""
    if not graph.smiles or graph.chemistry is None or not has_rdkit():
        return None
    parse = as_written if _holds_all_parts(graph, item) else molecule
    parsed = parse(graph.smiles[item], graph.chemistry.explicit_hydrogens)
    ids = [graph.ids[node] for node in graph.items.nodes_of(item)]
    with rdkit() as chem:
        chem.Kekulize(parsed, clearAromaticFlags=True)
    atoms = [
        Atom(id=name, x=x, y=y, charge=atom.GetFormalCharge(), element=atom.GetSymbol(), hydrogens=atom.GetTotalNumHs())
        for name, (x, y), atom in zip(ids, coordinates(parsed), atoms_of(parsed), strict=True)
    ]
    bonds = [
        Bond(source=ids[bond.GetBeginAtomIdx()], target=ids[bond.GetEndAtomIdx()], order=bond_order(bond))
        for bond in parsed.GetBonds()
    ]
    return Structure(smiles=graph.smiles[item], atoms=atoms, bonds=bonds)


def coordinates(parsed: Any) -> list[list[float]]:
    """Lay a molecule out in the plane. Return each atom's x and y, in bond lengths."""
    if parsed.GetNumAtoms() > _MOST_DEPICTED_ATOMS:
        return _laid_out_as_a_graph(parsed)
    import_module("rdkit.Chem.rdDepictor").Compute2DCoords(parsed)
    places: list[list[float]] = (parsed.GetConformer().GetPositions()[:, :2] / _BOND_LENGTH).round(3).tolist()
    return places


def _laid_out_as_a_graph(parsed: Any) -> list[list[float]]:
    # Imported here, since networkx takes long to load, and few molecules are this large.
    from glassgraph.render.placement import place_all

    ends = np.array([[bond.GetBeginAtomIdx(), bond.GetEndAtomIdx()] for bond in parsed.GetBonds()], dtype=np.int64)
    ends = ends.reshape(-1, 2).T
    places = place_all(parsed.GetNumAtoms(), ends)
    lengths = np.linalg.norm(places[ends[0]] - places[ends[1]], axis=1)
    bond_length = np.median(lengths) if len(lengths) else 1 / np.sqrt(len(places))
    scaled: list[list[float]] = (places / bond_length).round(3).tolist()
    return scaled


def bond_order(bond: Any) -> int:
    """Return 1, 2 or 3. An aromatic or dative bond counts as single."""
    return max(int(bond.GetBondTypeAsDouble()), 1)


def sdf_records(text: bytes) -> Iterator[dict[str, str]]:
    """Each record's SMILES, title and properties. One that cannot be read has an empty SMILES."""
    with rdkit() as chem:
        for parsed in chem.ForwardSDMolSupplier(io.BytesIO(text)):
            if parsed is None:
                yield {"smiles": "", "title": "(unreadable)"}
                continue
            own = {name: parsed.GetProp(name) for name in parsed.GetPropNames() if name.lower() != "smiles"}
            yield {"smiles": chem.MolToSmiles(parsed), "title": parsed.GetProp("_Name")} | own


_ELEMENTS = frozenset(
    "H He Li Be B C N O F Ne Na Mg Al Si P S Cl Ar K Ca Sc Ti V Cr Mn Fe Co Ni Cu Zn Ga Ge As Se Br Kr Rb Sr Y Zr Nb "  # noqa: SIM905
    "Mo Tc Ru Rh Pd Ag Cd In Sn Sb Te I Xe Cs Ba La Ce Pr Nd Pm Sm Eu Gd Tb Dy Ho Er Tm Yb Lu Hf Ta W Re Os Ir Pt Au "
    "Hg Tl Pb Bi Po At Rn Fr Ra Ac Th Pa U Np Pu".split()
)
