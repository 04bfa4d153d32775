"""A model's terms: the things that each get one contribution, and their names."""

from collections import defaultdict
from functools import cached_property
from typing import Any, Literal, NamedTuple, Self, final

from glassgraph.data.tables.relations import relation
from glassgraph.graph.names import distinct_names
from glassgraph.methods.gnamrff.channels import OWN, Place, places_of
from glassgraph.methods.gnamrff.config import GNAMRFFConfig
from glassgraph.schema import DataInfo, Encoder

PartName = Literal["curves", "words", "labels", "fragments"]
NEIGHBOURS = Place("nearby", 1)
LABEL_PLACES = (NEIGHBOURS, Place("nearby", 2))


class Term(NamedTuple):
    """One column, word or substructure, as read at one place. A category is one term, however many flags it has.

    Attributes:
        name: What results call it.
        part: The part of the model that it belongs to.
        rows: Its rows among that part's weights.
        place: Whose values it reads.
        column: The column that it reads, as the user knows it.
        word: For a word of a text, the word; for a substructure, its short name.
        encoder: How the column became features, if it came from a table.
    """

    name: str
    part: PartName
    rows: range
    place: Place
    column: str
    word: str | None = None
    encoder: Encoder | None = None

    @property
    def categories(self) -> list[str]:
        """For a whole category, the value that each of its rows stands for."""
        if self.encoder is None or self.encoder.kind != "category":
            return []
        return [*self.encoder.categories, "(other)"][: len(self.rows)]


