"""The part of the Your data page that looks after one model: its snapshot, drift and decision threshold."""

import math
from typing import Any

from dash import Dash, Input, Output, State

from glassgraph.schema import Drift, ModelInfo, Snapshot, Threshold
from glassgraph_ui.client import Api, ApiError
from glassgraph_ui.panels import upkeep
from glassgraph_ui.panels.parts import notice


def panels(api: Api, model: str, read_only: bool) -> list[Any]:
    """Lay out a model's upkeep, or say why it has none."""
    try:
        return upkeep.upkeep_panels(api.get(ModelInfo, model), api.get(Snapshot, model, "snapshot"), read_only)
    except ApiError as error:
        if error.unreachable:
            raise
        return [notice(str(error), "error")]


def register(app: Dash, api: Api) -> None:
    """Add the callbacks that fill in the drift and the threshold."""

    @app.callback(Output("drift", "children"), Input("drift-again", "data"), State("managed", "data"))
    def show_drift(_again: int, model: str) -> Any:
        try:
            return upkeep.drift_panel(api.get(Drift, model, "drift"))
        except ApiError as error:
            return notice(str(error), "error")

    @app.callback(
        Output("threshold-in-use", "children"), Input("threshold-in-use-again", "data"), State("managed", "data")
    )
    def show_threshold(_again: int, model: str) -> Any:
        try:
            return upkeep.threshold_in_use(api.get(Threshold, model, "threshold"))
        except ApiError as error:
            return notice(str(error), "error")

    @app.callback(
        Output("threshold-proposed", "children"),
        Input("threshold-goal", "value"),
        Input("threshold-wanted", "value"),
        State("managed", "data"),
        State("read-only", "data"),
        prevent_initial_call=True,
    )
    def propose_threshold(goal: str, wanted: str | None, model: str, read_only: bool) -> Any:
        if not wanted or not wanted.strip():
            return None
        try:
            proposal = api.get(Threshold, model, "threshold", **{goal: _wanted_value(goal, wanted)})
        except (ApiError, ValueError) as error:
            return notice(str(error), "error")
        return upkeep.proposed_threshold(proposal, can_save=not read_only)


def _wanted_value(goal: str, text: str) -> float:
    """Read a count of alerts, or a percentage as a share. Raises ValueError with a message for the page."""
    text = text.strip()
    if goal == "alerts":
        if not text.isdecimal():
            raise ValueError("Give a whole number of alerts, such as 50.")
        return int(text)
    try:
        percentage = float(text.removesuffix("%").replace(",", "."))
    except ValueError:
        percentage = math.nan
    if not 0 <= percentage <= 100:
        raise ValueError("Give a percentage from 0 to 100, such as 90.")
    return percentage / 100
