"""Learners as a user would write them, and trials to give them."""

import numpy as np

from thali.model import Column, Inference, Learner, Objects


def logistic(x):
    return 1 / (1 + np.exp(-x))


class Delta(Learner):
    rate: float = 0.3
    salience: list[float] | None = None

    inner = ("error", "weights")

    def start(self, design):
        self.weights = np.zeros(design.n_cues)

    def forecast(self, cues):
        self.value = logistic(self.weights @ cues)
        return self.value

    def update(self, cues, outcome):
        self.error = outcome - self.value
        for cue in range(len(cues)):
            share = 1.0 if self.salience is None else self.salience[cue]
            self.weights[cue] += self.rate * share * self.error * cues[cue]


class FastDelta(Delta):
    compiled = True


class AllOrNone(Learner):
    """On each trial it may come to know what the outcome was, and it then expects that for good."""

    chance: float = 0.2

    inner = ("knows",)

    def start(self, design):
        self.knows, self.expected = False, np.full(1, 0.5)

    def forecast(self, cues):
        return self.expected[0]

    def update(self, cues, outcome):
        if not self.knows and self.rng.random() < self.chance:
            self.knows, self.expected[0] = True, 0.05 + 0.9 * outcome


class FastAllOrNone(AllOrNone):
    compiled = True


def delta(cues, outcomes, rate=0.3):
    weights, values = np.zeros(cues.shape[1]), np.empty(len(cues))
    for trial, outcome in enumerate(outcomes):
        values[trial] = logistic(weights @ cues[trial])
        if not np.isnan(outcome):
            weights += rate * (outcome - values[trial]) * cues[trial]
    return values, {"error": outcomes - values}


def binary_trials(rows):
    """The last column is the outcome."""
    values = np.array(rows, float)
    columns = tuple(Column(f"c{place}") for place in range(values.shape[1]))
    return Objects(values, kind="table", columns=columns, targets=(len(columns) - 1,))


def coin_trials(count, seed=0, without_feedback=()):
    """Three binary cues, of which the first tells the outcome four times in five."""
    rng = np.random.default_rng(seed)
    cues = rng.integers(2, size=(count, 3))
    outcomes = (cues[:, 0] ^ (rng.random(count) < 0.2)).astype(float)
    outcomes[list(without_feedback)] = np.nan
    return binary_trials(np.column_stack([cues, outcomes]))


def mixed_trials(count, seed=0, missing=0.1):
    """A binary, a categorical and a continuous cue, some missing, and an outcome of three levels, some withheld."""
    rng = np.random.default_rng(seed)
    values = np.column_stack([rng.integers(size, size=count) for size in (2, 3, 1, 3)]).astype(float)
    values[:, 2] = rng.random(count)
    values[:, 3] = np.where(rng.random(count) < 0.7, values[:, 1], values[:, 3])
    values[rng.random(values.shape) < missing] = np.nan
    three = ("x", "y", "z")
    columns = (
        Column("a"),
        Column("b", "categorical", three),
        Column("c", "continuous"),
        Column("t", "categorical", three),
    )
    return Objects(values, kind="table", columns=columns, targets=(3,))


def solved(model, train, seed=0):
    sampler = model.infer(train, Inference())
    return sampler.collect(sampler.advance(sampler.init(np.random.default_rng(seed)), sampler.steps))


def chances(model, train, seed=0):
    return np.exp(solved(model, train, seed).forecasts)


def predicted(model, train, test, seed=0):
    draws = solved(model, train, seed).draws
    return np.exp(model.predict(train, draws, test, True, np.random.default_rng(1)).log_probability[0])
