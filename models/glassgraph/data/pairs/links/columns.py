"""The columns of a pair of nodes: what each is called, how it is worked out, and which nodes it comes from.

A checkpoint names its columns and has them worked out again, so a name must keep its meaning.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from itertools import islice
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np

from glassgraph.data.pairs.links.profiles import Profiles
from glassgraph.data.pairs.links.walks import Floats, Paths, Positions, Surroundings
from glassgraph.schema import Encoder, Kind, Pairing

DIFFERENCE = "difference in {}"
_MOST_COLUMNS_COMPARED = 12


class Column(NamedTuple):
    """One thing that is known of each of n pairs.

    Attributes:
        made_from: What a principal reason calls it, together with its like.
        values: Gives [n].
        paths: Gives the ways to the nodes that supplied it. None if both ends did.
        credits_last: Whether only the last node of such a way supplied it, and not each on the way.
        is_increasing: Whether more of it may only speak for a link.
    """

    name: str
    made_from: str
    values: Callable[[Surroundings], Floats]
    paths: Callable[[Surroundings], Paths] | None = None
    credits_last: bool = False
    is_increasing: bool = True
    kind: Kind = "number"


def columns_of(pairing: Pairing, encoders: list[Encoder], x: Any, profiles: Profiles) -> Iterator[Column]:
    """Yield all that a pair of this network could be read by.

    Args:
        pairing: Describes the network.
        encoders: Those of the nodes' columns.
        x: The nodes' features, as a SciPy CSR matrix [N, D].
        profiles: Of the same features.
    """
    yield _summed("common neighbours", "common neighbours", attrgetter("two_steps"))
    yield _summed("Adamic-Adar index", "common neighbours", _adamic_adar)
    if pairing.directed:
        yield _summed("two-step paths from source to target", "common neighbours", _along_directions)
    yield _summed("weight of three-step paths", "longer paths", Surroundings.three_steps)
    yield _summed("weight of four-step walks", "longer paths", Surroundings.four_steps)
    yield _summed("overlap of the surroundings", "longer paths", Surroundings.overlap)
    yield from _counts_of_links(pairing)
    if not encoders:
        return

    starts = np.cumsum([0, *(len(encoder.features) for encoder in encoders)])
    plain = [(encoder, start) for encoder, start in zip(encoders, starts, strict=False) if encoder.kind != "text"]
    compared = plain if len(plain) <= _MOST_COLUMNS_COMPARED else []
    for encoder, start in compared:
        yield from _comparisons(pairing, encoder, x[:, start : start + (len(encoder.categories) or 1)])
    if len(compared) < len(encoders):
        yield Column("similarity of the two", "similarity", profiles.of_ends)
    yield _summed("similarity to the other's closest neighbour", "similarity", profiles.closest)
    yield Column(
        "similarity of the surroundings",
        "similarity",
        profiles.of_surroundings,
        profiles.behind_surroundings,
        credits_last=True,
    )


def _summed(name: str, made_from: str, paths: Callable[[Surroundings], Paths]) -> Column:
    def values(around: Surroundings) -> Floats:
        found = around.once(name, paths)
        return np.bincount(found.pair, found.weight, minlength=around.size).astype(np.float64)

    return Column(name, made_from, values, paths)


def _adamic_adar(around: Surroundings) -> Paths:
    paths = around.two_steps
    return paths._replace(weight=1 / np.log(around.links.degree[paths.nodes[1]]))


def _along_directions(around: Surroundings) -> Paths:
    pair, nodes, weight, _ = around.two_steps
    leads_on = around.links.has("out", around.links.slots(nodes[:2], nodes[1:])).all(0)
    return Paths(pair[leads_on], nodes[:, leads_on], weight[leads_on])


def _counts_of_links(pairing: Pairing) -> Iterator[Column]:
    """Count each end's other links. Ends that have no roles are told apart by which has more."""
    counted = {"out": "links out of", "in": "links into"} if pairing.directed else {"any": "links of"}
    if pairing.recent:
        counted["recent"] = "recent links of"
    for flag, words in counted.items():
        for place, role in enumerate(pairing.roles or ("quieter end", "busier end")):
            of_end = partial(_of_end, flag, place, pairing.roles is None)
            yield _summed(f"{words} the {role}", "number of links", of_end)._replace(credits_last=True)


