import pytest

from tests.support.fixtures import in_scratch_folder
from tests.support.pipeline.helpers import COINS, write_study

__all__ = ["in_scratch_folder"]


@pytest.fixture
def out(tmp_path):
    return tmp_path / "run"


@pytest.fixture
def toy(tmp_path, out):
    """The arguments of a small sweep, to which a test adds its own."""
    return [write_study(tmp_path / "study"), COINS, "sampler.sweeps=10", "chains=2", f"out={out}"]


@pytest.fixture
def no_figures(monkeypatch):
    """They are slow to export, and tests/pipeline/commands/test_paper.py follows them from request to request."""
    monkeypatch.setattr("thali.pipeline.commands.paper_files.figures", lambda out: {})
