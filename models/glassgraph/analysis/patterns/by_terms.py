"""The evidence of an additive model: the terms that push an item furthest towards its verdict."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import final

import numpy as np
import torch
from scipy.sparse import csc_array

from glassgraph.analysis.patterns import columns
from glassgraph.analysis.patterns.columns import DEGREE, Column, number_bound
from glassgraph.analysis.patterns.evidence import Evidence
from glassgraph.analysis.patterns.measures import Around, Measure, Own
from glassgraph.analysis.patterns.scene import Flags, Scene, Values
from glassgraph.data.molecules.substructures import drawing
from glassgraph.graph.neighbourhood import Positions
from glassgraph.runtime.progress import Report
from glassgraph.schema import Sketch, percent
from glassgraph.terms import TermExplainer, by_terms
from glassgraph.terms.labels import NeighbourLabels
from glassgraph.terms.listing import Feature
from glassgraph.terms.rationale import ranked, without_noise
from glassgraph.terms.shapes import reads_own_alone

_COMMONEST_TERMS = 30
# A term that pushes by less than this share of the item's strongest push is not what the model goes by.
_MINOR = 0.15


@final
@dataclass(frozen=True)
class Reading(Measure):
    """What one of the model's features reads, where no plainer measure says it.

    Attributes:
        name: The feature's.
        row: For the known labels nearby, the class whose share is read.
    """

    name: str
    sign: int = 1
    row: int = 0

    def read(self, scene: Scene) -> Values:
        model = by_terms(scene.explainer).frozen
        feature = self._of(scene)
        part = model.parts[feature.part]
        if model.fragments:
            values = model.fragments.inputs.counts[scene.items][:, [feature.row]].toarray()[:, 0]
        elif isinstance(part, NeighbourLabels):
            mass = part.inputs.mass[scene.items, feature.channel]
            values = part.inputs.sums[scene.items, feature.channel, self.row] / np.where(mass > 0, mass, np.nan)
        else:
            assert model.curves
            filtered = model.curves.filtered
            values = filtered.shown(filtered.z[scene.nodes, feature.row], feature.row).numpy()
            has_any = [filtered.neighbours(node, feature.channel) > 0 for node in scene.nodes.tolist()]
            values = np.where(has_any, values, np.nan)
        return np.asarray(self.sign * values, dtype=np.float64)

    def words(self, scene: Scene, bound: float) -> str:
        feature = self._of(scene)
        if feature.part == "fragments":
            return f"it has the fragment {feature.word}" + (f" at least {bound:.0f} times" if bound > 1 else "")
        if feature.part == "labels" and scene.graph.classes:
            share = "all" if bound >= 1 else f"at least {percent(bound)}"
            whose = "the labelled nodes 2 steps away" if feature.channel else "its labelled neighbours"
            return f"the {feature.column} is {scene.graph.classes[self.row]} for {share} of {whose}"
        return f"{feature.name} {number_bound(self.sign, bound)}"

    def sketch(self, scene: Scene, bound: float) -> Sketch | None:
        feature = self._of(scene)
        structure = drawing(feature.column) if feature.part == "fragments" else None
        return Sketch(structure=structure) if structure else None

    def _of(self, scene: Scene) -> Feature:
        terms = by_terms(scene.explainer).frozen.terms
        return terms.features[terms.names.index(self.name)]


@final
class TermEvidence(Evidence):
    """A measure is cited where the rationale has a term that reads the same column at the same place.

    Args:
        pushes: For each verdict, the output that it is about, and 1 if a higher one speaks for it, or else -1.
    """

    def __init__(
        self,
        explainer: TermExplainer,
        budget: float,
        items: Positions,
        verdicts: Positions,
        pushes: Positions,
        report: Report,
    ) -> None:
        self.model = explainer.frozen
        centres = [explainer.graph.items.nodes_of(item) for item in items.tolist()]
        super().__init__(Scene(explainer, items, centres), verdicts, np.ones(len(items), dtype=bool))

        cells = []
        done = 0
        for terms, by_class in self.model.contributions(torch.from_numpy(items)):
            outputs, signs = torch.from_numpy(pushes[verdicts[done : done + len(terms)]].T)
            added = without_noise(by_class[torch.arange(len(terms), device="cpu"), :, outputs], self.model.intercept)
            chosen = ranked(added)[:, : int(budget)]
            push = (added * signs[:, None]).gather(1, chosen).numpy()
            rows, ranks = np.nonzero(push > _MINOR * push.max(1, initial=0, keepdims=True))
            cells.append([done + rows, terms.gather(1, chosen).numpy()[rows, ranks]])
            done += len(terms)
            report("Reading rationales", done, len(items))
        rows, terms_cited = np.hstack(cells)
        self._cites = csc_array((np.ones(len(rows)), (rows, terms_cited)), shape=(len(items), explainer.total))

    def measures(self, wanted: Flags) -> Iterator[Measure]:
        counts = wanted @ self._cites
        commonest = [term for term in np.argsort(-counts, kind="stable")[:_COMMONEST_TERMS].tolist() if counts[term]]
        features = [feature for term in commonest for feature in self.model.terms.listed[term].features]
        for feature in features:
            yield from self._measures_of(feature)
        yield from self._predicted_classes()
        if not self.scene.has_single_nodes:
            yield from self._linked_kinds([column for feature in features for column in self._columns_of(feature)])

    def _in_rationales(self, measure: Measure) -> Values:
        if isinstance(measure, Around) and measure.column.source == "predicted":
            terms = [term for term, feature in self._cited_features if not reads_own_alone(self.model.module, feature)]
        elif isinstance(measure, Around) and not self.scene.has_single_nodes:
            ends = {measure.at, measure.column}
            terms = [term for term, feature in self._cited_features if ends.intersection(self._columns_of(feature))]
        else:
            terms = self._terms_by_measure.get(measure, [])
        return np.where(self._cites[:, terms].sum(1) > 0, self.values(measure), np.nan)

    @cached_property
    def _cited_features(self) -> list[tuple[int, Feature]]:
        """Each with the position of its term. A pair cites both of its features."""
        terms = np.flatnonzero(np.diff(self._cites.indptr)).tolist()
        return [(term, feature) for term in terms for feature in self.model.terms.listed[term].features]

    @cached_property
    def _terms_by_measure(self) -> dict[Measure, list[int]]:
        found: dict[Measure, list[int]] = {}
        for term, feature in self._cited_features:
            for measure in self._measures_of(feature):
                found.setdefault(measure, []).append(term)
        return found

    def _measures_of(self, feature: Feature) -> Iterator[Measure]:
        place = feature.place
        if feature.part == "fragments":
            yield Reading(feature.name)
            return
        if feature.part == "labels" and self.scene.graph.classes:
            yield from (Reading(feature.name, row=row) for row in range(len(feature.inputs)))
            return
        if feature.part == "labels" or place.summary in ("spread", "difference", "clustering"):
            yield from (Reading(feature.name, sign) for sign in (1, -1) if self.scene.has_single_nodes)
            return

        is_own = reads_own_alone(self.model.module, feature) or not self.scene.has_single_nodes
        # A word that is absent contributes nothing.
        signs = (1,) if feature.part == "words" else (1, -1)
        for column in self._columns_of(feature):
            if is_own or place.includes_own:
                yield from (Own(column, sign) for sign in signs)
                if column.source == "feature" and self.scene.graph.missing is not None:
                    yield Own(columns.blank_of(column))
            if is_own or place.side == "own":
                continue
            lengths = [place.steps] if place.steps else range(1, self.model.most_steps + 1)
            for path in [(place.side,) * length for length in lengths if length <= 2]:
                for sign in signs:
                    if column.is_flag:
                        yield Around(path, column, "count", sign)
                    else:
                        yield Around(path, column, "highest", sign)
                    if not place.summary and not (column.is_flag and place.counts_flags):
                        yield Around(path, column, "mean", sign)

    def _columns_of(self, feature: Feature) -> list[Column]:
        terms = self.model.terms
        if terms.is_degree(feature):
            return [DEGREE]
        read = {"curves": terms.column_features, "words": terms.word_features}.get(feature.part)
        return [columns.feature_columns(self.model.training)[read[one]] for one in feature.inputs] if read else []