def _of_end(flag: str, place: int, by_size: bool, around: Surroundings) -> Paths:
    totals = around.total(flag)
    pair = np.arange(around.size)
    end: Positions | int = np.lexsort([around.pairs, totals], axis=0)[place] if by_size else place
    return Paths(pair, around.pairs[end, pair][None], totals[end, pair].astype(np.float64))


def _comparisons(pairing: Pairing, encoder: Encoder, features: Any) -> Iterator[Column]:
    """Compare the ends in one of the nodes' columns, whose `features` are CSR [N, 1], or one for each category."""
    name = encoder.column
    is_category = encoder.kind == "category"
    # Categories count from 1, so that 0 stands for a blank or a rare one.
    cells = features @ np.arange(1.0, features.shape[1] + 1)

    def column(title: str, of_cells: Callable[[Floats, Floats], Any]) -> Column:
        return Column(title, name, lambda around: of_cells(*cells[around.pairs]), is_increasing=False)

    if is_category or encoder.kind == "boolean":
        same = column(f"same {name}", lambda one, other: (one == other) & ((one > 0) | (not is_category)))
        yield same._replace(kind="boolean")
    else:
        yield column(DIFFERENCE.format(name), lambda one, other: abs(one - other))
    if is_category or encoder.kind == "date":
        return
    if pairing.roles:
        yield column(f"{name} of the {pairing.roles[0]}", lambda one, _: one)
        yield column(f"{name} of the {pairing.roles[1]}", lambda _, other: other)
    elif encoder.kind == "boolean":
        yield column(f"ends with {name}", lambda one, other: one + other)
    else:
        yield column(f"mean {name} of the two", lambda one, other: (one + other) / 2)


class Trace(NamedTuple):
    """Where one pair's column came from.

    Attributes:
        paths: The heaviest few, as lists of nodes.
        suppliers: The weight of each node on those that supplied it.
        rest: The weight of all other suppliers: of those beside an end, and of those farther away.
        slight: Those, with repeats.
    """

    paths: Sequence[list[int]] = ()
    suppliers: Mapping[int, float] = {}
    rest: tuple[float, float] = (0, 0)
    slight: Sequence[int] = ()


def trace(column: Column, around: Surroundings, pair: int, most: int) -> Trace:
    """Follow a column of one of the pairs back to the nodes that supplied it, along `most` paths at most."""
    if column.paths is None:
        return Trace()
    found = around.once(column.name, column.paths)
    own = np.flatnonzero((found.pair == pair) & (found.weight > 0))
    own = own[np.argsort(-found.weight[own], kind="stable")]
    if not len(own):
        return Trace()
    nodes = found.nodes[:, own]
    if found.are_halves:
        paths = [_through(middle, nodes) for middle in islice(dict.fromkeys(nodes[-1].tolist()), most)]
    else:
        # A path may have been found from both of its ends.
        paths = list({frozenset(path): path for path in nodes[:, : 2 * most].T.tolist()}.values())[:most]

    source, target = around.pairs[:, pair]
    credited = nodes[-1:] if column.credits_last else nodes[1:]
    shares = (found.weight[own] * (column.credits_last | ((credited != source) & (credited != target)))).ravel()
    shown = np.array(sorted({source, target}.union(*paths)))
    is_each = credited.ravel() == shown[:, None]
    totals = is_each @ shares
    is_slight = ~is_each.any(0) & (shares > 0)
    suppliers = {node: total for node, total in zip(shown.tolist(), totals.tolist(), strict=True) if total}
    if not is_slight.any():
        return Trace(paths, suppliers)
    slight = credited.ravel()[is_slight]
    is_beside = (around.links.slots(around.pairs[:, [pair]], slight) >= 0).any(0)
    farther, beside = np.bincount(is_beside, shares[is_slight], minlength=2).tolist()
    return Trace(paths, suppliers, (beside, farther), slight.tolist())


def _through(middle: int, halves: Positions) -> list[int]:
    """Join the first of some `halves` [steps + 1, T] that arrives at a middle to the first from the other end."""
    arriving = halves[:, halves[-1] == middle]
    opposite = np.argmax(arriving[0] != arriving[0, 0])
    return [*arriving[:, 0].tolist(), *arriving[-2::-1, opposite].tolist()]
