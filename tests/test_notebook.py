"""The example notebook, run by a real kernel."""

from pathlib import Path

import pytest

pytestmark = pytest.mark.optional


def test_it_goes_from_a_model_to_a_verdict_and_a_figure(tmp_path):
    nbclient, nbformat = (pytest.importorskip(name) for name in ("nbclient", "nbformat"))
    notebook = nbformat.read(Path(__file__).parents[1] / "examples/pytorch.ipynb", 4)
    nbclient.execute(notebook, cwd=str(tmp_path), timeout=300)
    _, answer, numbers, figure = (c.outputs for c in notebook.cells if c.cell_type == "code")
    assert "confirmed" in answer[-1].data["text/markdown"]
    assert numbers[0].text.startswith("confirmed")
    assert "image/png" in figure[-1].data
