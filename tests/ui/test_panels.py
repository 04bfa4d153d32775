from datetime import UTC, datetime

from glassgraph.schema import Job, JobRequest, SourceRows
from glassgraph.schema.messages import note, remedy
from glassgraph_ui.panels.job_cards import jobs_panel
from glassgraph_ui.panels.parts import folded, notice


def test_a_jobs_card_shows_no_scores_that_the_model_does_not_have(local):
    request = JobRequest(upload="u", method="mapselect-l", name="m")
    job = Job(id="j", created=datetime.now(UTC), request=request, status="done", served=True, scores=local.info.scores)
    assert "comparison with plain models did not finish" in str(jobs_panel([job], {"j": None}))
    assert "threshold has been changed" in str(jobs_panel([job], {"j": 0.3}))


def test_a_long_message_is_folded_and_loses_nothing():
    text = "line 12, " * 500
    start, more = folded(text)
    assert len(start) <= 400
    assert start + more.children[1] == text


def test_a_cell_that_waits_for_its_date_is_not_called_missing():
    rows = SourceRows(
        node="1",
        column="c",
        table="t",
        total=1,
        columns=["paid", "note"],
        rows=[[None, None]],
        waiting_columns=["paid"],
    )
    assert rows.shown_rows() == [["not yet known", None]]


def test_a_stored_warning_names_the_controls_and_leaves_other_quoted_text():
    stored = note("`y` may leak.", remedy("Keep it", "allow", "it's"), remedy("Choose another", "label"))
    assert notice(str(stored)).children == [
        "`y` may leak. Keep it with “Is no leak: it's” on Your data. Choose another with “Predict” on Your data."
    ]
