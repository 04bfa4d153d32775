"""Choosing a model: plain baselines to hold it against, the scoreboard that does so, and the method `auto`."""

from glassgraph.selection.auto import AUTO, best_on_validation, check_settings
from glassgraph.selection.plain import baselines
from glassgraph.selection.standing import scoreboard

__all__ = ["AUTO", "baselines", "best_on_validation", "check_settings", "scoreboard"]
