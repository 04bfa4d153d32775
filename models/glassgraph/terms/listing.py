"""A model's features, its terms, and their names."""

from collections import defaultdict
from functools import cached_property
from typing import Any, Literal, NamedTuple, Self, final

from glassgraph.data.tables.relations import relation
from glassgraph.graph.names import distinct_names
from glassgraph.schema import DataInfo, Encoder
from glassgraph.terms.channels import OWN, Place, places_of
from glassgraph.terms.settings import TermSettings

PartName = Literal["curves", "words", "labels", "fragments"]
NEIGHBOURS = Place("nearby", 1)
LABEL_PLACES = (NEIGHBOURS, Place("nearby", 2))


class Feature(NamedTuple):
    """One column, word or substructure, as read at one place. A category is one feature, however many flags it has.

    Attributes:
        name: What results call it.
        part: The part of the model that it belongs to.
        inputs: Its positions among the columns, words or substructures of that part.
        column: The column that it reads, as the user knows it.
        word: For a word of a text, the word; for a substructure, its short name.
        encoder: How the column became features, if it came from a table.
        place: Whose values it reads. `channel` is the position of that place among its part's.
        row: Its first row among that part's weights.
    """

    name: str
    part: PartName
    inputs: range
    column: str
    word: str | None = None
    encoder: Encoder | None = None
    place: Place = OWN
    channel: int = 0
    row: int = 0

    @property
    def rows(self) -> range:
        """Its rows among its part's weights."""
        return range(self.row, self.row + len(self.inputs))

    @property
    def categories(self) -> list[str]:
        """For a category, the value that each of its rows stands for."""
        if self.encoder is None or self.encoder.kind != "category":
            return []
        return [*self.encoder.categories, "(other)"][: len(self.inputs)]


class Term(NamedTuple):
    """What gets one contribution: a function of one or more features."""

    features: tuple[Feature, ...]

    @property
    def name(self) -> str:
        return " × ".join(feature.name for feature in self.features)


@final
class Terms:
    """What a model with these settings reads of this data. It never changes, so copies of a module share it.

    Attributes:
        columns: [width], the names of the graph's features that have curves, the degree among them.
        column_features: Their positions among the graph's features, without the degree.
        word_features: [V], the positions of the graph's features that are words.
        places: Of the channels of the curves. `word_places` are those of the words.
        features: All of them, part by part. `of_part` has those of each part that the model has.
        listed: [T], the terms. The first are those of the `features`, each alone.
    """

    def __init__(self, config: TermSettings, data: DataInfo) -> None:
        self._relation = relation(data.reading)
        self.substructures = data.chemistry.substructures if config.substructures and data.chemistry else []
        self.directed = config.directed and data.directed
        self.places = places_of(config, self.directed)
        self.word_places = [OWN, NEIGHBOURS] if config.R else [OWN]
        self.columns: list[str] = []
        self.column_features: list[int] = []
        self.word_features: list[int] = []
        self._own_columns: list[Feature] = []
        self._own_words: list[Feature] = []
        self.with_degree = not self.substructures and (config.degree or not data.features)
        if not self.substructures:
            self._read_features(config, data)
        if self.with_degree:
            self._add_degree()

        label = f"known {data.target}"
        labels = [Feature(label, "labels", range(len(data.outputs)), label)] if config.neighbour_labels else []
        fragments = [
            Feature(one.smarts, "fragments", range(row, row + 1), one.smarts, one.name)
            for row, one in enumerate(self.substructures)
        ]
        features = [
            *self._at_places(self._own_columns, self.places),
            *self._at_places(self._own_words, self.word_places),
            *self._at_places(labels, list(LABEL_PLACES)),
            *self._at_places(fragments, [OWN]),
        ]
        self.names = distinct_names(feature.name for feature in features)
        self.features = [feature._replace(name=name) for feature, name in zip(features, self.names, strict=True)]
        self.listed = [Term((feature,)) for feature in self.features]
        self.of_part: dict[PartName, list[Feature]] = {}
        for feature in self.features:
            self.of_part.setdefault(feature.part, []).append(feature)

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self

    @property
    def width(self) -> int:
        return len(self.columns)

    @cached_property
    def categories(self) -> list[Feature]:
        """The columns of categories."""
        return [feature for feature in self.features if feature.categories and not feature.channel]

    @cached_property
    def term_of_curve(self) -> list[int]:
        """[D]: the term that each curve belongs to."""
        return [position for position, feature in enumerate(self.of_part.get("curves", ())) for _ in feature.rows]

    @cached_property
    def column_of_curve(self) -> list[int]:
        """[D]: the position among `columns` of what each curve reads."""
        return [column for feature in self.of_part.get("curves", ()) for column in feature.inputs]

    @cached_property
    def aliases(self) -> dict[str, int]:
        """The positions of terms by the plain names of their columns, which differ for a date."""
        return {one.column: k for k, one in enumerate(self.features) if one.place.includes_own and not one.word}

    def related(self, feature: Feature) -> list[str]:
        """Return the names of the terms that read the same column or word, the nearest first."""
        return self._by_subject[feature.part, feature.column, feature.word]

    def holders(self, place: Place) -> str:
        """Return what the nodes one step along a place's side are called, such as "payees"."""
        return {"outgoing": self._relation.targets, "incoming": self._relation.sources}.get(place.side, "neighbours")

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
        for feature in self.features:
            names[feature.part, feature.column, feature.word].append(feature.name)
        return names

    def _read_features(self, config: TermSettings, data: DataInfo) -> None:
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
        position = len(self.word_features)
        self._own_words.append(Feature(name, "words", range(position, position + 1), column, word))
        self.word_features.append(feature)

    def _add_column(self, features: range, data: DataInfo, column: str, encoder: Encoder | None) -> None:
        inputs = range(self.width, self.width + len(features))
        name = column if encoder and encoder.kind == "category" else data.features[features.start]
        self._own_columns.append(Feature(name, "curves", inputs, column, encoder=encoder))
        self.columns += [data.features[feature] for feature in features]
        self.column_features += features

    def _add_degree(self) -> None:
        name = "degree"
        while name in self.columns:
            name += " (in the graph)"
        self._own_columns.append(Feature(name, "curves", range(self.width, self.width + 1), name))
        self.columns.append(name)

    def _at_places(self, own: list[Feature], places: list[Place]) -> list[Feature]:
        """Repeat a part's features for each place. The places' rows of weights follow one another."""
        return [
            feature._replace(
                name=self.name_at(place, feature.name),
                place=place,
                channel=channel,
                row=channel * own[-1].inputs.stop + feature.inputs.start,
            )
            for channel, place in enumerate(places)
            for feature in own
        ]
