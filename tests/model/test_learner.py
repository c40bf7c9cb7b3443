"""A learner in plain Python and compiled, against the same rule worked out by hand."""

from dataclasses import dataclass, replace

import cloudpickle
import numpy as np
import pytest

from tests.support.learners import (
    AllOrNone,
    Delta,
    FastAllOrNone,
    FastDelta,
    binary_trials,
    chances,
    coin_trials,
    delta,
    mixed_trials,
    predicted,
    solved,
)
from thali.model import Inference, Learner, Model, Objects, SettingError
from thali.model.trials import as_trials

TRAIN = coin_trials(30, without_feedback=[0, 11])
either_way = pytest.mark.parametrize("cls", [Delta, FastDelta])
random_either_way = pytest.mark.parametrize("cls", [AllOrNone, FastAllOrNone])


def by_hand(train, rate, salience=1.0):
    """Salience scales a step, which is as if the cues were scaled by its root."""
    return delta(train.values[:, :-1] * np.sqrt(salience), train.values[:, -1], rate)


@either_way
def test_forecasts_and_inner_values(cls):
    posterior, (values, inner) = solved(cls(rate=0.7), TRAIN), by_hand(TRAIN, 0.7)
    assert posterior.method == "exact" and list(posterior.inner) == ["error", "weights[0]", "weights[1]", "weights[2]"]
    np.testing.assert_allclose(np.exp(posterior.forecasts), np.column_stack([1 - values, values]))
    np.testing.assert_allclose(posterior.inner["error"], inner["error"])  # NaN where there was no feedback
    steps = 0.7 * np.nan_to_num(inner["error"]) * TRAIN.values[:, 1]
    np.testing.assert_allclose(posterior.inner["weights[1]"], steps.cumsum(), atol=1e-12)


@either_way
def test_a_batch_of_settings_with_a_vector_among_them(cls):
    rng = np.random.default_rng(0)
    batch = {"rate": rng.random(70), "salience": rng.dirichlet(np.ones(3), 70)}
    found = np.exp(cls().batch_forecasts(TRAIN, Inference(), list(batch))(batch))
    np.testing.assert_allclose(found[..., 1], [by_hand(TRAIN, *own)[0] for own in zip(*batch.values(), strict=True)])


@either_way
def test_test_items_are_forecast_after_training_and_teach_nothing(cls):
    test = binary_trials([[1, 0, 0, 1], [1, 0, 0, 1], [1, 1, 0, 0]])
    ones = [by_hand(binary_trials([*TRAIN.values, item]), 0.6)[0][-1] for item in test.values]
    expected = [ones[0], ones[1], 1 - ones[2]]
    np.testing.assert_allclose(predicted(cls(rate=0.6), TRAIN, test), expected)
    batch = cls().batch_predictions(TRAIN, test, Inference(), True, ["rate"])({"rate": np.array([0.1, 0.6])})
    np.testing.assert_allclose(np.exp(batch[1]), expected)


def test_what_a_learner_sees_of_a_table():
    table = mixed_trials(4, missing=0)
    table.values[:] = [[1, 2, 0.25, 0], [np.nan, np.nan, -3, np.nan], [1, 2, 0.25, 2], [0, 0, np.nan, 1]]
    design, cues, outcomes = as_trials(table)
    expected = [[1, 0, 0, 1, 0.25], [np.nan] * 4 + [-3], [1, 0, 0, 1, 0.25], [0, 1, 0, 0, np.nan]]
    np.testing.assert_array_equal(cues, expected)
    np.testing.assert_array_equal(design.stimuli, np.array(expected)[[0, 1, 3]])
    assert design[:4] == (5, 3, 4, 3) and design.dimension.tolist() == [0, 1, 1, 1, 2]
    assert outcomes.tolist() == [0, -1, 2, 1] and as_trials(table, 0.0).cues[1].tolist() == [0, 0, 0, 0, -3]


@either_way
def test_labelled_images_in_grey_levels(cls):
    rng = np.random.default_rng(0)
    images = Objects(rng.random((9, 2, 3)), labels=np.array([0, 1, -1, 1, 0, 0, 1, 1, 0]), categories=("a", "b"))
    expected, _ = delta(images.values.reshape(9, 6), np.where(images.labels < 0, np.nan, images.labels))
    np.testing.assert_allclose(chances(cls(), images)[:, 1], expected)


@random_either_way
def test_a_random_learner_gives_numpys_draws(cls):
    train = binary_trials([[1]] * 40)
    sampler = cls(chance=0.1).infer(train, Inference())
    state = sampler.init(np.random.default_rng(3))
    learned = np.maximum.accumulate(np.random.default_rng(int(state["seed"])).random(40) < 0.1)
    posterior = sampler.collect(sampler.advance(sampler.advance(state, 15), 25))
    assert not sampler.deterministic and posterior.method == "particles" and 0 < learned.sum() < 40
    np.testing.assert_array_equal(posterior.inner["knows"], learned)
    np.testing.assert_allclose(np.exp(posterior.forecasts[1:, 1]), 0.5 + 0.45 * learned[:-1])
    assert cls().batch_forecasts(train, Inference(), ["chance"]) is None


