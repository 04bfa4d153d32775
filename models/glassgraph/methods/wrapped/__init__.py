"""A user's own trained model, explained afterwards by really deleting edges. `glassgraph.wrap` is the way in.

A `Call` says how the model is called (`calling`); by default it is found by `trials` (`guessing`). The data is
flattened into one Graph (`flattening`), and any part of that is turned back into the model's own arguments (`inputs`).
That makes the model a `Predictor` (`predictor`), once it has passed the `checks`. The `rankers` choose the edges, and
the one `EdgeExplainer` does the rest. Only `levels` knows how nodes, links and graphs differ.
"""
