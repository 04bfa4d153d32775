"""One colour and one shape per class, the same in every view and in both themes."""

from collections.abc import Sequence

# Okabe and Ito's colour-blind-safe set, then three of Paul Tol's.
_COLOURS = (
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
_SHAPES = ("ellipse", "round-rectangle", "round-diamond", "round-triangle", "round-hexagon")

NEUTRAL = "#8A93A3"
ACCENT = "#5B6CF0"
FOR, AGAINST, _NOTHING = "#F0566F", "#3D9BF0", "#D5D9E2"


def diverging(share: float) -> str:
    """From `AGAINST` at -1, through grey, to `FOR` at 1."""
    ends = zip(bytes.fromhex(_NOTHING[1:]), bytes.fromhex((FOR if share > 0 else AGAINST)[1:]), strict=True)
    return "#" + bytes(round(grey + (full - grey) * min(abs(share), 1) ** 0.7) for grey, full in ends).hex()


def colour(name: str | None, classes: Sequence[str]) -> str:
    return _COLOURS[classes.index(name) % len(_COLOURS)] if name in classes else NEUTRAL


def shape(name: str | None, classes: Sequence[str]) -> str:
    """Tells classes apart once the colours repeat."""
    return _SHAPES[classes.index(name) // len(_COLOURS) % len(_SHAPES) if name in classes else 0]
