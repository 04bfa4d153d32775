"""The pages. To add one, declare its `Page` in a module here, list it below, and add its name to `PageName`."""

from glassgraph_ui.pages import (
    classes,
    compare,
    explore,
    features,
    model,
    molecule_what_if,
    patterns,
    trade_offs,
    upkeep,
    what_if,
    your_data,
)

PAGES = (
    explore.PAGE,
    molecule_what_if.PAGE,
    what_if.PAGE,
    patterns.PAGE,
    features.PAGE,
    classes.PAGE,
    compare.TWO_MODELS,
    compare.ALL_MODELS,
    trade_offs.PAGE,
    model.PAGE,
    upkeep.PAGE,
    your_data.PAGE,
)
"""In the order of the tabs. A tab leads to the first of its pages that applies."""
