"""Moves are found by name, every move's file is registered, and no move stands in for another."""

import inspect
import pkgutil
import sys

import numpy as np
import pytest

from tests.support.features.general import CASES
from tests.support.features.helpers import FIXED, OBJECTS, only, packed_engine
from thali.model import Inference, Objects
from thali.model.features.gaussian import LinearGaussian
from thali.model.features.general import moves as general
from thali.model.features.general.engine import GeneralEngine
from thali.model.features.packed import moves as packed
from thali.model.features.packed.engine import PackedEngine
from thali.model.features.shared import edits
from thali.model.features.shared.draws import featureless
from thali.model.features.shared.edits.table import EDITS, edit_codes
from thali.model.features.shared.move_table import Move, MoveTable
from thali.model.features.shared.schedule import RESERVED, SweepSchedule, draw_tries
from thali.model.jit.decorators import entry, kernel
from thali.model.jit.random import new_stream

TABLES = {packed: PackedEngine.moves, general: GeneralEngine.moves, edits: EDITS}
every_table = pytest.mark.parametrize("package", TABLES, ids=["packed", "general", "edits"])


@every_table
def test_every_file_is_registered_under_its_own_name(package):
    files = {module.name for module in pkgutil.iter_modules(package.__path__)} - {"table", "edit"}
    assert files == set(TABLES[package].moves)
    for name, move in TABLES[package].moves.items():
        assert (move.function.__module__, move.function.__name__) == (f"{package.__name__}.{name}", name)


@every_table
def test_every_file_has_the_same_shape(package):
    signatures = set()
    for name, move in TABLES[package].moves.items():
        before, _, ratio = sys.modules[move.function.__module__].__doc__.partition("\n\nAcceptance ratio")
        assert "\n\nProposal: " in before and "R = " in ratio, f"{name} must give its proposal and its ratio"
        signatures.add(tuple(inspect.signature(move.function).parameters)[:-1])
    assert len(signatures) == 1


@every_table
def test_an_unknown_name_is_refused(package):
    with pytest.raises(ValueError, match=r"no move named 'swap'; the moves are birth_death, split_merge"):
        TABLES[package].tries({"swap": 1})


def test_a_move_that_only_another_engine_has_is_refused():
    with pytest.raises(ValueError, match="no move named 'exchange'"):
        GeneralEngine.moves.tries({"exchange": 1})


def test_an_edit_is_tried_a_whole_number_of_times():
    with pytest.raises(ValueError, match="'flip' must be tried a whole number"):
        edit_codes({"flip": 0.5})


def sweep_once(engine, schedule):
    empty = featureless(engine.spec.values[None], len(engine.pixels.values), 1)
    return engine.sweep(new_stream(np.random.default_rng(0)), schedule, empty, np.ones(1))


def test_a_number_that_has_no_move_fails_in_every_sweep():
    one_more = SweepSchedule(FIXED, np.append(only().tries, 1.0))
    with pytest.raises(ValueError, match="no move has this number"):
        sweep_once(packed_engine(OBJECTS, "none"), one_more)
    with pytest.raises(ValueError, match="no move has this number"):
        sweep_once(GeneralEngine(CASES["types"].model.spec(), CASES["types"].objects), only({"exchange": 1}))
    chain = LinearGaussian().infer(Objects(OBJECTS), Inference()).kernel
    with pytest.raises(ValueError, match="no move has this number"):
        chain.step(chain.first(None), 1.0, False, np.array([2 * len(EDITS.moves)]), np.ones(4, np.uint64))


@kernel
def double(x):
    return 2 * x


@kernel
def square(x):
    return x * x


TOY = MoveTable(
    {"square": Move(square, 1, directions=("up", "down")), "double": Move(double, 0, 2)}, ["double", "gone"]
)
_dispatch = TOY.dispatcher()


@entry
def dispatch(number, x):
    return _dispatch(number, (x,))


def test_each_name_reaches_its_own_function():
    assert [dispatch(TOY.number(name), 5) for name in ("double", "square")] == [10, 25]
    assert TOY.tries(TOY.mcmc_counts(shifted=True)).tolist() == [2, 0, 1]
    named = TOY.name_counts(np.array([[[3, 1], [4, 2]], [[0, 0], [0, 0]], [[5, 0], [0, 0]]]))
    np.testing.assert_equal(named, {"double": [7, 3], "up": [5, 0]})


@entry
def count_tries(schedule, stream, move):
    return draw_tries(schedule, stream, move, 1)


@pytest.mark.parametrize("tries", [0, 2])
def test_a_new_move_draws_no_random_number_where_it_is_not_tried(tries):
    schedule = SweepSchedule(FIXED, np.full(len(RESERVED) + 1, float(tries)))
    before = new_stream(np.random.default_rng(0))
    after = before.copy()
    assert count_tries(schedule, after, len(RESERVED)) == tries
    assert np.array_equal(before, after) == (tries == 0)
