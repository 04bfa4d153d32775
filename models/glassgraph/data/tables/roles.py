"""Which columns of a table of nodes or molecules are the label, the split and the name."""

from collections.abc import Sequence
from typing import final

import numpy as np

from glassgraph.data.columns import names
from glassgraph.data.columns.column import Column
from glassgraph.data.columns.values import Values
from glassgraph.data.questions import AmbiguousInputError, ask
from glassgraph.data.tables.labels import ANY_PART, MOST_CLASSES, PARTS, Labels, is_measured, one_to_one, read_labels
from glassgraph.errors import InputError
from glassgraph.graph.names import some
from glassgraph.graph.splits import TRAIN
from glassgraph.schema import Reading, Role
from glassgraph.schema.messages import note, remedy

_ANOTHER_LABEL = remedy("Choose another", "label")
_GEPHI_DRAWING = ("x", "y", "r", "g", "b")


@final
class Roles:
    """Gives columns their roles, by the user's options or else by guesses, and records them in `reading`.

    Attributes:
        free: The columns without a role so far.
        drawing: The names of those that say only where and how Gephi drew a node.
        never_guessed: The names of those that only the user can give a role.
        grouping: The names of those whose rows stay together in the split.
    """

    def __init__(self, values: Values, reading: Reading) -> None:
        self.values = values
        self.options = values.options
        self.reading = reading
        self.free = list(values.columns.values())
        self.grouping: list[str] = []
        self.drawing = []
        if len(values.table.named_as(_GEPHI_DRAWING)) == len(_GEPHI_DRAWING):
            self.drawing = values.table.named_as([*_GEPHI_DRAWING, "z", "size"])
        self.never_guessed = [*self.drawing, names.NODE_TYPE]

    def claim(self, role: Role, guess: Column | None) -> Column | None:
        """Return the user's choice for a role, or else the guess."""
        given = getattr(self.options, role)
        column = guess
        if given is not None:
            column = self.values[given] if given else None
        if column is not None:
            self.reading.roles[role] = column.name
            self.free = [other for other in self.free if other is not column]
        return column

    def split(self) -> list[Column]:
        """Return one column that names each row's part, or PyG's masks, or none."""
        guessed = _split_columns(self._unspoken()) if self.options.split is None else []
        chosen = self.claim("split", next(iter(guessed), None))
        self.free = [column for column in self.free if column not in guessed]
        if chosen and self.options.group:
            self.values.notes.append(f"{chosen.name!r} gives the split, so no column groups its rows.")
        return guessed or list(filter(None, [chosen]))

    def labels(self, any_measure: bool = False) -> Labels:
        """Read the label. With `any_measure`, a lone column of numbers is it, as in a table of molecules."""
        guess = None
        candidates: list[Column] = []
        if self.options.label is None:
            guess, candidates = self._guess_label()
        if any_measure and self.options.label is None:
            measured = [one for one in self._unspoken() if one.distinct > 1 and is_measured(self.values, one)]
            if guess is None:
                guess = measured[0] if len(measured) == 1 and len(candidates) < 2 else None
                candidates = list(dict.fromkeys(candidates + measured))
            # Beside molecules, a `target` of words is the protein that they were measured on.
            elif guess.key not in names.LABELS or (guess.key == "target" and _has_words(guess)):
                rivals = [one for one in measured if one is not guess and not _only_counts_rows(one)]
                if rivals:
                    raise _which_label([*rivals, guess])
        column = self.claim("label", guess)
        if column is None:
            self.reading.label_candidates = [candidate.name for candidate in candidates]
            self.values.notes.append(note("There is no label.", self.reading.label_remedy))
            return Labels(np.full(len(self.values.table), -1), [])
        if guess and guess.key not in names.LABELS:
            self.values.notes.append(note(f"{column.name!r} is taken as the label.", _ANOTHER_LABEL))
        return read_labels(self.values, column)

    def display_name(self) -> Column | None:
        unspoken = self._unspoken(may_be_text=True)
        named = (column for key in names.DISPLAY_NAMES for column in unspoken if column.key == key)
        fitting = (one for one in named if one.distinct > 0.6 * one.filled and not one.is_private)
        return self.claim("name", next(fitting, None))

    def carried(self) -> dict[str, tuple[str, ...]]:
        """Return the cells of the columns that are stored and never read."""
        table = self.values.table
        # The ids are stored in any case.
        named = (name for name in self.options.carry if name != self.reading.roles.get("id"))
        self.reading.carried = list(dict.fromkeys(map(table.column, named)))
        for name in (*(self.options.features or ()), *self.options.text):
            if table.find(name) in self.reading.carried:
                raise InputError(f"{name!r} is named both to be read, and to be carried but never read. Choose one.")
        self.free = [column for column in self.free if column.name not in self.reading.carried]
        return {name: tuple(table.texts(name)) for name in self.reading.carried}

    def _unspoken(self, may_be_text: bool = False) -> list[Column]:
        """Return the columns that a guess may take: those for which the user has named no other use."""
        options = self.options
        named = [options.label, options.name, options.split, *options.ignore, *(options.features or ())]
        named += [] if may_be_text else [*options.text, *options.carry, *options.allow, options.group]
        spoken = {self.values.table.find(name) for name in named if name} | set(self.never_guessed)
        return [column for column in self.free if column.name not in spoken]

    def _guess_label(self) -> tuple[Column | None, list[Column]]:
        """Return the label, or else the candidates for it."""
        free = self._unspoken()
        y = next((column for column in free if column.key == "y" and self._may_be_position(column)), None)
        free = [column for column in free if y is None or column.key not in ("x", "y")]
        named = self._named_labels(free, names.LABELS) or self._named_labels(free, names.GROUPS)
        if len(named) > 1 and named[0].key == "label":
            others = some([column.name for column in named[1:]])
            self.values.notes.append(
                note(f"{named[0].name!r} is taken as the label, and not {others}.", _ANOTHER_LABEL)
            )
            named = named[:1]
        few = [column for column in free if _has_groups(column) and column.distinct <= 20]
        words = [column for column in few if _has_words(column)]
        candidates = named or words + [column for column in few if column not in words]

        # A column such as `type` is as often an attribute, and one of two values is as often the outcome.
        if len(named) == 1 and named[0].key in names.VAGUE_GROUPS:
            rivals = [one for one in few if one.distinct == 2 and not one_to_one(one.codes, named[0].codes)]
            if rivals:
                raise _which_label([named[0], *rivals])

        if y and named:
            text = f"{y.name!r} beside 'x' is taken as a position."
            self.values.notes.append(note(text, remedy("Take it as the label", "label", y.name)))
        elif y and candidates:
            text = f"{y.name!r} could be the label, or a position beside 'x'."
            raise ask(text, "label", {one.name: "" for one in (y, *candidates[:11])})
        elif y:
            self.values.notes.append(
                note(f"{y.name!r} is taken as the label.", remedy("Take it as a position", "label", ""))
            )
            return y, []
        if not named and not self.values.table.named and free and _has_groups(free[-1]):
            return free[-1], []
        # A count, such as of rooms, also has few values, so that alone does not make a label.
        if len(candidates) == 1 and (named or words or candidates[0].distinct == 2):
            return candidates[0], []
        return None, candidates

    def _named_labels(self, free: Sequence[Column], keys: Sequence[str]) -> list[Column]:
        """Return the columns of these names that could be a label, without those that repeat an earlier one."""
        found: list[Column] = []
        for column in (column for key in keys for column in free if column.key == key and column.distinct > 1):
            # Gephi's `Label` is a name, and never a number to predict.
            fits = _has_groups(column) or (column.key in names.LABELS and self._is_quantity(column))
            if fits and not any(one_to_one(column.codes, other.codes) for other in found):
                found.append(column)
        return found

    def _is_quantity(self, column: Column) -> bool:
        numbers = self.values.parsed(column).numbers
        is_serial = numbers is not None and np.ptp(numbers) + 1 == len(numbers) == len(column.codes)
        return is_measured(self.values, column) and not is_serial

    def _may_be_position(self, y: Column) -> bool:
        x = self.values.table.find("x")
        if x is None or self.values.parsed(self.values[x]).kind != "number" or not is_measured(self.values, y):
            return False
        has_fractions = bool(y.matches(r".*[.,]\d*[1-9].*").any())
        return y.distinct > 20 or not _has_groups(y) or (y.distinct > 2 and has_fractions)


def _has_groups(column: Column) -> bool:
    return 1 < column.distinct <= min(MOST_CLASSES, max(column.filled * 0.6, 2))


def _has_words(column: Column) -> bool:
    return bool((column.matches(".*[a-z].*") & ~column.matches(r"[-+.\d]+e[-+]?\d+")).any())


def _only_counts_rows(column: Column) -> bool:
    is_named_so = names.names_a_serial(column.name) or names.names_a_code(column.name)
    return is_named_so or column.name in names.ROW_NUMBERS


def _which_label(candidates: Sequence[Column]) -> AmbiguousInputError:
    text = f"Several columns could be the label: {some([one.name for one in candidates], 12)}."
    return ask(text, "label", {one.name: "" for one in candidates[:12]}, blocking=False)


def _split_columns(free: Sequence[Column]) -> list[Column]:
    for column in free:
        is_parts = column.is_text and column.matches(ANY_PART).all() and column.matches(PARTS[TRAIN]).any()
        if is_parts or (column.key == "split" and column.filled):
            return [column]
    masks = [column for column in free if column.key in ("trainmask", "valmask", "testmask")]
    return masks if any(column.key == "trainmask" for column in masks) else []
