"""One small graph as clean tables, and what tests compare."""

import csv
import io

HEADER = ["id", "name", "height", "income", "city", "member", "joined", "label"]
NODES = [
    [
        f"n{k}",
        f"Café № {k}".replace("№", "no."),
        f"{1.5 + k % 7 * 0.05:.2f}",
        str(900 + k * k * 37),
        ["Zürich", "Köln", "São Paulo, SP"][k % 3],
        ["true", "false"][k % 5 < 2],
        f"20{10 + k % 9}-0{1 + k % 9}-{3 + k % 25:02}",
        ["stays", "leaves"][k % 4 == 0],
    ]
    for k in range(40)
]
EDGES = [[f"n{k}", f"n{(k * 7 + 3) % 40}"] for k in range(40)] + [[f"n{k}", f"n{k + 1}"] for k in range(0, 38, 2)]


def written(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **{"lineterminator": "\n"} | dialect).writerows(rows)
    return text.getvalue()


def tables(cell=lambda column, text: text, **dialect):
    nodes = [[cell(column, text) for column, text in zip(HEADER, row, strict=True)] for row in NODES]
    return written([HEADER, *nodes], **dialect), written([["source", "target"], *EDGES], **dialect)


def pairs(graph):
    return {(graph.ids[source], graph.ids[target]) for source, target in graph.edge_index.T.tolist()}


def warned(graph, *words):
    return any(all(word in warning for word in words) for warning in graph.warnings)
