"""Morgan environments: each atom with everything up to two bonds from it, named by a SMARTS pattern."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from importlib import import_module
from typing import Any
from zlib import crc32

import numpy as np
import torch
from torch import Tensor

from glassgraph.data.molecules import chemistry
from glassgraph.errors import InputError
from glassgraph.graph.graph import Graph
from glassgraph.graph.names import distinct_names
from glassgraph.schema import counted
from glassgraph.schema.molecules import Atom, Bond, Structure, Substructure

MOST_RADIUS = 2
NO_ENVIRONMENT = -1
MOST_SUBSTRUCTURES = 8000
# What a single training molecule has would only identify that molecule.
_FEWEST_MOLECULES = 2
_BOND_SIGNS = {2: "=", 3: "≡"}
_ATOM_PATTERN = re.compile(r"\[(?P<symbol>[^;]+);H(?P<hydrogens>\d+);D(?P<degree>\d+);(?P<charge>[+-]\d+);!?R\]")


def environments(graph: Graph) -> Tensor:
    """Return the keys of the environments around every atom of a set of molecules.

    Returns:
        [N, MOST_RADIUS + 1], by radius. It is `NO_ENVIRONMENT` at a hydrogen, at an atom outside the molecule's
        `chemistry.parent`, and where another environment already covers the same bonds.
    """
    if not graph.smiles:
        raise InputError(
            "This model counts substructures, so it reads a molecule from its SMILES. To edit one, give `new_smiles`."
        )
    keys = np.full((graph.num_nodes, MOST_RADIUS + 1), NO_ENVIRONMENT, dtype=np.int64)
    is_heavy = np.array(graph.names) != "H"
    for item, smiles in enumerate(graph.smiles):
        nodes = graph.items.nodes_of(item)
        heavy_nodes = nodes.start + np.flatnonzero(is_heavy[nodes.start : nodes.stop])
        parent, atoms = chemistry.parent(smiles)
        # Stored sets may hold a salt whole.
        kept = heavy_nodes if len(heavy_nodes) == len(atoms) else heavy_nodes[list(atoms)]
        for key, occurrences in _occurrences(parent).items():
            for centre, radius in occurrences:
                keys[kept[centre], radius] = key
    return torch.from_numpy(keys)


def with_substructures(graph: Graph) -> Graph:
    """Return the set of molecules with the substructures that recur in its training part listed in its chemistry."""
    if not graph.smiles or graph.chemistry is None:
        raise InputError(f"substructures needs molecules that were read from SMILES or SDF, which {graph.name} is not.")
    molecules_with: Counter[int] = Counter()
    first_seen: dict[int, tuple[Any, int, int]] = {}
    for item in graph.rows("train").tolist():
        parent, _ = chemistry.parent(graph.smiles[item])
        for key, occurrences in _occurrences(parent).items():
            molecules_with[key] += 1
            first_seen.setdefault(key, (parent, *occurrences[0]))

    fewest = min(_FEWEST_MOLECULES, max(molecules_with.values(), default=0))
    keys = sorted(key for key, count in molecules_with.most_common(MOST_SUBSTRUCTURES) if count >= fewest)
    found = [_substructure(key, *first_seen[key]) for key in keys]
    for substructure, smarts in zip(found, distinct_names(one.smarts for one in found), strict=True):
        substructure.smarts = smarts
    _tell_atoms_apart(found)
    return replace(graph, chemistry=graph.chemistry.model_copy(update={"substructures": found}))


def drawing(smarts: str) -> Structure | None:
    """Lay a substructure out in the plane, with a `*` for each bond that leaves it. None without RDKit."""
    if not chemistry.has_rdkit():
        return None
    described = list(_ATOM_PATTERN.finditer(smarts))
    with chemistry.rdkit() as chem:
        # As a skeleton of dummy atoms, part of an aromatic ring can be laid out without being a valid molecule.
        skeleton = chem.RWMol(chem.MolFromSmiles(_ATOM_PATTERN.sub("*", smarts.split()[0]), sanitize=False))
        for position, atom in enumerate(described):
            for _ in range(int(atom["degree"]) - skeleton.GetAtomWithIdx(position).GetDegree()):
                skeleton.AddBond(position, skeleton.AddAtom(chem.Atom(0)), chem.BondType.SINGLE)
        skeleton.UpdatePropertyCache(strict=False)
        places = chemistry.coordinates(skeleton)

    atoms = [Atom(id=str(position), x=x, y=y, charge=0, element="*") for position, (x, y) in enumerate(places)]
    for drawn, atom in zip(atoms, described, strict=False):
        drawn.element = atom["symbol"].capitalize()
        drawn.charge = int(atom["charge"])
        drawn.hydrogens = int(atom["hydrogens"])
    bonds = [
        Bond(
            source=str(bond.GetBeginAtomIdx()),
            target=str(bond.GetEndAtomIdx()),
            order=chemistry.bond_order(bond),
            aromatic=str(bond.GetBondType()) == "AROMATIC",
        )
        for bond in skeleton.GetBonds()
    ]
    return Structure(smiles=smarts, atoms=atoms, bonds=bonds)


def _occurrences(parent: Any) -> dict[int, Sequence[tuple[int, int]]]:
    """Return, for the key of each environment in a molecule, the centre and the radius of each occurrence."""
    fingerprints = import_module("rdkit.Chem.rdFingerprintGenerator")
    details = fingerprints.AdditionalOutput()
    details.AllocateBitInfoMap()
    # Atoms are told apart by exactly what their SMARTS says, so that a pattern matches where its key occurs.
    invariants = [crc32(_atom_smarts(atom).encode()) for atom in chemistry.atoms_of(parent)]
    generator = fingerprints.GetMorganGenerator(radius=MOST_RADIUS)
    generator.GetSparseCountFingerprint(parent, customAtomInvariants=invariants, additionalOutput=details)
    return dict(details.GetBitInfoMap())


def _substructure(key: int, parent: Any, centre: int, radius: int) -> Substructure:
    with chemistry.rdkit() as chem:
        bonds = list(chem.FindAtomEnvironmentOfRadiusN(parent, radius, centre, enforceSize=False))
        members = {centre}
        for bond in map(parent.GetBondWithIdx, bonds):
            members |= {bond.GetBeginAtomIdx(), bond.GetEndAtomIdx()}
        patterns = [""] * parent.GetNumAtoms()
        symbols = [""] * parent.GetNumAtoms()
        for atom in members:
            patterns[atom] = _atom_smarts(parent.GetAtomWithIdx(atom))
            symbols[atom] = _atom_name(parent.GetAtomWithIdx(atom))
        part = {"atomsToUse": sorted(members), "bondsToUse": bonds or None, "isomericSmiles": False}
        smarts = chem.MolFragmentToSmiles(
            parent,
            atomSymbols=patterns,
            rootedAtAtom=centre,
            allBondsExplicit=True,
            **part,
        )
        formula = chem.MolFragmentToSmiles(parent, atomSymbols=symbols, **part)
    return Substructure(
        smarts=smarts, name=_name(parent.GetAtomWithIdx(centre), radius, formula), radius=radius, key=key
    )


def _name(centre: Any, radius: int, formula: str) -> str:
    """Such as "aromatic CH", "chain C (no H)", "=O", "[N+](=O)[O-]" or "[CH2][NH][CH2] in a ring"."""
    if radius:
        is_in_plain_ring = centre.IsInRing() and not centre.GetIsAromatic()
        return f"{formula} in a ring" if is_in_plain_ring else formula
    label = _label(centre, centre.GetSymbol())
    if not centre.GetDegree():
        return f"lone {label}"
    if centre.GetDegree() == 1:
        return _BOND_SIGNS.get(chemistry.bond_order(centre.GetBonds()[0]), "") + label
    # A bare "C" would be read as any carbon.
    if centre.GetSymbol() in ("C", "N") and not centre.GetTotalNumHs() and not centre.GetFormalCharge():
        label += " (no H)"
    if centre.GetIsAromatic():
        return f"aromatic {label}"
    return f"ring {label}" if centre.IsInRing() else f"chain {label}"


def _tell_atoms_apart(found: list[Substructure]) -> None:
    """Add the number of neighbours to the names of single atoms that differ in nothing else."""
    atoms = [one for one in found if not one.radius]
    uses = Counter(atom.name for atom in atoms)
    for atom in atoms:
        if uses[atom.name] > 1 and (described := _ATOM_PATTERN.match(atom.smarts)):
            atom.name += f" with {counted(int(described['degree']), 'neighbour')}"


def _symbol(atom: Any) -> str:
    symbol: str = atom.GetSymbol()
    return symbol.lower() if atom.GetIsAromatic() else symbol


def _atom_smarts(atom: Any) -> str:
    """Such as `[c;H1;D2;+0;R]`: element and aromaticity, hydrogens, other neighbours, charge, and ring membership."""
    ring = "R" if atom.IsInRing() else "!R"
    return f"[{_symbol(atom)};H{atom.GetTotalNumHs()};D{atom.GetDegree()};{atom.GetFormalCharge():+d};{ring}]"


def _atom_name(atom: Any) -> str:
    """Such as `c`, `[NH2]` or `[O-]`."""
    symbol = _symbol(atom)
    label = _label(atom, symbol)
    if label == symbol:
        return label
    return f"[{label.replace('−', '-')}]"


def _label(atom: Any, symbol: str) -> str:
    """Such as `NH3+`."""
    return Atom(id="", x=0, y=0, element=symbol, charge=atom.GetFormalCharge(), hydrogens=atom.GetTotalNumHs()).text
