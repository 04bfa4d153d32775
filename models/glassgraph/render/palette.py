"""One colour and one shape per class, the same in every view, in every export and in both themes."""

from collections.abc import Sequence

# Okabe and Ito's colour-blind-safe set, then three of Paul Tol's.
_CLASS_COLOURS = (
    "#56B4E9",
    "#E69F00",
    "#009E73",
    "#CC79A7",
    "#0072B2",
    "#D55E00",
    "#C9BD1F",
    "#7A6FD0",
    "#999933",
    "#AA4465",
)
_CLASS_SHAPES = ("ellipse", "round-rectangle", "round-diamond", "round-triangle", "round-hexagon")

NEUTRAL = "#8A93A3"
ACCENT = "#5B6CF0"
FOR = "#F0566F"
AGAINST = "#3D9BF0"
_NO_EFFECT = "#D5D9E2"


def diverging(share: float) -> str:
    """Return the colour of a contribution: `AGAINST` at -1, grey at 0 and `FOR` at 1."""
    strongest = FOR if share > 0 else AGAINST
    # The exponent keeps small contributions visible.
    strength = min(abs(share), 1) ** 0.7
    channels = zip(_channels(_NO_EFFECT), _channels(strongest), strict=True)
    mixed = bytes(round(grey + (full - grey) * strength) for grey, full in channels)
    return f"#{mixed.hex()}"


def colour(name: str | None, classes: Sequence[str]) -> str:
    """Return a class's colour, or `NEUTRAL` for anything that is no class."""
    if name not in classes:
        return NEUTRAL
    return _CLASS_COLOURS[classes.index(name) % len(_CLASS_COLOURS)]


def shape(name: str | None, classes: Sequence[str]) -> str:
    """Return a class's shape by its Cytoscape name. Shapes tell classes apart once the colours repeat."""
    if name not in classes:
        return _CLASS_SHAPES[0]
    repeat = classes.index(name) // len(_CLASS_COLOURS)
    return _CLASS_SHAPES[repeat % len(_CLASS_SHAPES)]


def _channels(hex_colour: str) -> bytes:
    return bytes.fromhex(hex_colour.removeprefix("#"))
