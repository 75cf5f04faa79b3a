"""The example on a photograph, with small patches."""

import runpy
from pathlib import Path

import pytest
from matplotlib.image import imread

EXAMPLE = Path(__file__).parents[3] / "examples" / "image_patches.py"


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::numerics.learning.fit.LearningWarning")
def test_example_draws_atoms_and_reports_objectives(tmp_path, capsys):
    runpy.run_path(str(EXAMPLE))["main"](tmp_path / "atoms.png", side=3, n=800)
    table, verdict = capsys.readouterr().out.split("\n\n")
    training = {
        name: float(value) for name, value, _ in (row.rsplit(None, 2) for row in table.splitlines()[1:])
    }
    assert list(training) == ["DCT", "FastICA", "learn", "learn, then dl_bcd"]
    assert training["learn, then dl_bcd"] < training["learn"]
    assert "identified: False" in verdict
    assert imread(tmp_path / "atoms.png").std() > 0.1
