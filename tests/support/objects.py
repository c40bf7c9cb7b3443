import numpy as np

from thali.model import Column, Inference, Objects


def table(rows, columns=None, targets=()):
    rows = np.array(rows, float)
    return Objects(rows, (), "table", columns or tuple(Column(f"c{i}") for i in range(rows.shape[1])), targets)


def learn(model, train, inference=None, seed=0):
    sampler = model.infer(train, inference or Inference())
    return sampler.collect(sampler.advance(sampler.init(np.random.default_rng(seed)), sampler.steps))


def predict(model, train, test, inference=None, seed=0):
    """Each item's log probability, pooled over the draws."""
    draws = learn(model, train, inference, seed).draws
    logs = model.predict(train, draws, test, True, np.random.default_rng(seed)).log_probability
    return np.logaddexp.reduce(logs, axis=0) - np.log(len(logs))
