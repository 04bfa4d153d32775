"""The data sets that can be asked for by name."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from pkgutil import resolve_name

from glassgraph.data.formats.blobs import gather
from glassgraph.data.formats.tu import read_tu
from glassgraph.data.sets.parsing import Arrays, ogb_arrays, planetoid_arrays, pyg_arrays
from glassgraph.data.sets.public import Files, geom_gcn, ogb, planetoid
from glassgraph.errors import DataMissingError, InputError, NotFoundError, choices
from glassgraph.graph.arrays import as_array
from glassgraph.graph.convert import from_arrays
from glassgraph.graph.graph import Graph
from glassgraph.graph.splits import stratified_split


@dataclass(frozen=True)
class NodeSet:
    """A public node-classification set.

    Attributes:
        files: Its raw files.
        parse: Reads them from a folder.
        classes: The classes' names, where they are known.
        folds: How many published splits it has. Without any, it gets a seeded one.
        feature: The word for a feature, which are numbered.
        directed: None leaves that to the edges.
    """

    files: Files
    parse: Callable[[Files, Path], Arrays]
    classes: tuple[str, ...] | None = None
    folds: int = 1
    feature: str = "word"
    directed: bool | None = None

    def read(self, name: str, folder: Path, fold: int) -> Graph:
        arrays = self.parse(self.files, folder)
        features = [f"{self.feature} {position}" for position in range(arrays["x"].shape[1])]
        split = {} if self.folds else {"split": stratified_split(as_array(arrays["y"]), val=0.1, test=0.8)}
        return from_arrays(arrays, name, fold, classes=self.classes, features=features, directed=self.directed, **split)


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
        files = [folder / file for file in (*self.files.names, f"{self.prefix}_edge_gt.txt")]
        blobs = gather(file for file in files if file.exists())
        return replace(read_tu(blobs, fold, self.atoms.split(), self.classes), name=name)


GENERATED = {
    "ba-shapes": "generators:ba_shapes",
    "tree-cycles": "generators:tree_cycles",
    "tree-grid": "generators:tree_grid",
    "karate": "generators:karate",
    "planted-shapes": "planted:planted_shapes",
    "transfers": "transfers:transfers",
    "planted-molecules": "planted_molecules:planted_molecules",
}
"""The function of this package that makes each. It is imported when it is asked for, since some take a second."""

PUBLIC: dict[str, NodeSet | GraphSet] = {
    "cora": NodeSet(
        planetoid("Cora"),
        planetoid_arrays,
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
    "citeseer": NodeSet(planetoid("CiteSeer"), planetoid_arrays, ("AI", "ML", "IR", "DB", "Agents", "HCI")),
    "pubmed": NodeSet(planetoid("PubMed"), planetoid_arrays),
    "actor": NodeSet(geom_gcn("Actor/raw", "film"), partial(pyg_arrays, "Actor", []), folds=10),
    "amazon-photo": NodeSet(
        Files(
            "Amazon/Photo/raw",
            ("amazon_electronics_photo.npz",),
            "github.com/shchur/gnn-benchmark",
            ("https://github.com/shchur/gnn-benchmark/raw/master/data/npz/amazon_electronics_photo.npz",),
        ),
        partial(pyg_arrays, "Amazon", ["Photo"]),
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
        partial(pyg_arrays, "WebKB", ["Cornell"]),
        ("course", "staff", "faculty", "student", "project"),
        folds=10,
    ),
    "ogbn-arxiv": NodeSet(ogb("arxiv", "time"), ogb_arrays, feature="feature", directed=False),
    "ogbn-products": NodeSet(ogb("products", "sales_ranking"), ogb_arrays, feature="feature", directed=False),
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
        generate: Callable[[], Graph] = resolve_name(f"{__package__}.{GENERATED[name]}")
        return generate()
    if not download and (problem := missing(name)):
        raise DataMissingError(problem)
    files = PUBLIC[name].files
    folder = files.find() or files.download(name, partial(_read, name, 0))
    return replace(_read(name, fold, folder), catalogue=name, fold=fold)


def _read(name: str, fold: int, folder: Path) -> Graph:
    entry = PUBLIC[name]
    try:
        return entry.read(name, folder, fold)
    except MemoryError:
        raise
    # A damaged file can fail anywhere in a parser.
    except Exception as error:
        raise DataMissingError(
            f"The files in {folder} cannot be read ({type(error).__name__}: {error}). "
            f"Replace them with fresh ones from {entry.files.origin}."
        ) from error
