"""Looking at runs that extend their chains."""

from contextlib import contextmanager

import pandas as pd
import pytest

from tests.support.lazy_coins import LAZY
from thali.analysis.summary.tables import TIMES, summarise
from thali.model import Kernel, MarkovChain
from thali.pipeline.execution.rounds import up_to_date
from thali.pipeline.store.folder import Store
from thali.pipeline.store.manifest import load_manifest
from thali.pipeline.store.stored_run import read_run


@pytest.fixture
def lazy(toy):
    """Its first round has 10 sweeps, which are too few for any verdict but "too short"."""
    return [*toy, LAZY]


def tables(out):
    """As `thali report` would write them, without the wait for its figures."""
    manifest = up_to_date(Store(out), load_manifest(Store(out)))
    batch = read_run(Store(out), manifest, lambda stored: stored.batch(range(manifest.cells.num_rows)))
    return {name: table.to_pandas() for name, table in summarise(batch, manifest.study).items()}


def assert_same_tables(out, other):
    found, expected = tables(out), tables(other)
    for name in expected:
        own, wanted = (both[name].drop(columns=list(TIMES), errors="ignore") for both in (found, expected))
        pd.testing.assert_frame_equal(own, wanted, check_exact=True, obj=name)


@contextmanager
def counting():
    """Yields the counts of the starts and sweeps that this process makes in the block."""
    made, init, run = {"start": 0, "sweep": 0}, MarkovChain.init, Kernel.run

    def counted_init(self, rng):
        made["start"] += 1
        return init(self, rng)

    def counted_run(self, draw, temperatures, rng):
        made["sweep"] += len(temperatures)
        return run(self, draw, temperatures, rng)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(MarkovChain, "init", counted_init)
        patch.setattr(Kernel, "run", counted_run)
        yield made
