"""Molecules as graphs of atoms, through RDKit, which is an extra."""

import io
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from importlib import import_module
from importlib.util import find_spec
from typing import Any

import numpy as np
import torch

from glassgraph.data.core.assembly import assemble, some
from glassgraph.data.core.graph import Graph
from glassgraph.errors import InputError
from glassgraph.schema import Atom, Bond, Chemistry, Structure

MOST_ATOMS = 1000
MOST_CHARACTERS = 5000
_BOND_LENGTH = 1.5


def has_rdkit() -> bool:
    return find_spec("rdkit") is not None


@contextmanager
def _rdkit() -> Iterator[Any]:
    """`rdkit.Chem`, kept from writing to standard error: its complaints become ours."""
    if not has_rdkit():
        raise InputError("Reading molecules needs RDKit. In glassgraph's folder, run: pip install '.[rdkit]'")
    with import_module("rdkit.rdBase").BlockLogs():
        yield import_module("rdkit.Chem")


def molecule(smiles: str, explicit_hydrogens: bool, known: Sequence[str] | None = None) -> Any:
    """Raises InputError with a clause that says what is wrong, also for an element that is not `known`."""
    if not smiles or len(smiles) > MOST_CHARACTERS:
        raise InputError(f"it is over {MOST_CHARACTERS:,} characters long" if smiles else "it is empty or unreadable")
    with _rdkit() as chem:
        settings = chem.SmilesParserParams()
        # Or "CC O" would be read as ethane, named O.
        settings.parseName, settings.sanitize = False, False
        parsed = chem.MolFromSmiles(smiles, settings) if smiles.isascii() and smiles.isprintable() else None
        if parsed is None or not parsed.GetNumAtoms():
            raise InputError("it is not valid SMILES")
        try:
            chem.SanitizeMol(parsed)
        except (ValueError, RuntimeError) as error:
            raise InputError(f"it is no valid molecule ({str(error).strip().splitlines()[0]})") from None
        parsed = chem.AddHs(parsed) if explicit_hydrogens else chem.RemoveAllHs(parsed)
    if not 0 < parsed.GetNumAtoms() <= MOST_ATOMS:
        raise InputError(f"it has {parsed.GetNumAtoms():,} atoms, and 1 to {MOST_ATOMS:,} are read")
    if known is not None and (unknown := sorted(set(_symbols(parsed)) - set(known))):
        raise InputError(f"the model does not know the element {some(unknown)} (it knows {', '.join(known)})")
    return parsed


def _symbols(parsed: Any) -> list[str]:
    return [parsed.GetAtomWithIdx(k).GetSymbol() for k in range(parsed.GetNumAtoms())]


def molecule_graph(
    name: str, smiles: Sequence[str], parsed: Sequence[Any], hydrogens: bool, known: Sequence[str] | None, **parts: Any
) -> Graph:
    """One graph for each molecule, with a flag for each element: the `known` ones, or else those that occur."""
    symbols = [_symbols(one) for one in parsed]
    elements = list(known or sorted({symbol for own in symbols for symbol in own}))
    sizes, names = np.array([len(own) for own in symbols]), [symbol for own in symbols for symbol in own]
    bonds = [
        (first + bond.GetBeginAtomIdx(), first + bond.GetEndAtomIdx())
        for one, first in zip(parsed, (sizes.cumsum() - sizes).tolist(), strict=True)
        for bond in map(one.GetBondWithIdx, range(one.GetNumBonds()))
    ]
    graph = assemble(
        name,
        [str(atom) for atom in range(len(names))],
        torch.from_numpy(np.array(bonds, dtype=np.int64).reshape(-1, 2).T),
        x=torch.from_numpy(np.array(names)[:, None] == np.array(elements)),
        features=elements,
        directed=False,
        membership=torch.from_numpy(np.repeat(np.arange(len(sizes)), sizes)),
        names=names,
        **parts,
    )
    return replace(graph, smiles=tuple(smiles), chemistry=Chemistry(elements=elements, explicit_hydrogens=hydrogens))


