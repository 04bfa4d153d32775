"""From keyed, dated tables to a Graph.

`loading` is the way in. It reads the `sources` into a `workspace`, settles the `structure` (`columns`, `keys`, `dates`)
and makes `typed` tables. Predicted rows that have times get `features`: of the `candidates`, `screening` keeps the
`aggregates` that help, and `rows` finds the rows behind one. Without times, the tables become a `key_graph`.

A question about the future is read by `outcomes`, and becomes a predicted table of `cut_offs`, at dates from `periods`.
"""
