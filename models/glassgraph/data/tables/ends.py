"""Which two columns of a table are the ends of its edges: by their names, then by their cells, and else by asking."""

from collections.abc import Sequence
from itertools import combinations

import pandas as pd

from glassgraph.data.columns import names
from glassgraph.data.columns.dates import DATE
from glassgraph.data.formats.table import Table, as_text, is_blank, key_of, matches
from glassgraph.data.questions import ask
from glassgraph.data.tables.labels import one_to_one
from glassgraph.errors import InputError
from glassgraph.graph.names import some
from glassgraph.schema import ReadOptions
from glassgraph.schema.messages import remedy

Ends = tuple[str, str]
COLUMNS_TRIED = 12
_ROWS_TRIED = 100_000


def sure_ends(table: Table, options: ReadOptions) -> Ends | None:
    """Return the ends that the user or the format names, or that have names such as `source` and `target`."""
    if not has_given_ends(table, options):
        return None
    source = table.find(options.source or "")
    target = table.find(options.target or "")
    known = [(table.named_as(sources), table.named_as(targets)) for sources, targets in names.ENDS]
    if table.ends:
        known.insert(0, ([table.ends[0]], [table.ends[1]]))
    for sources, targets in known:
        if source in targets or target in sources:
            sources, targets = targets, sources
        first = source or next(iter(sources), None)
        second = target or next(iter(targets), None)
        if first and second and first != second:
            return first, second
    return None


def refuse_label_of_edges(edges: Table | None, options: ReadOptions) -> None:
    """Refuse a label that is a column of the edges, where nodes are to be predicted."""
    if edges is not None and options.label and edges.find(options.label):
        raise InputError(
            f"{options.label!r} is a column of the edges in {edges.name}, and no node has it.",
            remedy("To predict it for each edge, say so", "items", "edges"),
        )


def has_given_ends(table: Table, options: ReadOptions) -> bool:
    return all(table.find(name) for name in (options.source, options.target) if name)


def paired_columns(table: Table) -> list[Ends]:
    """Return the columns whose names differ in one word as ends' do, such as `nameOrig` and `nameDest`."""
    by_words = {tuple(names.words_of(name)): name for name in table.columns[:200] if table.named}
    pairs = []
    for words, name in by_words.items():
        for at, word in enumerate(words):
            other, third = ((*words[:at], new, *words[at + 1 :]) for new in names.END_WORDS.get(word, ("", "")))
            if other in by_words and third not in by_words and not names.names_a_measure(name):
                pairs.append((name, by_words[other]))
    return pairs


def ends_among(table: Table, columns: Sequence[str], options: ReadOptions) -> Ends:
    """Choose the ends among two or more columns that all hold ids, or ask."""
    pairs = [pair for pair in paired_columns(table) if set(pair) <= set(columns)]
    given = table.find(options.source or options.target or "")
    if given:
        partners = [name for pair in pairs if given in pair for name in pair if name != given]
        others = [name for name in columns if name != given]
        others = partners or [name for name in others if not any(name in pair for pair in pairs)] or others
        if len(others) > 1:
            raise _which_end(table, others, "target" if options.source else "source")
        return (given, others[0]) if options.source else (others[0], given)
    # Beside two more columns of ids, `start` and `end` may as well be times.
    has_rivals = len(columns) - 2 * len(pairs) >= 2
    if pairs and not has_rivals and all(_are_aliases(table, pairs[0], pair) for pair in pairs[1:]):
        return pairs[0]
    if len(columns) == 2 or not table.named:
        return columns[0], columns[1]
    raise _which_end(table, columns, "source")


def ends_without_nodes(table: Table, options: ReadOptions) -> Ends | None:
    """Return the ends of a table that comes alone, or None if its rows are nodes."""
    given = [table.column(name) for name in (options.source, options.target) if name]
    if sure := sure_ends(table, options):
        return sure
    tried = [name for name in table.columns if not (table.named and name in names.ROW_NUMBERS)]
    has_id = bool(tried) and key_of(tried[0]) in names.IDS
    if len(tried) < 2 or (not given and (options.id or (has_id and table.named_as(names.LABELS)))):
        return None
    paired = paired_columns(table)
    tried = list(dict.fromkeys([*tried[:COLUMNS_TRIED], *(name for pair in paired for name in pair), *given]))
    columns = [name for name in tried if name in given or _may_hold_ids(table, name)]
    overlaps = _overlaps(table, columns)

    # Numbered columns, such as `address 1`, are common in tables of nodes too.
    paired = [pair for pair in paired if set(pair) <= set(columns)]
    paired = [pair for pair in paired if not names.is_numbered(pair[0]) or (overlaps.get(pair) and not has_id)]
    is_linked = len(table.columns) <= 4 and any(share for pair, share in overlaps.items() if tried[0] in pair)
    if not given and not paired and (has_id or (not is_linked and _is_unique(table[tried[0]]))):
        return None

    best = max(overlaps.values(), default=0)
    alike = [pair for pair, share in overlaps.items() if share > max(best / 2, 0.05)]
    likely = {name for pair in alike + paired for name in pair}
    texts = [name for name in columns if table[name].dtype == "str"]
    if len(tried) == 2 or (not table.named and not given and overlaps.get((tried[0], tried[1]))):
        columns = tried[:2]
    elif likely and (table.named or likely <= set(texts)):
        columns = [name for name in columns if name in likely or name in given]
    elif texts == tried[:2] and not given:
        columns = texts
    if len(columns) < 2:
        raise _which_end(table, tried, "target" if options.source else "source")
    return ends_among(table, columns, options)


def _overlaps(table: Table, columns: Sequence[str]) -> dict[Ends, float]:
    """Return the share of values that each two columns have in common. Flags, which have few, are left out."""
    seen = {name: set(as_text(table[name].head(_ROWS_TRIED).drop_duplicates())) - {""} for name in columns}
    varied = [name for name in columns if len(seen[name]) > min(max(map(len, seen.values())) / 5, 20)]
    return {
        (one, other): len(seen[one] & seen[other]) / max(len(seen[one]), len(seen[other]))
        for one, other in combinations(varied, 2)
    }


def _may_hold_ids(table: Table, name: str) -> bool:
    cells = table[name].head(1000)
    cells = cells[~is_blank(cells)]
    return (
        not names.names_a_measure(name) and not matches(cells, rf"{DATE}|-?\d*[.,]\d+|-?\d+e.*").sum() > len(cells) / 2
    )


def _is_unique(cells: pd.Series) -> bool:
    return cells.head(_ROWS_TRIED).is_unique and cells.is_unique and not is_blank(cells).any()


def _are_aliases(table: Table, one: Ends, other: Ends) -> bool:
    """Return whether two pairs of columns give the same edges, as a gene's number and its symbol do."""
    stacked = (pd.concat([as_text(table[name].head(_ROWS_TRIED)) for name in pair]) for pair in (one, other))
    first, second = (pd.factorize(cells)[0] for cells in stacked)
    return one_to_one(first, second)


def _which_end(table: Table, columns: Sequence[str], option: str) -> Exception:
    text = f"Several columns of {table.name} could be the {option} of its edges: {some(columns, COLUMNS_TRIED)}."
    examples = {
        name: f"{name}, such as {some(as_text(table[name].head(2)).str[:30].tolist())}"
        for name in columns[:COLUMNS_TRIED]
    }
    return ask(text, option, examples)
