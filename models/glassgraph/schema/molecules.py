"""Molecules: what a model knows of chemistry, structures to draw, and the fragments behind a prediction."""

from pydantic import Field

from glassgraph.schema.vocabulary import Result

SMILES_ID = "smiles:"
"""An id that begins so stands for the molecule that follows, in a model that knows its chemistry."""


class Substructure(Result):
    """An atom with everything up to `radius` bonds from it, which chemists call a Morgan environment."""

    smarts: str
    """The pattern, whose first atom is the centre."""
    name: str
    """A short form for sentences, such as `[N+](=O)[O-]`."""
    radius: int
    key: int
    """The number by which RDKit's Morgan algorithm knows it."""


class Chemistry(Result):
    """How a molecule becomes a graph. New molecules are converted to match."""

    elements: list[str]
    explicit_hydrogens: bool
    substructures: list[Substructure] = Field(default_factory=list)
    """Those that the model counts. Empty for a model that reads only the elements."""


class Atom(Result):
    """An atom of a drawing."""

    id: str
    x: float
    y: float
    """In bond lengths."""
    charge: int
    element: str | None = None
    """In a fragment, `*` is a bond to an atom outside it."""
    hydrogens: int = 0
    """How many hydrogens it has that are not atoms of the drawing."""

    @property
    def text(self) -> str:
        """Its label in a drawing, such as `NH3+`."""
        hydrogens = {0: "", 1: "H"}.get(self.hydrogens, f"H{self.hydrogens}")
        size = str(abs(self.charge)) if abs(self.charge) > 1 else ""
        sign = "" if not self.charge else "+" if self.charge > 0 else "−"
        return f"{self.element or ''}{hydrogens}{size}{sign}"


class Bond(Result):
    """A bond of a drawing."""

    source: str
    target: str
    order: int
    """1, 2 or 3. A whole molecule is drawn in one Kekulé form."""
    aromatic: bool = False
    """In a fragment, which may hold only part of a ring: the bond is aromatic, and `order` is 1."""


class Structure(Result):
    """A molecule or a fragment, laid out in the plane."""

    smiles: str
    """For a fragment, its SMARTS."""
    atoms: list[Atom]
    bonds: list[Bond]

    def without_hydrogens(self) -> "Structure":
        """Return the drawing as chemists draw it, with each hydrogen counted at the atom that it is bonded to."""
        heavy = {atom.id: atom.model_copy() for atom in self.atoms if atom.element != "H"}
        if not heavy:
            return self
        bonds = []
        for bond in self.bonds:
            ends = [heavy[end] for end in (bond.source, bond.target) if end in heavy]
            if len(ends) == 2:
                bonds.append(bond)
            elif ends:
                ends[0].hydrogens += 1
        return Structure(smiles=self.smiles, atoms=list(heavy.values()), bonds=bonds)


class Fragment(Result):
    """A substructure that occurs in the explained molecule."""

    smarts: str
    """It is also the feature's name, so `shape_function(smarts)` gives its curve."""
    name: str
    """A short form for sentences, such as `[N+](=O)[O-]`."""
    count: int
    contribution: float
    atoms: list[str]
    """The ids of the molecule's atoms that lie in any of its occurrences."""
    structure: Structure | None = None
    """Its drawing. It is given for the fragments of the rationale, if RDKit is installed."""


class SimilarMolecule(Result):
    """A training molecule that resembles the explained one."""

    id: str
    smiles: str
    label: str
    similarity: float
    """Tanimoto's: the substructures that both have, as a share of those that either has."""
    structure: Structure | None = None


class MoleculeReport(Result):
    """What a model of substructures saw in one molecule."""

    fragments: list[Fragment]
    """Every known substructure that it has, by the size of the contribution."""
    nearest: list[SimilarMolecule]
    """The most similar training molecules, other than itself."""
    unlike_training: bool
    """Whether it is so unlike the training molecules that the prediction is a guess."""
    unknown_atoms: list[str] = Field(default_factory=list)
    """The ids of its atoms of a kind that training met once or never. The model has learned nothing of them."""


class FragmentChange(Result):
    """A substructure whose count differs between two molecules."""

    smarts: str
    name: str
    count_before: int
    count_after: int
    change: float
    """The contribution after, less the contribution before."""
    structure: Structure | None = None


def fragment_changes(before: MoleculeReport, after: MoleculeReport) -> list[FragmentChange]:
    """List the fragments that came, went or changed in number, the largest change first.

    Both reports must explain the same class. The changes then add up to the change in its logit.
    """
    old = {fragment.smarts: fragment for fragment in before.fragments}
    new = {fragment.smarts: fragment for fragment in after.fragments}
    changes = []
    for smarts, fragment in (old | new).items():
        absent = fragment.model_copy(update={"count": 0, "contribution": 0.0})
        first = old.get(smarts, absent)
        second = new.get(smarts, absent)
        if first.count == second.count:
            continue
        change = FragmentChange(
            smarts=smarts,
            name=fragment.name,
            count_before=first.count,
            count_after=second.count,
            change=second.contribution - first.contribution,
            structure=second.structure or first.structure,
        )
        changes.append(change)
    return sorted(changes, key=lambda change: -abs(change.change))
