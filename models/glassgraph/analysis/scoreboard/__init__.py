"""Plain models to hold a model against, and the scoreboard that does so."""

from glassgraph.analysis.scoreboard.gaps import Entrant, entrant
from glassgraph.analysis.scoreboard.plain import baselines, boosted_logits
from glassgraph.analysis.scoreboard.standing import scoreboard

__all__ = ["Entrant", "baselines", "boosted_logits", "entrant", "scoreboard"]
