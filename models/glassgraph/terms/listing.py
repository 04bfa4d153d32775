"""A model's features, its terms, and their names."""

from collections import defaultdict
from functools import cached_property
from typing import Any, Literal, NamedTuple, Self, final

from glassgraph.data.tables.relations import relation
from glassgraph.graph.names import distinct_names
from glassgraph.schema import DataInfo, Encoder
from glassgraph.terms.channels import MIXED, OWN, Place, places_of
from glassgraph.terms.settings import TermSettings

PartName = Literal["curves", "words", "labels", "fragments"]
NEIGHBOURS = Place("nearby", 1)
LABEL_PLACES = (NEIGHBOURS, Place("nearby", 2))

_SUMMARY_NAMES = {
    "highest": "{holders}' highest {column}",
    "lowest": "{holders}' lowest {column}",
    "spread": "spread of {holders}' {column}",
    "difference": "{column} less its {holders}'",
    "clustering": "clustering",
}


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
        places: Of the channels of the curves. The first `linear_channels` read every column, and the others give a
            summary of some. `word_places` are those of the words.
        features: All of them, part by part. `of_part` has those of each part that the model has.
        pairable: The positions of the features that can be in a pair.
        listed: [T], the terms: each of the `features` alone, and then the `pairs`. `names` are theirs.
    """

    def __init__(self, config: TermSettings, data: DataInfo) -> None:
        self._relation = relation(data.reading)
        self.substructures = data.chemistry.substructures if config.substructures and data.chemistry else []
        self.directed = config.directed and data.directed
        self.places = places_of(config, self.directed)
        self.linear_channels = len(self.places)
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
            *self._summaries(config),
            *self._at_places(self._own_words, self.word_places),
            *self._at_places(labels, list(LABEL_PLACES)),
            *self._at_places(fragments, [OWN]),
        ]
        # With more than two classes, the labels around a node are no single number.
        parts = ("curves", "labels") if len(data.classes) <= 2 else ("curves",)
        self.pairable = [position for position, feature in enumerate(features) if feature.part in parts]
        names = distinct_names(feature.name for feature in features)
        self.features = [feature._replace(name=name) for feature, name in zip(features, names, strict=True)]
        if not {one for pair in config.pairs for one in pair} <= set(self.pairable):
            raise ValueError("a pair names a feature that cannot be in one.")
        self.pairs = [Term((self.features[first], self.features[second])) for first, second in config.pairs]
        self.listed = [*(Term((feature,)) for feature in self.features), *self.pairs]
        self.names = distinct_names(term.name for term in self.listed)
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
    def summaries(self) -> list[Feature]:
        """The features that are summaries of the neighbours."""
        return [feature for feature in self.features if feature.place.summary]

    @cached_property
    def term_of_curve(self) -> list[int]:
        """[D]: the term that each curve belongs to."""
        return [position for position, feature in enumerate(self.of_part.get("curves", ())) for _ in feature.rows]

    @cached_property
    def column_of_curve(self) -> list[int]:
        """[D]: the position among `columns` of what each curve reads."""
        return [column for feature in self.of_part.get("curves", ()) for column in feature.inputs]

    @cached_property
    def channel_of_curve(self) -> list[int]:
        """[D]: the position among `places` of where each curve reads."""
        return [feature.channel for feature in self.of_part.get("curves", ()) for _ in feature.rows]

    @cached_property
    def aliases(self) -> dict[str, int]:
        """The positions of terms by other names: a date by its column's, and a pair with its features swapped."""
        own = {one.column: k for k, one in enumerate(self.features) if one.place in (OWN, MIXED) and not one.word}
        return own | {Term(pair.features[::-1]).name: k for k, pair in enumerate(self.pairs, len(self.features))}

    def axis(self, feature: Feature) -> int:
        """Return a pairable feature's position among a module's knots, and among what `paired_inputs` gives."""
        return len(self.column_of_curve) + feature.channel if feature.part == "labels" else feature.row

    def is_degree(self, feature: Feature) -> bool:
        """Return whether a feature is made from the number of neighbours, and from no column of the graph."""
        return feature.part == "curves" and feature.inputs.start == len(self.column_features)

    def related(self, feature: Feature) -> list[str]:
        """Return the names of the features that read the same column or word, the nearest first."""
        return self._by_subject[feature.part, feature.column, feature.word]

    def holders(self, place: Place) -> str:
        """Return what the nodes one step along a place's side are called, such as "payees"."""
        return {"outgoing": self._relation.targets, "incoming": self._relation.sources}.get(place.side, "neighbours")

    def name_at(self, place: Place, name: str) -> str:
        """Return the name of a column as it is read at a place, such as "payees' age" or "age 2 steps away"."""
        if place.summary:
            return _SUMMARY_NAMES[place.summary].format(column=name, holders=self.holders(place))
        if place.includes_own:
            return name
        if place.steps in (None, 1):
            return f"{self.holders(place)}' {name}"
        if place.side == "nearby":
            return f"{name} {place.steps} steps away"
        return f"{name} {place.steps} steps away via {self.holders(place)}"

    def place_title(self, place: Place) -> str:
        """Return a place in a few words, such as "own" or "2 steps away"."""
        if place.summary:
            return f"{place.summary} {'from' if place.includes_own else 'among'} {self.holders(place)}"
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

    def _summaries(self, config: TermSettings) -> list[Feature]:
        """Add a place for each summary, and return its features. Their rows follow those of the other channels."""
        numbers = {feature.inputs.start: feature for feature in self._own_columns if not feature.categories}
        features: list[Feature] = []
        for summary, side, columns in config.summarised:
            if not columns or not set(columns) <= set(numbers):
                raise ValueError(f"the summary {summary} names a column that is no number.")
            place = Place(side, 1, summary)
            for own in map(numbers.__getitem__, columns):
                row = self.linear_channels * self.width + len(features)
                moved = own._replace(name=self.name_at(place, own.name), place=place, channel=len(self.places), row=row)
                features.append(moved)
            self.places.append(place)
        return features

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
