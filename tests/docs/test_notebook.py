"""The example notebook, in a real kernel."""

import json
import sys

import nbformat
import pytest
from nbclient import NotebookClient

import thali
from tests.support.repository import ROOT

NOTEBOOK = ROOT / "examples" / "learner.ipynb"
CLOSE_TO_THE_TRUTH = "assert (rates['estimate'] - rates['true']).abs().mean() < 0.05"


def test_it_is_committed_without_outputs():
    cells = nbformat.read(NOTEBOOK, 4).cells
    assert not [cell for cell in cells if cell.get("outputs") or cell.get("execution_count")]


@pytest.mark.slow
@pytest.mark.isolated
def test_it_runs_and_finds_what_was_simulated(tmp_path, monkeypatch):
    kernel = tmp_path / "jupyter" / "kernels" / "here"
    kernel.mkdir(parents=True)
    command = [sys.executable, "-m", "ipykernel_launcher", "-f", "{connection_file}"]
    (kernel / "kernel.json").write_text(json.dumps({"argv": command, "display_name": "here", "language": "python"}))
    for name in ("JUPYTER_PATH", "JUPYTER_RUNTIME_DIR", "IPYTHONDIR"):
        monkeypatch.setenv(name, str(tmp_path / "jupyter"))
    notebook = nbformat.read(NOTEBOOK, 4)
    notebook.cells.append(nbformat.v4.new_code_cell(CLOSE_TO_THE_TRUTH))
    NotebookClient(notebook, kernel_name="here", timeout=900, resources={"metadata": {"path": tmp_path}}).execute()

    [call] = [cell for cell in notebook.cells if "thali.fit(" in cell.source]
    printed = {
        name: "".join(one.text for one in call.outputs if one.get("name") == name) for name in ("stdout", "stderr")
    }
    assert "Finished" in printed["stdout"] and "executor=processes" not in printed["stdout"]
    assert [line for line in printed["stderr"].splitlines() if not line.startswith("Warning: ")] == []
    assert "<td>Delta</td>" in call.outputs[-1].data["text/html"]

    results = thali.load(next((tmp_path / "runs").iterdir()))
    assert results.table("models").set_index("model")["held_out_log_likelihood"].idxmax() == "Delta"
    terms = results.table("coefficients").query("model == 'Delta'")
    arm, age = (terms[terms["term"].str.startswith(name)].squeeze() for name in ("arm", "age"))
    assert arm["low"] > 0 and age["low"] < 0 < age["high"]
