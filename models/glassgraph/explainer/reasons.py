# TRANSITIONAL: import from glassgraph.reasons.
from glassgraph.reasons import NO_BETTER, is_readable, listed, witness

__all__ = ["NO_BETTER", "is_readable", "listed", "witness"]
