"""Patterns: what they cover, how well they stand in for the model, and what they cost.

`cora` needs GLASSGRAPH_DATA. `cycles` and `other_graphs` train a model; the rest use the shipped ones.
"""

import time

import networkx as nx
import numpy as np
import pandas as pd
from report import at_most, bar, row, run, timed_training

import glassgraph
from glassgraph import Model
from glassgraph.analysis.patterns.book import PatternBook, occurrences
from glassgraph.analysis.patterns.sample import draw_sample
from glassgraph.data.sets.scaled import heavy_tailed
from glassgraph.data.sets.transfers import transfer_tables
from glassgraph.runtime.progress import silent
from glassgraph.schema import Pattern


def _listed(model: Model) -> list[Pattern]:
    patterns = model.patterns().patterns
    for one in patterns:
        row(model.name, one.id, one.count, one.coverage, one.precision, one.text)
    return patterns


def _is_drawn_as(pattern: Pattern, shape: nx.Graph) -> bool:
    return nx.is_isomorphic(nx.Graph(pattern.sketch.edges), shape)


def _as_rules(model: Model, seeds: int, least: float) -> None:
    """Form the patterns on a random half of the items, and let the most precise one that occurs decide the others.

    No rationale of those is read, and an item at which no pattern occurs counts as wrong.
    """
    explainer, budget = model.explainer, model.info.budget.default
    agreements, sizes = [], []
    for seed in range(seeds):
        formed, held_out = np.array_split(np.random.default_rng(seed).permutation(len(model.graph.y)), 2)
        book = PatternBook(explainer, budget, among=formed)
        evidence = draw_sample(explainer, budget, book.verdicts, silent, held_out).evidence
        precision = np.array([book.pattern_of_rule[rule].precision for rule in range(len(book.rules))])
        holds = occurrences(book.rules, evidence)
        said = np.array([rule.verdict for rule in book.rules])[(holds * precision[:, None]).argmax(0)]
        agreements.append(np.mean(holds.any(0) & (said == evidence.verdicts)))
        sizes.append(len(book.result.patterns))
    bar(f"{model.name}: verdicts reproduced, mean (lowest {min(agreements):.3f})", np.mean(agreements), least)
    at_most(f"{model.name}: patterns", max(sizes), 25)


def houses(seeds: int) -> None:
    for name in ("ba-shapes-mapselect-g", "ba-shapes-mapselect-l"):
        model = glassgraph.load(name)
        first = [one for one in _listed(model) if one.label != "base"][:6]
        graph = model.graph
        in_houses = {node for item, node in enumerate(graph.ids) if graph.label(item) != "base"}
        drawn = [one for one in first if _is_drawn_as(one, nx.house_graph())]
        covered = in_houses.intersection(node for one in drawn for node in one.members)
        bar("house nodes in six patterns that are drawn as a house", len(covered) / len(in_houses), 0.9)
        bar("their lowest precision", min(one.precision for one in first), 0.95)
        _as_rules(model, seeds, 0.95)


def cycles(_: int) -> None:
    model, _seconds = timed_training("tree-cycles", "mapselect-g", 0)
    first = next(one for one in _listed(model) if one.label == "cycle")
    bar("the first pattern is a ring of six", _is_drawn_as(first, nx.cycle_graph(6)), 1)


def mules(_: int) -> None:
    for name in ("transfers-mapselect-l", "transfers-gnamrff"):
        first = next(one for one in _listed(glassgraph.load(name)) if one.label == "mule")
        bar("coverage of the first pattern", first.coverage, 0.8)
        bar("it says that they pay exchanges", "pays" in first.text and "exchange" in first.text, 1)


def cora(seeds: int) -> None:
    for name in ("cora-mapselect-l", "cora-mapselect-g", "cora-gnamrff"):
        _as_rules(glassgraph.load(name), seeds, 0.88)


def other_graphs(_: int) -> None:
    """Machines fail next to a hot one, and suppliers are late if they are small and buy from one that is abroad."""
    random = np.random.default_rng(0)
    count = 1500
    nodes = pd.DataFrame({"id": [f"n{node}" for node in range(count)], "age": random.integers(1, 40, count)})
    source, target = random.integers(count, size=(2, 2 * count))
    source, target = source[source != target], target[source != target]
    edges = pd.DataFrame({"source": nodes["id"].to_numpy()[source], "target": nodes["id"].to_numpy()[target]})

    heat = random.normal(60, 12, count).round(1)
    is_near_heat = np.isin(np.arange(count), [*source[heat[target] > 82], *target[heat[source] > 82]])
    machines = nodes.assign(temperature=heat, state=np.where(is_near_heat, "fails", "runs"))
    country = random.choice(["home", "near", "abroad"], count, p=[0.6, 0.25, 0.15])
    staff = random.lognormal(3.5, 1, count).round()
    is_late = np.isin(np.arange(count), source[country[target] == "abroad"]) & (staff < 40)
    suppliers = nodes.assign(country=country, staff=staff, state=np.where(is_late, "late", "punctual"))

    for table, directed, label, words in (
        (machines, False, "fails", ["temperature"]),
        (suppliers, True, "late", ["abroad", "staff"]),
    ):
        graph = glassgraph.load_graph(table, edges, label="state", directed=directed)
        for method in ("mapselect-l", "gnamrff"):
            model, _seconds = timed_training(graph, method, 0)
            first = next(one for one in _listed(model) if one.label == label)
            bar(f"{method}: coverage of the first pattern of {label}", first.coverage, 0.8)
            bar(f"it names {words}", all(word in first.text for word in words), 1)


def speed(_: int) -> None:
    models = [
        glassgraph.load(name).on(*transfer_tables(1, accounts))
        for accounts in (10_000, 100_000)
        for name in ("transfers-mapselect-l", "transfers-gnamrff")
    ]
    briefly = {"epochs": 30, "selector_epochs": 2, "restarts": 1, "choose_budget": False, "counting": False}
    hubs = heavy_tailed(10_000, 50_000)
    models.append(timed_training(hubs, "mapselect-l", 0, layers=2, heads=2, width=8, **briefly)[0])
    for model in models:
        start = time.process_time()
        found = model.patterns()
        claim = f"{model.name}: CPU seconds for {len(found.patterns)} patterns of {found.sample:,} of {found.items:,}"
        at_most(claim, time.process_time() - start, 5)


if __name__ == "__main__":
    run(__doc__, {part.__name__: part for part in (houses, cycles, mules, cora, other_graphs, speed)})
