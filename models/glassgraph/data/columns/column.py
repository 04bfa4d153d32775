"""A column's cells. Each distinct value is looked at, and parsed, once."""

import unicodedata
from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property
from typing import final

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from glassgraph.data.columns.names import names_a_secret
from glassgraph.data.formats.table import Flags, Positions, Table, as_text, is_blank, key_of, matches

Numbers = NDArray[np.float64]
NO_VALUE = r"|na|n/a|nan|null|\?|#n/a|<na>|\\n"
ABSENT = rf"{NO_VALUE}|nat|none|nil|missing|unknown|[-–—]+|\.|#[a-z/0]+[!?]?|[+-]?inf(inity)?|0000-00-00.*"
"""What people write where they have no number, date or key."""
_TRUE = r"true|t|yes|y|wahr|vrai|ja|oui|1|1\.0"
_FALSE = r"false|f|no|n|falsch|faux|nein|non|0|0\.0"
# The numbers that can be written with each decimal mark.
_STYLES = {
    ".": r"[+-]?(\d+\.?\d*|\.\d+|[1-9]\d{0,2}(,\d{2,3})*,\d{3}(\.\d*)?)(e[+-]?\d+)?",
    ",": r"[+-]?(\d+(,\d+)?|,\d+|[1-9]\d{0,2}(\.\d{3})+(,\d+)?)(e[+-]?\d+)?",
}
_ORNAMENTS = {
    "^\u2212": "-",
    r"^(\d[\d.,]*)-$": r"-\1",
    r"^\((.*\d.*)\)$": r"-\1",
    "^([+-]?)[$€£¥][ \u00a0]?|[ \u00a0]?[$€£¥%]$": r"\1",
    "(\\d)[ \u00a0\u202f'’](\\d\\d\\d)": r"\1\2",
    "(\\d\\d\\d)[ \u00a0\u202f'’](\\d\\d\\d)": r"\1\2",
}
_WIDE_DIGITS = {wide: wide - 0xFEE0 for wide in range(0xFF0B, 0xFF1A)}
PRIVATE = (
    r"\S+@\S+\.\S+|[a-z]{2}\d\d( ?[a-z\d]{4}){2,7} ?\d{1,4}|\d{3}-\d\d-\d{4}|\+\d[\d ()-]{7,}|(\d{4}[ -]?){3}\d{3,4}"
    r"|[\da-f]{32,}|\$\w+\$\S{20,}"
)
"""An email address, an IBAN, a social security, phone or card number, or a hash."""
# A column with a few stray words among its numbers is still one of numbers.
_MOSTLY = 0.9
FEW_VALUES = 10


def folded(text: str) -> str:
    """Return a text in the form in which its spellings are alike, whatever their letter case or width."""
    return unicodedata.normalize("NFKC", text).casefold()


def as_it_looks(texts: pd.Series) -> pd.Series:
    """An accented letter, and a space, can be saved in two ways, which look alike and mean the same."""
    return texts.str.normalize("NFC").str.replace("\u00a0", " ")


