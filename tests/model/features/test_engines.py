"""Which engine runs a model, and which predicts its items."""

import subprocess
import sys

import pytest

from tests.support.features.general import pixels
from thali.model.features import IBP, TransformedIBP
from thali.model.features.engines import choose_engine
from thali.model.features.general.engine import GeneralEngine
from thali.model.features.packed.engine import PackedEngine

COMPLETE, GAPS, LABELLED = (pixels((1, 2), text) for text in ("10", "1?", "101"))


@pytest.mark.parametrize(
    ("model", "objects", "items", "engine"),
    [
        (IBP(), COMPLETE, None, PackedEngine),
        (IBP(), LABELLED, None, PackedEngine),
        (IBP(), GAPS, None, GeneralEngine),
        (IBP(), GAPS, GAPS, PackedEngine),
        (IBP(coupling=0.5), COMPLETE, COMPLETE, GeneralEngine),
        (TransformedIBP(), COMPLETE, None, PackedEngine),
        (TransformedIBP(), LABELLED, None, GeneralEngine),
        (TransformedIBP(), COMPLETE, GAPS, GeneralEngine),
        (TransformedIBP(), GAPS, COMPLETE, PackedEngine),
        (TransformedIBP(edges="clip"), COMPLETE, None, GeneralEngine),
        (TransformedIBP(rotations=[0, 90]), COMPLETE, None, GeneralEngine),
    ],
)
def test_the_packed_engine_is_chosen_wherever_it_can_be(model, objects, items, engine):
    assert type(choose_engine(model.spec(), objects, items)) is engine


def test_importing_the_models_does_not_import_numba():
    models = "thali.model.features.franchise, thali.model.features.gaussian"
    subprocess.run([sys.executable, "-c", f"import sys, {models}; assert 'numba' not in sys.modules"], check=True)