def molecules_like(like: Graph, smiles: Sequence[str], ids: Sequence[str]) -> Graph:
    """New molecules, converted as those that a model was trained on were. A bad one is named by its row."""
    chemistry, parsed, faults = chemistry_of(like), [], []
    if chemistry is None:
        raise InputError(f"{like.name} is not a set of molecules with known elements, so its models take no SMILES.")
    with _rdkit():
        for row, text in enumerate(smiles, 1):
            try:
                parsed.append(molecule(text, chemistry.explicit_hydrogens, chemistry.elements))
            except InputError as error:
                faults.append(f"{text[:80]!r}{f' (row {row})' * (len(smiles) > 1)} cannot be read: {error}.")
    if faults:
        raise InputError(" ".join(faults[:5]) + f" And {len(faults) - 5:,} more." * (len(faults) > 5))
    graph = molecule_graph(like.name, smiles, parsed, chemistry.explicit_hydrogens, chemistry.elements, graph_ids=ids)
    return graph.unlabelled_like(like)


def chemistry_of(graph: Graph) -> Chemistry | None:
    """Also for a set of graphs that came without SMILES, if its features are all elements, one for each node."""
    if graph.chemistry or graph.unit != "graph" or not graph.features or not set(graph.features) <= _ELEMENTS:
        return graph.chemistry
    if not bool(((graph.x == 1).sum(1) == 1).all()):
        return None
    return Chemistry(elements=list(graph.features), explicit_hydrogens="H" in graph.features)


def structure(graph: Graph, item: int) -> Structure | None:
    """An item's 2D drawing, if its SMILES is known and RDKit is there."""
    if not graph.smiles or graph.chemistry is None or graph.membership is None or not has_rdkit():
        return None
    parsed = molecule(graph.smiles[item], graph.chemistry.explicit_hydrogens)
    first = int(torch.searchsorted(graph.membership, item))
    ids = graph.ids[first : first + parsed.GetNumAtoms()]
    with _rdkit() as chem:
        chem.Kekulize(parsed, clearAromaticFlags=True)
        import_module("rdkit.Chem.rdDepictor").Compute2DCoords(parsed)
    places = (parsed.GetConformer().GetPositions() / _BOND_LENGTH).round(3).tolist()
    atoms = [
        Atom(id=name, x=x, y=y, charge=atom.GetFormalCharge())
        for name, (x, y, _), atom in zip(ids, places, parsed.GetAtoms(), strict=True)
    ]
    bonds = [
        Bond(source=ids[b.GetBeginAtomIdx()], target=ids[b.GetEndAtomIdx()], order=max(int(b.GetBondTypeAsDouble()), 1))
        for b in parsed.GetBonds()
    ]
    return Structure(smiles=graph.smiles[item], atoms=atoms, bonds=bonds)


def sdf_records(text: bytes) -> Iterator[dict[str, str]]:
    """Each record's SMILES, title and properties. One that cannot be read has an empty SMILES."""
    with _rdkit() as chem:
        for parsed in chem.ForwardSDMolSupplier(io.BytesIO(text)):
            if parsed is None:
                yield {"smiles": "", "title": "(unreadable)"}
                continue
            own = {name: parsed.GetProp(name) for name in parsed.GetPropNames() if name.lower() != "smiles"}
            yield {"smiles": chem.MolToSmiles(parsed), "title": parsed.GetProp("_Name")} | own


def canonical(parsed: Sequence[Any]) -> list[str]:
    with _rdkit() as chem:
        return [chem.MolToSmiles(one, isomericSmiles=False) for one in parsed]


_ELEMENTS = frozenset(
    "H He Li Be B C N O F Ne Na Mg Al Si P S Cl Ar K Ca Sc Ti V Cr Mn Fe Co Ni Cu Zn Ga Ge As Se Br Kr Rb Sr Y Zr Nb "  # noqa: SIM905
    "Mo Tc Ru Rh Pd Ag Cd In Sn Sb Te I Xe Cs Ba La Ce Pr Nd Pm Sm Eu Gd Tb Dy Ho Er Tm Yb Lu Hf Ta W Re Os Ir Pt Au "
    "Hg Tl Pb Bi Po At Rn Fr Ra Ac Th Pa U Np Pu".split()
)
