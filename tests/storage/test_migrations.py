"""Older formats, as they are brought up to date. tests/compatibility opens what the releases really stored."""

import json
import shutil
from pathlib import Path

import glassgraph
from glassgraph.storage import migrations

OLD = Path(__file__).parents[1] / "compatibility/f70baca/checkpoints/additive-database"
WARNINGS = {
    "Cells of 'accounts.iban' that are no number are read as blank: 3, such as 'SECRET. 1'.": (
        "Cells of 'accounts.iban' that are no number are read as blank: 3."
    ),
    "Cells of 'pin' that are no number are read as missing: 1,200, first \"SECRET's\" (a.csv, line 4).": (
        "Cells of 'pin' that are no number are read as missing: 1,200."
    ),
    "The key 'a.b' matches nothing in 'c.d': it holds 'SECRET', and the other holds '1', '2'. It is not followed.": (
        "The key 'a.b' matches nothing in 'c.d'. It is not followed."
    ),
    "Bounds such as '<5' are read as their number: 2.": "Bounds such as '<5' are read as their number: 2.",
}


def test_an_old_warning_keeps_its_cause_and_quotes_no_cell(tmp_path):
    shutil.copytree(OLD, tmp_path / "old")
    fields = json.loads((OLD / "manifest.json").read_text())
    fields["data"]["warnings"] = list(WARNINGS)
    (tmp_path / "old/manifest.json").write_text(json.dumps(fields))

    model = glassgraph.load(tmp_path / "old", device="cpu")
    assert model.info.data.warnings == list(model.graph.warnings) == list(WARNINGS.values())
    model.save(tmp_path / "new")
    saved = (tmp_path / "new/manifest.json").read_text()
    assert "SECRET" not in saved
    assert json.loads(saved)["format_version"] == 2
    assert migrations.manifest(json.loads(saved)) == json.loads(saved)
