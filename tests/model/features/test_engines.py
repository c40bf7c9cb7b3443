"""Which engine runs a model."""

import subprocess
import sys

import pytest

from tests.support.features.general import pixels
from thali.model.features import IBP, TransformedIBP
from thali.model.features.engines import choose_engine
from thali.model.features.general.engine import GeneralEngine
from thali.model.features.packed.engine import PackedEngine

WIDE, GAPS, LABELLED = (pixels((1, 2), text) for text in ("10", "1?", "101"))
SQUARE, QUARTERS = pixels((2, 2), "1000"), [0, 90, 180, 270]


@pytest.mark.parametrize(
    ("model", "objects", "engine"),
    [
        (IBP(), WIDE, PackedEngine),
        (IBP(), LABELLED, PackedEngine),
        (IBP(), GAPS, PackedEngine),
        (IBP(coupling=0.5), WIDE, GeneralEngine),
        (TransformedIBP(), LABELLED, PackedEngine),
        (TransformedIBP(), GAPS, PackedEngine),
        (TransformedIBP(edges="clip"), WIDE, GeneralEngine),
        (TransformedIBP(rotations=[0, 90]), SQUARE, GeneralEngine),
        (TransformedIBP(rotations=[-90, 0, 90, 180], mirror="up_down"), SQUARE, PackedEngine),
        (TransformedIBP(rotations=QUARTERS, translations="none", edges="clip"), SQUARE, PackedEngine),
        (TransformedIBP(rotations=QUARTERS), WIDE, GeneralEngine),
        (TransformedIBP(rotations=QUARTERS, translations="horizontal"), SQUARE, GeneralEngine),
        (TransformedIBP(rotations=[0, 180], translations="horizontal", mirror="left_right"), WIDE, PackedEngine),
        (TransformedIBP(scales=[1, 2]), SQUARE, GeneralEngine),
    ],
)
def test_the_packed_engine_is_chosen_wherever_it_can_be(model, objects, engine):
    assert type(choose_engine(model.spec(), objects)) is engine


def test_importing_the_models_does_not_import_numba():
    models = "thali.model.features.franchise, thali.model.features.gaussian"
    subprocess.run([sys.executable, "-c", f"import sys, {models}; assert 'numba' not in sys.modules"], check=True)
