"""Molecules: what a model knows of chemistry, and a structure to draw."""

from glassgraph.schema.vocabulary import Result

SMILES_ID = "smiles:"
"""An id that begins so stands for the molecule that follows, in a model that knows its chemistry."""


class Chemistry(Result):
    """How a molecule becomes a graph. New molecules are converted to match."""

    elements: list[str]
    explicit_hydrogens: bool


class Atom(Result):
    id: str
    x: float
    y: float
    """In bond lengths."""
    charge: int


class Bond(Result):
    source: str
    target: str
    order: int
    """In one Kekulé form. It is for the picture: the model does not see it."""


class Structure(Result):
    smiles: str
    atoms: list[Atom]
    bonds: list[Bond]
