"""The check that the table of all verdicts, which is worked out in blocks, agrees with single explanations."""

import pytest

from glassgraph.schema import signed


def assert_table_agrees(model, budget=None, **options):
    table = model.explain_all(budget, **options)
    assert len(table) > 1
    for row in table.astype(object).where(table.notna(), None).to_dict("records"):
        shown = model.explain(row["id"], budget, reasons=True, pattern=True, label=row.get("plus_speaks_for"))
        said = shown.prediction
        for field in ("name", "summary", "own_features_decide", "beats_random", "sealed", "data_fingerprint"):
            assert row[field] == getattr(shown, field), (row["id"], field)
        assert row["prediction"] == (said.label if said.value is None else pytest.approx(said.value, rel=1e-5))
        assert row["probability"] == pytest.approx(said.probabilities.get(said.label), abs=1e-5)
        assert row["pattern"] == (shown.pattern and shown.pattern.id)

        reasons = [reason.text for reason in shown.reasons]
        reasons = reasons or [f"{feature.name} ({signed(feature.contribution)})" for feature in shown.features]
        assert [text for rank in (1, 2, 3) if (text := row[f"reason_{rank}"])] == reasons[:3]
        principal = [text for rank in (1, 2, 3, 4) if (text := row.get(f"principal_reason_{rank}"))]
        assert principal == [reason.text for reason in shown.principal_reasons]
