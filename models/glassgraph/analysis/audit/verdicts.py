"""A check's verdict, which is withheld where it would rest on too few items."""

from glassgraph.metrics.judge import FEWEST_ITEMS
from glassgraph.schema.audit import Check, CheckName

NO_TEST_ITEMS = "Not checked: there are no labelled test items."


def decided(name: CheckName, value: float, passes: bool, items: int, text: str) -> Check:
    """Return a check that was measured on so many test `items`, and that `passes` or not if they are enough."""
    if items < FEWEST_ITEMS:
        return Check(name=name, value=value, text=f"{text} Under {FEWEST_ITEMS} items are too few to tell.")
    return Check(name=name, value=value, passed=passes, text=text)