@final
class Terms:
    """What a model with these settings reads of this data. It never changes, so copies of a module share it.

    Attributes:
        columns: [width], the names of the features that have curves, the degree among them.
        column_features: Their positions among the graph's features, without the degree.
        word_features: [V], the positions of the graph's features that are words.
        categories: For each column of categories, its flags' positions among `columns`.
        places: Of the channels of the curves. `word_places` are those of the words.
        curve_names: [D], the name of each column in each channel.
        listed: [T], the terms, part by part.
        flags: A further term for each flag of a category, which can be asked for by name but is never a reason.
    """

    def __init__(self, config: GNAMRFFConfig, data: DataInfo) -> None:
        self._words = relation(data.reading)
        self.substructures = data.chemistry.substructures if config.substructures and data.chemistry else []
        self.directed = config.directed and data.directed
        self.places = places_of(config, self.directed)
        self.word_places = [OWN, NEIGHBOURS] if config.R else [OWN]
        self.columns: list[str] = []
        self.column_features: list[int] = []
        self.word_features: list[int] = []
        self.categories: list[range] = []
        self._column_terms: list[Term] = []
        self._word_terms: list[Term] = []
        self.with_degree = False
        if not self.substructures:
            self._read_features(config, data)
            if config.degree or not data.features:
                self._add_degree()
        self.curve_names = distinct_names(self.name_at(place, name) for place in self.places for name in self.columns)

        listed = [
            *self._at_places(self._column_terms, self.places, len(self.columns)),
            *self._at_places(self._word_terms, self.word_places, len(self.word_features)),
            *(self._label_terms(data) if config.neighbour_labels else ()),
            *(
                Term(one.smarts, "fragments", range(row, row + 1), OWN, one.smarts, one.name)
                for row, one in enumerate(self.substructures)
            ),
        ]
        self.names = distinct_names(term.name for term in listed)
        self.listed = [term._replace(name=name) for term, name in zip(listed, self.names, strict=True)]
        self.flags = [
            Term(self.curve_names[row], "curves", range(row, row + 1), term.place, self.columns[row % self.width])
            for term in self.listed
            if term.part == "curves" and term.categories
            for row in term.rows
        ]

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self

    def __getitem__(self, position: int) -> Term:
        """Return one of the `listed` terms or, counting on from those, of the `flags`."""
        if position < len(self.listed):
            return self.listed[position]
        return self.flags[position - len(self.listed)]

    @property
    def width(self) -> int:
        return len(self.columns)

    @cached_property
    def of_part(self) -> dict[PartName, range]:
        """The positions of each part's terms. A part that the model lacks is absent."""
        positions: dict[PartName, range] = {}
        for position, term in enumerate(self.listed):
            first = positions[term.part].start if term.part in positions else position
            positions[term.part] = range(first, position + 1)
        return positions

    @cached_property
    def term_of_curve(self) -> list[int]:
        """[D]: the term that each curve belongs to."""
        return [position for position in self.of_part.get("curves", ()) for _ in self.listed[position].rows]

    @cached_property
    def aliases(self) -> dict[str, int]:
        """The positions of terms by their other names: a flag's own, and the plain name of a date's column."""
        plain = {term.column: k for k, term in enumerate(self.listed) if term.place.includes_own and not term.word}
        return plain | {term.name: len(self.listed) + k for k, term in enumerate(self.flags)}

    def related(self, term: Term) -> list[str]:
        """Return the names of the terms that read the same column or word, the nearest first."""
        return self._by_subject[term.part, term.column, term.word]

    def holders(self, place: Place) -> str:
        """Return what the nodes one step along a place's side are called, such as "payees"."""
        return {"outgoing": self._words.targets, "incoming": self._words.sources}.get(place.side, "neighbours")

    def name_at(self, place: Place, name: str) -> str:
        """Return the name of a column as it is read at a place, such as "payees' age" or "age 2 steps away"."""
        if place.includes_own:
            return name
        if place.steps in (None, 1):
            return f"{self.holders(place)}' {name}"
        if place.side == "nearby":
            return f"{name} {place.steps} steps away"
        return f"{name} {place.steps} steps away via {self.holders(place)}"

    def place_title(self, place: Place) -> str:
        """Return a place in a few words, such as "own" or "2 steps away"."""
        if place.includes_own:
            return "own" if place == OWN else "own and nearby"
        return self.name_at(place, "").strip().removesuffix("'")

    @cached_property
    def _by_subject(self) -> dict[tuple[PartName, str, str | None], list[str]]:
        names = defaultdict(list)
        for term in (*self.listed, *self.flags):
            names[term.part, term.column, term.word].append(term.name)
        return names

    def _read_features(self, config: GNAMRFFConfig, data: DataInfo) -> None:
        """Sort the graph's features into columns with curves and words."""
        own_features = len(data.features) - (2 if data.directed else 1) * len(data.edge_columns)
        start = 0
        for encoder in data.reading.encoders if data.reading else ():
            features = range(start, start + len(encoder.features))
            start = features.stop
            if encoder.kind == "text":
                for feature, word in zip(features, encoder.categories, strict=True):
                    self._add_word(feature, data.features[feature], encoder.column, word)
            elif config.sparse:
                for feature in features:
                    self._add_word(feature, data.features[feature], data.features[feature], None)
            elif features:
                self._add_column(features, data, encoder.column, encoder)

        for feature in range(start, len(data.features)):
            name = data.features[feature]
            if feature >= own_features:
                date = data.edge_columns[(feature - own_features) % len(data.edge_columns)].date
                column = name.replace(date.features[0], date.column) if date else name
                self._add_column(range(feature, feature + 1), data, column, date)
            elif config.sparse:
                self._add_word(feature, name, name, None)
            else:
                self._add_column(range(feature, feature + 1), data, name, None)

    def _add_word(self, feature: int, name: str, column: str, word: str | None) -> None:
        row = len(self.word_features)
        self._word_terms.append(Term(name, "words", range(row, row + 1), OWN, column, word))
        self.word_features.append(feature)

    def _add_column(self, features: range, data: DataInfo, column: str, encoder: Encoder | None) -> None:
        rows = range(self.width, self.width + len(features))
        name = data.features[features.start]
        if encoder and encoder.kind == "category":
            name = column
            self.categories.append(rows)
        self._column_terms.append(Term(name, "curves", rows, OWN, column, encoder=encoder))
        self.columns += [data.features[feature] for feature in features]
        self.column_features += features

    def _add_degree(self) -> None:
        name = "degree"
        while name in self.columns:
            name += " (in the graph)"
        self._column_terms.append(Term(name, "curves", range(self.width, self.width + 1), OWN, name))
        self.columns.append(name)
        self.with_degree = True

    def _at_places(self, own_terms: list[Term], places: list[Place], rows_each: int) -> list[Term]:
        """Repeat terms for each place, whose `rows_each` rows of weights follow one another."""
        terms = []
        for channel, place in enumerate(places):
            first = channel * rows_each
            for term in own_terms:
                rows = range(first + term.rows.start, first + term.rows.stop)
                terms.append(term._replace(name=self.name_at(place, term.name), rows=rows, place=place))
        return terms

    def _label_terms(self, data: DataInfo) -> list[Term]:
        column = f"known {data.target}"
        size = len(data.outputs)
        return self._at_places([Term(column, "labels", range(size), OWN, column)], list(LABEL_PLACES), size)
