import re
from pathlib import Path


def test_the_example_in_the_manual_runs(capsys):
    page = Path(__file__).parents[3] / "docs/your-data.md"
    [code] = re.findall(r"```python\n(.*?)```", page.read_text(), re.DOTALL)
    exec(code)
    assert "'outgoing minutes (sum)'" in capsys.readouterr().out