@random_either_way
def test_copies_of_a_run_keep_its_past_and_have_futures_of_their_own(cls):
    runs = cls(chance=0.2).infer(binary_trials([[1]] * 6), Inference()).learners(1500, np.random.default_rng(0))
    runs.present(range(2))
    knows = runs.inner()["knows"][:, -1].astype(bool)
    runs.select(np.where(knows, knows.argmax(), knows.argmin()))
    later = np.exp(runs.present(range(2, 6)))[..., 1]
    assert later.shape == runs.inner()["knows"].shape == (1500, 4) and np.allclose(later[knows], 0.95)
    np.testing.assert_allclose((later[~knows] > 0.9).mean(0), 1 - 0.8 ** np.arange(4), atol=0.05)


class Tally(Learner):
    """It uses all that compiled code must handle: helpers, options, constants, and attributes that change in kind."""

    prior: float = 1
    memory: int = 3
    rule: str = "mean"
    counts: list[float] = [0, 0, 0]  # noqa: RUF012

    offsets = (0.0, 0.5, 0.25)
    inner = ("spent", "grid")

    def __post_init__(self):
        self.floor = self.prior / 2

    def start(self, design):
        self.spent, self.last, self.recent, self.grid = 0, None, np.zeros(0, np.int64), np.zeros((2, 2))

    @property
    def size(self):
        return len(self.recent)

    @staticmethod
    def shares(weights):
        return weights / weights.sum()

    def forecast(self, cues):
        self.counts[0] += 0.125  # a forecast may change the learner
        weights = self.counts + self.floor + np.array([self.offsets[0], self.offsets[1], self.spent])
        for outcome in self.recent:
            weights[outcome] += 2.0 if self.rule == "mean" else 1.0
        if self.last is not None:
            weights[1] += np.clip(self.counts[1], 1.0, 3.0) * (self.last[0] > 0)
        return self.shares(weights)

    def update(self, cues, outcome):
        self.counts[outcome] += 1
        self.recent, self.last = np.append(self.recent, outcome)[-self.memory :], cues
        self.grid[1, 0] = self.size
        if self.counts.sum() > 20:  # too late for the first trials to show that this is no whole number
            self.spent += 0.25


class FastTally(Tally):
    compiled = True


@pytest.mark.slow
def test_compiled_code_does_what_python_does():
    train, test, settings = mixed_trials(60), mixed_trials(5, seed=1, missing=0), {"memory": 4, "counts": [1, 0, 2]}
    plain, fast = (solved(cls(**settings), train) for cls in (Tally, FastTally))
    np.testing.assert_allclose(fast.forecasts, plain.forecasts)
    np.testing.assert_equal(dict(fast.inner), dict(plain.inner))
    assert np.nanmax(fast.inner["grid[1,0]"]) == 4 and 0.25 in fast.inner["spent"]
    singly = [predicted(Tally(), train, replace(test, values=test.values[[item]]))[0] for item in range(5)]
    batch = {"prior": np.array([0.5, 4.0]), "memory": np.array([2.0, 7.0])}
    expected = [solved(Tally(prior=prior, memory=memory), train).forecasts for prior, memory in ((0.5, 2), (4, 7))]
    for cls in (Tally, FastTally):
        np.testing.assert_allclose(predicted(cls(), train, test), singly)
        np.testing.assert_allclose(cls().batch_forecasts(train, Inference(), list(batch))(batch), expected)


class HalfLife(Delta):
    """Its constructor overwrites a parameter, so making it again from its attributes would convert twice."""

    limit: float = 1.0

    def __post_init__(self):
        self.rate = 1 - 0.5 ** (1 / self.rate)
        if self.rate > self.limit:
            raise ValueError("too fast")


class FastHalfLife(HalfLife):
    compiled = True


@pytest.mark.parametrize("cls", [HalfLife, FastHalfLife])
def test_a_batch_gives_each_constructor_the_arguments_as_they_were_given(cls):
    batch = cls(rate=2).batch_forecasts(TRAIN, Inference(), ["limit"])
    found = np.exp(batch({"limit": np.array([0.5, 0.9])}))[..., 1]
    np.testing.assert_allclose(found, [by_hand(TRAIN, 1 - 0.5**0.5)[0]] * 2)
    with pytest.raises(ValueError, match="too fast"):
        batch({"limit": np.array([0.5, 0.1])})


@either_way
def test_a_batch_can_stop_early_and_gives_inner_values(cls):
    rates = np.linspace(0.05, 0.9, 300)  # more than are run at once
    batch = cls().batch_forecasts(TRAIN, Inference(), ["rate"])
    expected = np.array([by_hand(TRAIN, rate)[0][:17] for rate in rates])
    np.testing.assert_allclose(np.exp(batch({"rate": rates}, 17))[..., 1], expected)
    for name, values in solved(cls(rate=rates[200]), TRAIN).inner.items():
        np.testing.assert_allclose(batch.inner({"rate": rates}, 17)[name][200], values[:17])


