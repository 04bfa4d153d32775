"""How results are drawn, on the pages and in exports alike: the colours, the node layout and the picture."""
