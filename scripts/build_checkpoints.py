"""Train the shipped models, or those named as arguments, with default settings and seed 0."""

import sys
from pathlib import Path

import glassgraph
from glassgraph.data.sets.payments import payments
from glassgraph.storage.checkpoint import shipped_folder

SHIPPED = [
    ("ba-shapes", "mapselect-g"),
    ("ba-shapes", "mapselect-l"),
    ("ba-shapes", "top-k"),
    ("cora", "mapselect-g"),
    ("cora", "mapselect-l"),
    *((data, "gnamrff") for data in ("planted-shapes", "cora", "pubmed", "mutagenicity")),
    ("transfers", "mapselect-l"),
    ("transfers", "gnamrff"),
    ("planted-molecules", "gnamrff"),
    ("payments", "gnamrff"),
]
# The first example of each opens the page, so it gets a title that a newcomer understands.
FIRST_TITLES = {"ba-shapes-mapselect-g": "A house, lit up", "ba-shapes-mapselect-l": "The paper's figure 9"}


def build(data: str, method: str, folder: Path) -> None:
    model = glassgraph.train(payments() if data == "payments" else data, method, seed=0, device="cpu")
    if model.name in FIRST_TITLES:
        model.manifest.examples[0].title = FIRST_TITLES[model.name]
    model.save(folder / model.name)
    (folder / model.name / ".lock").unlink(missing_ok=True)
    print(f"{model.name}: saved")


if __name__ == "__main__":
    known = {f"{data}-{method}": (data, method) for data, method in SHIPPED}
    if unknown := set(sys.argv[1:]) - set(known):
        sys.exit(f"Not shipped: {', '.join(sorted(unknown))}. Choose from: {', '.join(known)}.")
    try:
        for name in sys.argv[1:] or known:
            build(*known[name], shipped_folder())
    except glassgraph.GlassgraphError as error:
        sys.exit(f"Error: {error}")