class Shared(Learner):
    seen = []  # noqa: RUF012

    def start(self, design):
        pass

    def forecast(self, cues):
        return (sum(self.seen) + 1) / (len(self.seen) + 2)

    def update(self, cues, outcome):
        self.seen.append(outcome)


def test_data_on_the_class_is_not_carried_from_run_to_run():
    for _ in range(2):
        np.testing.assert_allclose(chances(Shared(), binary_trials([[1], [1], [0]]))[:, 1], [1 / 2, 2 / 3, 3 / 4])
    assert Shared.seen == []


def test_a_class_may_be_a_dataclass_or_write_its_own_constructor():
    @dataclass
    class Declared(Delta):
        rate: float = 0.5

    class Constructed(Delta):
        def __init__(self, speed=2.0):
            self.rate = 1 / speed

    for model in (Declared(), Constructed()):
        np.testing.assert_allclose(chances(model, TRAIN)[:, 1], by_hand(TRAIN, 0.5)[0])
    assert Constructed().batch_forecasts(TRAIN, Inference(), ["speed"]) is None


def test_randomness_is_noticed_behind_super():
    class Child(AllOrNone):
        def update(self, cues, outcome):
            super().update(cues, outcome)

    assert solved(Child(), TRAIN).method == "particles"


def test_a_setting_at_which_the_learner_is_undefined_spoils_no_other():
    class Constant(Delta):
        def forecast(self, cues):
            self.value = self.rate
            return self.rate

    found = Constant().batch_forecasts(TRAIN, Inference(), ["rate"])({"rate": np.array([0.25, 1.5])})
    assert np.allclose(np.exp(found[0]), [0.75, 0.25]) and np.isnan(found[1]).all()


CELL = """
import numpy as np
from thali.model import Learner

START = {start}

def chance(count):
    return count / {scale}

class Cell(Learner):
    compiled = True

    def start(self, design):
        self.count = START

    def forecast(self, cues):
        return chance(self.count)

    def update(self, cues, outcome):
        self.count += {step}
"""


def test_a_class_with_no_file_is_compiled_and_sent_and_no_edit_is_missed():
    train = binary_trials([[1], [1]])
    for start, scale, step in [(1, 10, 1), (2, 10, 1), (1, 20, 1), (1, 10, 3)]:
        scope = {"__name__": "__main__"}
        exec(CELL.format(start=start, scale=scale, step=step), scope)
        np.testing.assert_allclose(chances(scope["Cell"](), train)[:, 1], np.array([start, start + step]) / scale)
    sent = cloudpickle.dumps(scope["Cell"])
    assert b"numba" not in sent
    scope["START"] = 2  # as when another cell is run, and the class stays
    np.testing.assert_allclose(chances(scope["Cell"](), train)[:, 1], [0.2, 0.5])
    np.testing.assert_allclose(chances(cloudpickle.loads(sent)(), train)[:, 1], [0.1, 0.4])


def test_a_missing_cue_is_nan_unless_the_learner_says_otherwise():
    class Tolerant(Delta):
        missing_cue = 0.0

    train = binary_trials([[1, 1, 1], [np.nan, 1, 0], [1, 1, 1]])
    with pytest.raises(SettingError, match=r"on trial 2, Delta forecast NaN.*missing_cue = 0\.0"):
        solved(Delta(), train)
    np.testing.assert_allclose(
        chances(Tolerant(), train)[:, 1], by_hand(binary_trials(np.nan_to_num(train.values)), 0.3)[0]
    )


@pytest.mark.parametrize(
    ("train", "said"),
    [
        (replace(TRAIN, targets=()), "needs one target column"),
        (replace(mixed_trials(5), targets=(2,)), "column c needs two or more levels"),
        (Objects(np.zeros((3, 2, 2))), "images need labels"),
        (mixed_trials(5, missing=0), "must return a vector of 3 probabilities"),
    ],
)
def test_a_study_that_a_learner_cannot_take(train, said):
    with pytest.raises(SettingError, match=said):
        Delta().infer(train, Inference())


def test_a_test_item_needs_an_outcome():
    with pytest.raises(SettingError, match="each test item needs a value in column c3"):
        Delta().check_test(TRAIN, binary_trials([[1, 0, 0, np.nan]]))


def test_a_model_without_simulate_or_predict_says_so():
    class Bare(Model):
        def infer(self, train, inference):
            return Delta().infer(train, inference)

    with pytest.raises(SettingError, match="Bare has no method simulate"):
        Bare().simulate((2, 2), np.random.default_rng(0))
    with pytest.raises(SettingError, match="has test items, and Bare has no method predict"):
        Bare().check_test(TRAIN, TRAIN)
