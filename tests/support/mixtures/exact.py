"""Exact answers by enumerating partitions. Nothing here shares code with the samplers."""

import itertools
from functools import cache

import numpy as np
from scipy.special import gammaln, logsumexp, softmax
from scipy.stats import multivariate_t

from thali.model import Column, Objects

NAN = np.nan
COLUMNS = (Column("lit"), Column("hue", "categorical", ("r", "g", "b")), Column("size", "continuous"))
PRIORS = {"beta": 0.6, "mean": 0.5, "sd": 0.8, "mean_weight": 0.4, "sd_weight": 5.0}


def table(rows, columns=COLUMNS, **fields):
    return Objects(np.array(rows, float), kind="table", columns=columns, **fields)


MIXED = table([[1, 0, 0.1], [1, NAN, 0.4], [0, 2, 2.5], [0, 2, NAN]])


@cache
def partitions(n):
    """All of them, each numbered by first appearance."""
    return [()] if n == 0 else [(*rest, k) for rest in partitions(n - 1) for k in range(max(rest, default=-1) + 2)]


def canonical(labels):
    numbers = {}
    return tuple(numbers.setdefault(label, len(numbers)) for label in labels)


def log_crp(labels, alpha):
    return sum(np.log((labels[:i].count(k) or alpha) / (i + alpha)) for i, k in enumerate(labels))


def own_prior(model, objects, j, name):
    """Column j's beta, mean or sd."""
    if j in objects.targets:
        return (name == "beta" and model.target_beta) or getattr(model, name)
    continuous = [column.type == "continuous" for column in objects.columns]
    place = sum(continuous[i] == continuous[j] and i not in objects.targets for i in range(j))
    return each[place] if (each := getattr(model, f"{name}s")) else getattr(model, name)


def log_entries(model, objects, j, rows):
    """log P(these rows' entries of column j | they share a cluster)."""
    entries = objects.values[rows, j]
    entries, column = entries[~np.isnan(entries)], objects.columns[j]
    if not len(entries):
        return 0.0
    if column.type == "continuous":
        mean, sd = own_prior(model, objects, j, "mean"), own_prior(model, objects, j, "sd")
        shape = sd**2 * (np.eye(len(entries)) + 1 / model.mean_weight)
        return multivariate_t(np.full(len(entries), mean), shape, df=model.sd_weight).logpdf(entries)
    beta = own_prior(model, objects, j, "beta")
    counts = np.bincount(entries.astype(int), minlength=len(column.levels) or 2)
    total = beta * len(counts)
    return gammaln(total) - gammaln(total + len(entries)) + (gammaln(beta + counts) - gammaln(beta)).sum()


def log_likelihoods(model, objects):
    """(partitions, columns)"""
    block = cache(lambda j, rows: log_entries(model, objects, j, list(rows)))
    clusters = [[tuple(np.flatnonzero(np.equal(z, k))) for k in set(z)] for z in partitions(len(objects))]
    return np.array([[sum(block(j, rows) for rows in z) for j in range(len(objects.columns))] for z in clusters])


def log_priors(n, alpha):
    return np.array([log_crp(labels, alpha) for labels in partitions(n)])


def log_joints(model, objects, inverse_temperature=1.0):
    return log_priors(len(objects), model.alpha) + inverse_temperature * log_likelihoods(model, objects).sum(axis=1)


def posterior(model, objects, inverse_temperature=1.0):
    return softmax(log_joints(model, objects, inverse_temperature))


def log_evidence(model, objects):
    return logsumexp(log_joints(model, objects))


def crosscat_joints(model, objects, inverse_temperature=1.0):
    """{(each column's view, each view's partition): log joint}, for fixed hyperparameters."""
    rows, found = partitions(len(objects)), {}
    likelihoods, priors = inverse_temperature * log_likelihoods(model, objects), log_priors(len(objects), model.alpha)
    for views in partitions(len(objects.columns)):
        for picks in itertools.product(range(len(rows)), repeat=max(views) + 1):
            likelihood = sum(likelihoods[picks[view], j] for j, view in enumerate(views))
            state = views, tuple(rows[pick] for pick in picks)
            found[state] = log_crp(views, model.view_alpha) + priors[list(picks)].sum() + likelihood
    return found


def with_rows(objects, *rows):
    return table([*objects.values, *rows], objects.columns, targets=objects.targets)


def count_partitions(labels):
    index = {z: place for place, z in enumerate(partitions(len(labels[0])))}
    return np.bincount([index[canonical(z)] for z in np.asarray(labels).tolist()], minlength=len(index))
