"""The formulas of the manual, as Sphinx renders them with docs/conf.py."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

DOCS = Path(__file__).parents[3] / "docs"


@pytest.mark.slow
def test_site_renders_formulas_and_default_values(tmp_path):
    subprocess.run([sys.executable, "-m", "sphinx", "-q", DOCS, tmp_path], check=True)
    pages = "".join(path.read_text(encoding="utf-8") for path in tmp_path.rglob("*.html"))
    formulas = re.findall(r'<math\b.*?</math>|<code class="latex">.*?</code>', pages, re.DOTALL)
    assert len(formulas) > 400
    assert [formula for formula in formulas if re.search(r"^<code|`|\\[A-Za-z]", formula)] == []
    prose = re.sub(r"<(pre|code|script)\b.*?</\1>", "", pages, flags=re.DOTALL)
    assert re.findall(r".{0,30}(?:\$|\\[A-Za-z]{2}).{0,30}", prose) == []  # a formula that was not parsed
    assert "&lt;factory&gt;" not in pages
    assert "Latin Modern Math" in (tmp_path / "_static/math.css").read_text(encoding="utf-8")
    assert "_static/math.css" in (tmp_path / "errata.html").read_text(encoding="utf-8")
