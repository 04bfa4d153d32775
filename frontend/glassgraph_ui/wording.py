"""How the pages write budgets, names and changes of confidence."""

import math
import re

from glassgraph.schema import SMILES_ID, BudgetRange, ModelInfo, Prediction, counted, figure
from glassgraph.schema.options import OPTIONS

_FILE_WORD_LENGTH = 60
_MOST_DECIMALS = 5
_NEGLIGIBLE_SHARE = 1e-4
_KEYWORD = re.compile(rf"""`({"|".join(OPTIONS)})(?:=(['"]?)([^`]*)\2)?`""")
_SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


def budget_text(budget: float, allowed: BudgetRange) -> str:
    """Write a budget without its unit, such as "25%" or "2"."""
    if allowed.share:
        return f"{budget * 100:.4g}%"
    return f"{budget:,.0f}"


def budget_label(budget: float, allowed: BudgetRange) -> str:
    """Write a budget with its unit, such as "25% of edges" or "1 edge per node"."""
    unit: str = allowed.unit
    if allowed.share:
        unit = unit.removeprefix("share ")
    elif budget == 1:
        unit = re.sub(r"s\b", "", unit, count=1)
    return f"{budget_text(budget, allowed)} {unit}"


def respelled(text: str) -> str:
    """Name the controls in a stored warning or a job's problem, which hold options as Python spells them.

    Example:
        >>> respelled("Keep their direction with `directed=True`.")
        'Keep their direction with “Edges are: directed” on Your data.'
    """

    def control(keyword: re.Match[str]) -> str:
        option = OPTIONS[keyword[1]]
        value = keyword[3]
        if value is None:
            return f"“{option.title}” on Your data"
        shown = option.choices.get(value.lower(), value) or "(none)"
        return f"“{option.title}: {shown}” on Your data"

    return _KEYWORD.sub(control, text)


def indefinite(noun: str) -> str:
    """Write "a node" or "an edge"."""
    return f"an {noun}" if noun[0] in "aeiou" else f"a {noun}"


def item_title(info: ModelInfo, item: str, name: str | None = None) -> str:
    """Say which node, graph or molecule is meant, by its display name if it has one."""
    if name and name != item:
        return f"{name} ({item})"
    return f"{info.data.items.noun.title()} {item.removeprefix(SMILES_ID)}"


def data_size(info: ModelInfo, nodes: int, directed_edges: int, graphs: int | None) -> str:
    """Say how large a model's data is. An undirected edge counts once, as it does in the user's file."""
    if graphs is not None:
        return counted(graphs, info.data.items.noun)
    if not directed_edges:
        return counted(nodes, info.data.items.counted_as)
    edges = directed_edges if info.data.directed else directed_edges // 2
    return f"{counted(nodes, 'node')} and {counted(edges, 'edge')}"


def is_negligible(part: float, whole: float) -> bool:
    """Tell whether a part of a sum is so small beside the sum's largest term that it may be rounding."""
    return abs(part) <= _NEGLIGIBLE_SHARE * abs(whole)


def fragment_names(info: ModelInfo) -> dict[str, str]:
    """Return the short name of each feature that is a substructure, by its SMARTS, which is the feature's own name."""
    substructures = info.data.chemistry.substructures if info.data.chemistry else []
    return {substructure.smarts: substructure.name for substructure in substructures}


def distance_text(steps: int) -> str:
    """Say how far a node is from the explained one."""
    return counted(steps, "step") if steps else "itself"


def edge_text(source: str, target: str, directed: bool) -> str:
    """Join an edge's ends with an arrow or a dash."""
    return f"{source} → {target}" if directed else f"{source} – {target}"


def file_stem(*words: str | None) -> str:
    """Join a model's name, a node's id and the like into a name that any file system takes.

    Example:
        >>> file_stem("my model", "a/b?c", None)
        'my_model-a_b_c'
    """
    return "-".join(re.sub(r"[^\w-]+", "_", word)[:_FILE_WORD_LENGTH] for word in words if word)


def precise_percent(share: float) -> str:
    """Write a probability with two significant digits of its distance from 0% or 100%.

    Example:
        >>> precise_percent(0.99973), precise_percent(0.42)
        ('99.973%', '42.0%')
    """
    gap = 100 * min(share, 1 - share)
    least = 10.0**-_MOST_DECIMALS
    if gap < least:
        return f">{100 - least:.{_MOST_DECIMALS}f}%" if share > 0.5 else f"<{least:.{_MOST_DECIMALS}f}%"
    decimals = 1 - math.floor(math.log10(gap))
    return f"{100 * share:.{min(max(decimals, 1), _MOST_DECIMALS)}f}%"


def odds(prediction: Prediction, label: str) -> float:
    """Return the odds of a class. The other classes are added up, since 1 - p loses its digits near certainty."""
    others = math.fsum(share for name, share in prediction.probabilities.items() if name != label)
    return max(prediction.probabilities[label], 1e-150) / max(others, 1e-150)


def odds_change(before: Prediction, after: Prediction, label: str) -> str:
    """Say in a sentence how the odds of a class moved. That shows a change even between two confident answers."""
    old = odds(before, label)
    new = odds(after, label)
    factor = max(new / old, old / new)
    if factor < 1.0005:
        return f"The odds of {label} stay at {_odds_text(old)}."
    verb = "rise" if new > old else "fall"
    amount = f"{abs(new / old - 1):.1%}" if factor < 2 else f"a factor of {_large_figure(factor)}"
    return f"The odds of {label} {verb} by {amount}, from {_odds_text(old)} to {_odds_text(new)}."


def _odds_text(ratio: float) -> str:
    # With spaces that do not break.
    return f"{_large_figure(ratio)}\u00a0:\u00a01" if ratio >= 1 else f"1\u00a0:\u00a0{_large_figure(1 / ratio)}"


def _large_figure(value: float) -> str:
    if value < 1e7:
        return figure(value)
    mantissa, exponent = f"{value:.2e}".split("e")
    return f"{mantissa}×10{str(int(exponent)).translate(_SUPERSCRIPTS)}"
