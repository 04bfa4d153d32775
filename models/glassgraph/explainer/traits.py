# TRANSITIONAL: import from glassgraph.traits.
from glassgraph.traits import is_bag_of_words, is_lopsided, needs_taming

__all__ = ["is_bag_of_words", "is_lopsided", "needs_taming"]
