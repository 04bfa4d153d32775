"""Ten people and who works with whom: a graph small enough to write out in any format."""

from tests.data.files.clean import written

PEOPLE = ["ada", "ben", "cai", "dot", "eva", "fin", "gil", "hao", "isa", "jun"]
AGES = [23, 51, 34, 47, 29, 62, 38, 44, 25, 57]
TEAMS = ["deck", "galley"] * 5
NUMBERED = [(k, (k + 1) % 10) for k in range(10)] + [(0, 4), (0, 7), (2, 6), (5, 8)]
LINKS = [(PEOPLE[source], PEOPLE[target]) for source, target in NUMBERED]
MUTUAL = {pair for link in LINKS for pair in (link, link[::-1])}
EDGES = written([["source", "target"], *LINKS])


def people(ids=PEOPLE, delimiter=",", **columns):
    """Return the table of nodes. A further column is a list of ten cells, and None removes one."""
    columns = {"id": ids, "age": AGES, "label": TEAMS} | columns
    columns = {name: cells for name, cells in columns.items() if cells is not None}
    return written([list(columns), *zip(*columns.values(), strict=True)], delimiter=delimiter)


def column(graph, feature):
    return graph.x.to_dense()[:, graph.features.index(feature)].tolist()


def class_sizes(graph):
    return dict(zip(graph.classes, graph.y[graph.labelled].bincount().tolist(), strict=True))
