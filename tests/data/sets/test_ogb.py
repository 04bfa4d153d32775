import gzip

import numpy as np
import pytest
import torch

import glassgraph
from glassgraph.errors import DataMissingError
from tests.graphs import communities, parts


@pytest.mark.parametrize(("name", "split"), [("ogbn-arxiv", "time"), ("ogbn-products", "sales_ranking")])
def test_a_folder_in_ogbs_layout_is_read(name, split, monkeypatch, tmp_path):
    given, folder = parts(), tmp_path / name.replace("-", "_")
    tables = {"raw/edge": given["edge_index"].T, "raw/node-feat": given["x"], "raw/node-label": given["y"]}
    tables |= {f"split/{split}/{part}": torch.arange(60)[k::4] for k, part in enumerate(["train", "valid", "test"])}
    monkeypatch.setenv("GLASSGRAPH_DATA", str(tmp_path))
    with pytest.raises(DataMissingError, match=r"edge\.csv\.gz"):
        glassgraph.data.sets.catalogue.load(name, download=False)
    for file, table in tables.items():
        (folder / file).parent.mkdir(parents=True, exist_ok=True)
        with gzip.open(folder / f"{file}.csv.gz", "wt") as stream:
            np.savetxt(stream, table.numpy(), "%.9g", ",")
    graph = glassgraph.load_graph(name)
    assert torch.equal(graph.x, given["x"])
    assert torch.equal(graph.edge_index, communities().edge_index)
    assert graph.rows("val").tolist() == list(range(1, 60, 4))
