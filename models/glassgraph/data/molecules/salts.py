"""Telling a drug from the counter-ions and solvents that are written beside it."""

from enum import IntEnum
from functools import cache
from importlib import import_module
from typing import Any


class Standing(IntEnum):
    """How likely a part of a salt is to be the compound that was measured."""

    SOLVENT_OR_MINERAL = 0
    COUNTER_ION = 1
    COUNTER_ION_OR_DRUG = 2
    OTHER = 3


# These add to RDKit's list of salts. Each is written neutral where it can be, and without stereochemistry.
_KNOWN = {
    Standing.SOLVENT_OR_MINERAL: {
        "methanol": "CO",
        "ethanol": "CCO",
        "isopropanol": "CC(C)O",
        "propylene glycol": "CC(O)CO",
        "acetone": "CC(C)=O",
        "acetonitrile": "CC#N",
        "ethyl acetate": "CCOC(C)=O",
        "diethyl ether": "CCOCC",
        "tetrahydrofuran": "C1CCOC1",
        "dioxane": "C1COCCO1",
        "dimethyl sulfoxide": "CS(C)=O",
        "dimethylformamide": "CN(C)C=O",
        "dichloromethane": "ClCCl",
        "chloroform": "ClC(Cl)Cl",
        "hexane": "CCCCCC",
        "benzene": "c1ccccc1",
        "toluene": "Cc1ccccc1",
        "tetrafluoroborate": "F[B-](F)(F)F",
        "perchlorate": "OCl(=O)(=O)=O",
    },
    Standing.COUNTER_ION: {
        "formate": "OC=O",
        "carbonate": "OC(O)=O",
        "thiocyanate": "SC#N",
        "propionate": "CCC(O)=O",
        "glycolate": "OCC(O)=O",
        "lactate": "CC(O)C(O)=O",
        "malonate": "OC(=O)CC(O)=O",
        "succinate": "OC(=O)CCC(O)=O",
        "glutarate": "OC(=O)CCCC(O)=O",
        "adipate": "OC(=O)CCCCC(O)=O",
        "malate": "OC(=O)CC(O)C(O)=O",
        "citrate": "OC(=O)CC(O)(CC(O)=O)C(O)=O",
        "gluconate": "OCC(O)C(O)C(O)C(O)C(O)=O",
        "gluceptate": "OCC(O)C(O)C(O)C(O)C(O)C(O)=O",
        "glucuronate": "OC1OC(C(O)=O)C(O)C(O)C1O",
        "mucate": "OC(=O)C(O)C(O)C(O)C(O)C(O)=O",
        "lactobionate": "OCC(O)C(OC1OC(CO)C(O)C(O)C1O)C(O)C(O)C(O)=O",
        "palmitate": "CCCCCCCCCCCCCCCC(O)=O",
        "stearate": "CCCCCCCCCCCCCCCCCC(O)=O",
        "oleate": "CCCCCCCCC=CCCCCCCCC(O)=O",
        "methyl sulfate": "COS(O)(=O)=O",
        "ethyl sulfate": "CCOS(O)(=O)=O",
        "lauryl sulfate": "CCCCCCCCCCCCOS(O)(=O)=O",
        "triflate": "OS(=O)(=O)C(F)(F)F",
        "esylate": "CCS(O)(=O)=O",
        "isethionate": "OCCS(O)(=O)=O",
        "edisylate": "OS(=O)(=O)CCS(O)(=O)=O",
        "besylate": "OS(=O)(=O)c1ccccc1",
        "closylate": "OS(=O)(=O)c1ccc(Cl)cc1",
        "camsylate": "CC1(C)C2CCC1(CS(O)(=O)=O)C(=O)C2",
        "napsylate": "OS(=O)(=O)c1ccc2ccccc2c1",
        "1-napsylate": "OS(=O)(=O)c1cccc2ccccc12",
        "napadisylate": "OS(=O)(=O)c1cccc2c(cccc12)S(O)(=O)=O",
        "xinafoate": "OC(=O)c1ccc2ccccc2c1O",
        "hydroxynaphthoate": "OC(=O)c1cc2ccccc2cc1O",
        "pamoate": "OC(=O)c1cc2ccccc2c(Cc2c(O)c(cc3ccccc23)C(O)=O)c1O",
        "dibenzoyltartrate": "OC(=O)C(OC(=O)c1ccccc1)C(OC(=O)c1ccccc1)C(O)=O",
        "picrate": "Oc1c(cc(cc1[N+]([O-])=O)[N+]([O-])=O)[N+]([O-])=O",
        "saccharinate": "O=C1NS(=O)(=O)c2ccccc12",
        "teoclate": "Cn1c2nc(Cl)[nH]c2c(=O)n(C)c1=O",
        "tetraphenylborate": "c1ccccc1[B-](c1ccccc1)(c1ccccc1)c1ccccc1",
        "diethylamine": "CCNCC",
        "triethylamine": "CCN(CC)CC",
        "erbumine": "CC(C)(C)N",
        "cyclohexylamine": "NC1CCCCC1",
        "ethylenediamine": "NCCN",
        "olamine": "NCCO",
        "diolamine": "OCCNCCO",
        "trolamine": "OCCN(CCO)CCO",
        "epolamine": "OCCN1CCCC1",
        "tromethamine": "NC(CO)(CO)CO",
        "meglumine": "CNCC(O)C(O)C(O)C(O)CO",
        "benzathine": "c1ccccc1CNCCNCc1ccccc1",
        "pyridine": "c1ccncc1",
        "tetrabutylammonium": "CCCC[N+](CCCC)(CCCC)CCCC",
    },
    Standing.COUNTER_ION_OR_DRUG: {
        "benzoate": "OC(=O)c1ccccc1",
        "salicylate": "OC(=O)c1ccccc1O",
        "gentisate": "OC(=O)c1cc(O)ccc1O",
        "mandelate": "OC(C(O)=O)c1ccccc1",
        "hippurate": "OC(=O)CNC(=O)c1ccccc1",
        "nicotinate": "OC(=O)c1cccnc1",
        "orotate": "OC(=O)c1cc(=O)[nH]c(=O)[nH]1",
        "ascorbate": "OCC(O)C1OC(=O)C(O)=C1O",
        "aspartate": "NC(CC(O)=O)C(O)=O",
        "glutamate": "NC(CCC(O)=O)C(O)=O",
        "lysine": "NCCCCC(N)C(O)=O",
        "arginine": "NC(CCCNC(N)=N)C(O)=O",
        "choline": "C[N+](C)(C)CCO",
        "piperazine": "C1CNCCN1",
    },
}


def standing(part: Any, chem: Any) -> Standing:
    """Judge one neutralised part of a salt, which has no hydrogens as atoms. `chem` is `rdkit.Chem`."""
    listed, patterns = _lists(chem)
    if (known := listed.get(_key(part, chem))) is not None:
        return known
    size = part.GetNumAtoms()
    is_rdkits = any(pattern.GetNumAtoms() == size and part.HasSubstructMatch(pattern) for pattern in patterns)
    if any(atom.GetSymbol() == "C" for atom in part.GetAtoms()):
        return Standing.COUNTER_ION if is_rdkits else Standing.OTHER
    return Standing.SOLVENT_OR_MINERAL if is_rdkits or size == 1 else Standing.COUNTER_ION


@cache
def _lists(chem: Any) -> tuple[dict[str, Standing], list[Any]]:
    listed = {_key(chem.MolFromSmiles(smiles), chem): kind for kind, own in _KNOWN.items() for smiles in own.values()}
    return listed, import_module("rdkit.Chem.SaltRemover").SaltRemover().salts


def _key(part: Any, chem: Any) -> str:
    """The first block of the InChIKey is the same for tautomers, stereoisomers and ions."""
    return str(chem.MolToInchiKey(part)).partition("-")[0]
