"""Link prediction: test scores and CPU time over several splits, and the time of one answer.

python benchmarks/links.py cora --seeds 5
python benchmarks/links.py ratings.csv --time time --seeds 1
python benchmarks/links.py cora --copies 20 --seeds 1
"""

import argparse
from collections.abc import Callable
from statistics import fmean, median
from time import process_time

import numpy as np
from scipy.sparse import vstack

import glassgraph
from glassgraph.data.loading import read_files
from glassgraph.data.pairs.links.building import graph_of_links
from glassgraph.data.pairs.links.drawing import Rows
from glassgraph.data.pairs.links.sources import Source, source_of
from glassgraph.data.pairs.links.web import graph_of_nodes
from glassgraph.data.sets.catalogue import NAMES
from glassgraph.schema import Reading, ReadOptions

ASKED = 50


def copied(source: Source, copies: int) -> Source:
    """Return a graph that is so many times as large, and around each node as it was."""
    nodes, rows = source.nodes, source.rows
    ids = tuple(f"{node}/{copy}" for copy in range(copies) for node in nodes.ids)
    larger = graph_of_nodes(nodes.name, ids, vstack([nodes.arrays.x] * copies), nodes.reading or Reading())
    ends = np.hstack([rows.ends + copy * nodes.num_nodes for copy in range(copies)])
    return source._replace(nodes=larger, rows=Rows(ends, np.tile(rows.days, copies)))


def milliseconds(ask: Callable[[str], object], arguments: list[str]) -> float:
    """Return the median CPU time of an answer."""
    times = []
    for argument in arguments:
        start = process_time()
        ask(argument)
        times.append(1000 * (process_time() - start))
    return median(times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", nargs="+", help="A catalogue name, or files.")
    parser.add_argument("--time", help="The column that dates the links.")
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--copies", type=int, default=1)
    given = parser.parse_args()
    options = ReadOptions(items="links", time=[given.time] if given.time else [])
    found = glassgraph.load_graph(given.data[0]) if given.data[0] in NAMES else read_files(given.data, options)
    source = source_of(given.data[0], found, options)
    if given.copies > 1:
        source = copied(source, given.copies)

    boards = []
    for seed in range(given.seeds):
        start = process_time()
        model = glassgraph.train(graph_of_links(source, seed), "gnamrff", seed=seed, device="cpu")
        seconds = process_time() - start
        board = model.scoreboard()
        boards.append([board.model, *board.baselines[1:]])
        print(f"seed {seed}: {seconds:.1f} CPU-seconds, Hits@100 {board.model.hits_at_100}. {board.summary}")
    for runs in zip(*boards, strict=True):
        hits = [one.hits_at_100 or np.nan for one in runs]
        auc = fmean(one.roc_auc or np.nan for one in runs)
        print(f"{runs[0].name}: Hits@100 {fmean(hits):.3f} ± {np.std(hits):.3f}, ROC-AUC {auc:.3f}")

    # The sources of random links, so that well-linked nodes are asked about more often.
    nodes = [source.nodes.ids[node] for node in np.random.default_rng(0).choice(source.rows.ends[0], ASKED)]
    pairs = [best.node for node in nodes for best in model.suggest(node, top=1)]
    print(f"One pair: {milliseconds(model.explain, pairs):.1f} ms")
    print(f"Ten suggestions: {milliseconds(model.suggest, nodes):.1f} ms")


if __name__ == "__main__":
    main()