@final
class Column:
    """A column of a table, as its V distinct `values` and the `codes` [rows] that point into them."""

    def __init__(self, table: Table, name: str) -> None:
        self.table = table
        self.name = table.column(name)
        self.key = key_of(self.name)
        codes, distinct = pd.factorize(table[name], use_na_sentinel=False)
        if distinct.dtype == "str" and not distinct.str.isascii().all():
            merged, distinct = pd.factorize(as_it_looks(pd.Series(distinct)))
            codes = merged[codes]
        self.codes: Positions = codes
        self.values = pd.Series(distinct)
        self.counts = np.bincount(codes, minlength=len(distinct))
        self.blank = is_blank(self.values)
        self.filled = int(self.counts[~self.blank].sum())
        self.distinct = int((~self.blank).sum())
        self.is_text = distinct.dtype == "str"

    @cached_property
    def texts(self) -> pd.Series:
        """[V]."""
        return as_text(self.values)

    def matches(self, pattern: str) -> Flags:
        """Return [V]: the values whose whole text fits a regular expression, in any letter case."""
        return matches(self.texts, pattern)

    def first(self, among: Flags) -> str:
        """Quote the first cell that holds one of these values [V], with its place."""
        row = np.argmax(among[self.codes])
        return f"{self.texts.iloc[self.codes[row]][:60]!r} ({self.table.place(row)})"

    def looked_up(self, known: Mapping[str, int]) -> Positions:
        """Return [V]: the number that `known` gives each value, or else another spelling of it, or else -1."""
        # pandas saves whole numbers with a gap among them as 1.0, 2.0 and so on.
        alike = {folded(text).removesuffix(".0"): number for text, number in known.items()}
        found = (known.get(text, alike.get(folded(text).removesuffix(".0"), -1)) for text in self.texts.tolist())
        return np.fromiter(found, dtype=np.int64)

    def spellings(self, counts: Positions, merge: bool) -> pd.DataFrame:
        """Return the filled values as `text` and `count`, the commonest first, given `counts` [V].

        With `merge`, values that differ only in letter case are one, under the commonest spelling.
        """
        texts = self.texts.str.removesuffix(".0") if self.share(r"\d+\.0") == 1 else self.texts
        found = pd.DataFrame({"text": texts, "count": counts})[~self.blank]
        found = found.sort_values(["count", "text"], ascending=[False, True])
        alike = found["text"].map(folded)
        if not merge or alike.is_unique:
            return found
        merged = found.groupby(alike.to_numpy()).agg({"text": "first", "count": "sum"})
        return merged.sort_values(["count", "text"], ascending=[False, True])

    def booleans(self) -> Numbers:
        return np.select([self.matches(_TRUE), self.matches(_FALSE)], [1.0, 0.0], np.nan)

    @cached_property
    def bare(self) -> pd.Series:
        """[V], without currency and percent signs or spaces between thousands, and with a plain minus."""
        texts = self.texts
        if not self.matches(r"([\d.,e+-]*[\d.,])?|[a-z_].*").all():
            texts = texts.str.translate(_WIDE_DIGITS) if self.matches(".*[\uff10-\uff19].*").any() else texts
            for pattern, replacement in _ORNAMENTS.items():
                texts = texts.str.replace(pattern, replacement, regex=True)
        return texts

    @cached_property
    def styles(self) -> dict[str, Flags]:
        """For each decimal mark, the values [V] that are numbers with it."""
        return {mark: matches(self.bare, style) for mark, style in _STYLES.items()}

    @cached_property
    def absent(self) -> Flags:
        """[V]: what people write where they have no number."""
        return self.matches(ABSENT)

    def is_mostly(self, fitting: Flags) -> bool:
        """A few categories of which one happens to fit, such as F beside M, are not enough."""
        is_enough = self.counts[fitting].sum() >= max(_MOSTLY * self.counts[~self.absent].sum(), 1)
        return bool(is_enough and ((fitting | self.absent).all() or fitting.sum() > 2))

    @cached_property
    def known(self) -> pd.Series:
        """The distinct texts that are not `absent`."""
        return self.texts[~self.absent]

    def share(self, pattern: str) -> float:
        """Return the share of the `known` texts that fit a regular expression."""
        return float(matches(self.known, pattern).mean()) if len(self.known) else 0

    @property
    def is_private(self) -> bool:
        """Whether it holds what should not be shown unasked, and so must not be guessed to name a row."""
        return names_a_secret(self.name) or self.share(PRIVATE) > 0.2

    @property
    def identifies(self) -> bool:
        """Whether it differs in most rows, as a name does and a category does not."""
        repeated = int(self.counts[(self.counts > 1) & ~self.blank].sum())
        return not repeated or (self.distinct > FEW_VALUES and repeated < self.filled / 2)

    def numbers(self, mark: str) -> Numbers:
        """Return [V]: the values that are numbers with this decimal mark, and NaN for the others."""
        if mark == ".":
            # Most long columns are plain numbers, which need no regular expression.
            with suppress(pa.ArrowInvalid):
                return np.asarray(pa.array(self.texts.mask(self.blank)).cast(pa.float64()))
        digits = self.bare.str.replace("," if mark == "." else ".", "").str.replace(",", ".").str.lstrip("+")
        return np.asarray(pa.array(digits.where(self.styles[mark])).cast(pa.float64()))
