"""Fixtures for the folders whose tests write runs."""

import pytest

from tests.support.pipeline.helpers import REPOSITORY


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(REPOSITORY)
