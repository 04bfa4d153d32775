"""Cells that hold several things: lists of numbers, and the words of free text."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd
import scipy

from glassgraph.data.columns.column import NO_VALUE, Column, folded
from glassgraph.data.formats.table import Table, matches
from glassgraph.graph.limits import require_within
from glassgraph.graph.names import distinct_names

MOST_WORDS = 20_000
_ITEM = r"([+-]?((0|[1-9]\d*)(\.\d*)?|\.\d+)(e[+-]?\d+)?|nan|true|false)"
_LIST = rf"[\[({{]\s*({_ITEM}([\s,;]+{_ITEM})*)?[\s,]*[\])}}]|{_ITEM}([,;|] ?{_ITEM})*|{_ITEM}( +{_ITEM}){{3,}}"
_SEPARATORS = r"[\s,;|]+"
# Thai, Lao, Burmese, Khmer, Japanese and Chinese put no spaces between words.
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff"
# Python's \w leaves out the vowel signs of Hebrew, Arabic and the scripts of India.
_SIGNS = "\u0300-\u036f\u0591-\u05c7\u064b-\u065f\u0900-\u0963\u0970-\u0dff"
_WORD = re.compile(rf"([{_UNSPACED}]+)|((?:[^\W_{_UNSPACED}]|[{_SIGNS}])+)")


def words_in(text: str) -> list[str]:
    """Return the words of a text in lower case. Where a script has no spaces, each two adjacent letters are one."""
    words = []
    for unspaced, word in _WORD.findall(folded(text)):
        words += [word] if word else [unspaced[at : at + 2] for at in range(max(len(unspaced) - 1, 1))]
    return words


def vocabulary(texts: Iterable[str], least_rows: int) -> list[str]:
    """Return, sorted, the commonest words among those that stand in at least `least_rows` of the texts."""
    rows = Counter(word for text in texts for word in set(words_in(text)))
    commonest = sorted(rows, key=lambda word: (-rows[word], word))[:MOST_WORDS]
    return sorted(word for word in commonest if rows[word] >= least_rows)


def word_flags(texts: Iterable[str], words: Sequence[str]) -> Any:
    """Return a sparse matrix [texts, words], with 1 where a word occurs."""
    position = {word: column for column, word in enumerate(words)}
    rows = [sorted(position[word] for word in position.keys() & words_in(text)) for text in texts]
    columns = np.fromiter(chain.from_iterable(rows), np.int64)
    starts = np.cumsum([0, *map(len, rows)])
    return scipy.sparse.csr_array((np.ones(len(columns), np.float32), columns, starts), shape=(len(rows), len(words)))


def lists_in(column: Column) -> pd.Series | None:
    """Return the items of each value that is not blank, if a column holds lists of numbers and not single ones."""
    if not column.is_text or not column.filled:
        return None
    # The first values spare a long column of single numbers the slow tests.
    if not matches(column.texts[:1000], r"[\[({].*|.*\d[\s,;|].*").any():
        return None
    is_filled = ~column.matches(NO_VALUE)
    if not (column.matches(_LIST) | ~is_filled).all():
        return None
    has_brackets = column.matches(r"[\[{].*|\(.*, .*").any()
    if not has_brackets and any((fits | ~is_filled).all() for fits in column.styles.values()):
        return None
    items = column.texts[is_filled].str.strip("[](){} ,\n").str.split(_SEPARATORS, regex=True)
    lengths = items.map(len)
    # 1.5 beside 2,5 is a muddle of decimal marks, and a few pairs that repeat are categories.
    are_pairs = lengths.min() == 2 and column.distinct > column.filled / 2
    return items if has_brackets or lengths.max() > 2 or are_pairs else None


def is_bag(column: Column) -> bool:
    """Return whether a column holds lists of whole numbers, such as those of the words that a document has."""
    return lists_in(column) is not None and bool(column.matches(rf"[^.-]*|{NO_VALUE}").all())


def spread(table: Table, whole: Collection[str]) -> Table:
    """Give each place in equally long lists a column of its own, as `embedding 0`. The columns `whole` are left."""
    parts = []
    for name, cells in table.frame.items():
        items = None
        if cells.dtype == "str" and name not in whole and matches(cells.head(1000), r"\[.*|.*\d[,;| ].*\d.*").any():
            column = Column(table, str(name))
            items = lists_in(column)
        if items is None or items.str.len().nunique() > 1:
            parts.append(cells)
            continue
        require_within("columns", len(parts) + len(items.iloc[0]), table.name)
        places = pd.DataFrame(items.tolist(), items.index, dtype="str").reindex(column.codes, fill_value="")
        numbers = places.apply(lambda place: place.str.lower()).replace({"true": "1", "false": "0", "": "nan"})
        parts += [place for _, place in numbers.astype(float).set_axis(cells.index).add_prefix(f"{name} ").items()]
    names = [str(part.name) for part in parts]
    if names == table.columns:
        return table
    arrays = {name: part.array for name, part in zip(distinct_names(names), parts, strict=True)}
    return replace(table, frame=pd.DataFrame(arrays, table.frame.index))


def named_columns(table: Table, names: Iterable[str]) -> set[str]:
    """Return the columns that an option names. The name of a list stands for all its places."""
    found = set()
    for name in names:
        places = (column for column in table.columns if re.fullmatch(rf"(?i){re.escape(name)} \d+", column))
        found |= {table.column(name)} if table.find(name) else set(places)
    return found
