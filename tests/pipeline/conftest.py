import pytest

from tests.pipeline.helpers import COINS, REPOSITORY, write_study


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(REPOSITORY)


@pytest.fixture
def out(tmp_path):
    return tmp_path / "run"


@pytest.fixture
def toy(tmp_path, out):
    """The arguments of a small sweep, to which a test adds its own."""
    return [write_study(tmp_path / "study"), COINS, "sampler.sweeps=10", "chains=2", f"out={out}"]
