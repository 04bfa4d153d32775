"""The data sets that can be asked for by name."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from glassgraph.data.formats.blobs import gather
from glassgraph.data.formats.tu import read_tu
from glassgraph.data.sets import generators
from glassgraph.data.sets.ogb import OgbSet
from glassgraph.data.sets.planted import planted_shapes
from glassgraph.data.sets.planted_molecules import planted_molecules
from glassgraph.data.sets.public import Files, geom_gcn, planetoid
from glassgraph.data.sets.transfers import transfers
from glassgraph.errors import DataMissingError, InputError, NotFoundError, choices
from glassgraph.graph.convert import from_pyg
from glassgraph.graph.graph import Graph
from glassgraph.graph.splits import stratified_split


@dataclass(frozen=True)
class NodeSet:
    """A public node-classification set.

    Attributes:
        files: Its raw files.
        reader: The name of PyG's class for them, and then the arguments that it takes.
        classes: The classes' names, where they are known.
        folds: How many published splits it has. Without any, it gets a seeded one.
    """

    files: Files
    reader: tuple[str, ...]
    classes: tuple[str, ...] | None = None
    folds: int = 1

    def read(self, name: str, folder: Path, fold: int) -> Graph:
        data = self.files.parse(folder, *self.reader)[0]
        split = {} if self.folds else {"split": stratified_split(data.y, val=0.1, test=0.8)}
        words = [f"word {k}" for k in range(data.num_features)]
        return from_pyg(data, name, fold, classes=self.classes, features=words, **split)


@dataclass(frozen=True)
class GraphSet:
    """A public graph-classification set from the TU collection, with seeded folds. `atoms` is its legend."""

    prefix: str
    atoms: str = ""
    classes: tuple[str, ...] | None = None
    folds: int = 10

    @property
    def files(self) -> Files:
        names = tuple(f"{self.prefix}_{part}.txt" for part in ("A", "graph_indicator", "graph_labels", "node_labels"))
        url = f"https://www.chrsmrrs.com/graphkerneldatasets/{self.prefix}.zip"
        return Files(f"TUDataset/{self.prefix}/raw", names, "graphlearning.io", (url,))

    def read(self, name: str, folder: Path, fold: int) -> Graph:
        try:
            files = [folder / file for file in (*self.files.names, f"{self.prefix}_edge_gt.txt")]
            blobs = gather(file for file in files if file.exists())
            return replace(read_tu(blobs, fold, self.atoms.split(), self.classes), name=name)
        except InputError as error:
            raise DataMissingError(f"{error} Replace the files with fresh ones from {self.files.origin}.") from None


GENERATED: dict[str, Callable[[], Graph]] = {
    "ba-shapes": generators.ba_shapes,
    "tree-cycles": generators.tree_cycles,
    "tree-grid": generators.tree_grid,
    "karate": generators.karate,
    "planted-shapes": planted_shapes,
    "transfers": transfers,
    "planted-molecules": planted_molecules,
}

PUBLIC: dict[str, NodeSet | GraphSet | OgbSet] = {
    "cora": NodeSet(
        planetoid("Cora"),
        ("Planetoid", "Cora"),
        (
            "Theory",
            "Reinforcement_Learning",
            "Genetic_Algorithms",
            "Neural_Networks",
            "Probabilistic_Methods",
            "Case_Based",
            "Rule_Learning",
        ),
    ),
    "citeseer": NodeSet(planetoid("CiteSeer"), ("Planetoid", "CiteSeer"), ("AI", "ML", "IR", "DB", "Agents", "HCI")),
    "pubmed": NodeSet(planetoid("PubMed"), ("Planetoid", "PubMed")),
    "actor": NodeSet(geom_gcn("Actor/raw", "film"), ("Actor",), folds=10),
    "amazon-photo": NodeSet(
        Files(
            "Amazon/Photo/raw",
            ("amazon_electronics_photo.npz",),
            "github.com/shchur/gnn-benchmark",
            ("https://github.com/shchur/gnn-benchmark/raw/master/data/npz/amazon_electronics_photo.npz",),
        ),
        ("Amazon", "Photo"),
        (
            "Film Photography",
            "Digital Cameras",
            "Binoculars & Scopes",
            "Lenses",
            "Tripods & Monopods",
            "Video Surveillance",
            "Lighting & Studio",
            "Flashes",
        ),
        folds=0,
    ),
    "cornell": NodeSet(
        geom_gcn("WebKB/cornell/raw", "cornell"),
        ("WebKB", "Cornell"),
        ("course", "staff", "faculty", "student", "project"),
        folds=10,
    ),
    "ogbn-arxiv": OgbSet("ogbn-arxiv", "time"),
    "ogbn-products": OgbSet("ogbn-products", "sales_ranking"),
    "mutag": GraphSet("MUTAG", "C N O F I Cl Br"),
    "mutagenicity": GraphSet("Mutagenicity", "C O Cl H N F Br S P I Na K Li Ca", ("mutagen", "nonmutagen")),
    "proteins": GraphSet("PROTEINS"),
    "nci1": GraphSet("NCI1"),
    "ptc": GraphSet("PTC_MR", "In P O N Na C Cl S Br F K Cu Zn I Ba Sn Pb Ca"),
}

NAMES = (*GENERATED, *PUBLIC)


def missing(name: str) -> str | None:
    """Return what to do about a public set that is not on this machine, or None if it is."""
    files = PUBLIC[name].files
    if files.find():
        return None
    return f"The {name} data is not on this machine, and must be downloaded. Or do it by hand: {files.remedy()}"


def load(name: str, fold: int = 0, download: bool = True) -> Graph:
    """Return a data set of the catalogue.

    Args:
        name: One of `NAMES`.
        fold: Which split to take, where a set has several.
        download: Whether to fetch a public set that is not on this machine.
    """
    if name not in NAMES:
        raise NotFoundError(f"There is no data set named {name!r}. {choices(name, NAMES)}")
    folds = max(PUBLIC[name].folds, 1) if name in PUBLIC else 1
    if not 0 <= fold < folds:
        raise InputError(f"{name} has no fold {fold}: its folds are 0 to {folds - 1}.")
    if name in GENERATED:
        return GENERATED[name]()
    if not download and (problem := missing(name)):
        raise DataMissingError(problem)
    entry = PUBLIC[name]
    folder = entry.files.find() or entry.files.download(name, lambda fetched: entry.read(name, fetched, 0))
    return replace(entry.read(name, folder, fold), catalogue=name, fold=fold)
