"""The mixture with forgetting, straight from its definition. Nothing is carried between trials, and nothing dropped."""

import math

import numpy as np
from scipy.special import logsumexp, softmax

from tests.support.mixtures.exact import own_prior, partitions


def log_entry(model, objects, j, value, past):
    """`past` holds the weight and the entry of each earlier object of the cluster."""
    past, column = [(weight, x) for weight, x in past if not math.isnan(x)], objects.columns[j]
    n = sum(weight for weight, _ in past)
    if math.isnan(value):
        return 0.0
    if column.type != "continuous":
        beta, same = own_prior(model, objects, j, "beta"), sum(weight for weight, x in past if x == value)
        return math.log((same + beta) / (n + beta * (len(column.levels) or 2)))
    mean, sd = own_prior(model, objects, j, "mean"), own_prior(model, objects, j, "sd")
    kappa, freedom = model.mean_weight + n, model.sd_weight + n
    centre = (model.mean_weight * mean + sum(weight * x for weight, x in past)) / kappa
    squares = sum(weight * (x - centre) ** 2 for weight, x in [*past, (model.mean_weight, mean)])
    width = (model.sd_weight * sd**2 + squares) * (1 + 1 / kappa)
    log_peak = math.lgamma((freedom + 1) / 2) - math.lgamma(freedom / 2) - math.log(math.pi * width) / 2
    return log_peak - (freedom + 1) / 2 * math.log(1 + (value - centre) ** 2 / width)


def log_row(model, objects, labels, k, row):
    """log P(row | cluster k), after the first objects, which have these labels."""
    members = [(weight, objects.values[s]) for s, weight in enumerate(weights(model, labels)) if labels[s] == k]
    return sum(log_entry(model, objects, j, x, [(w, own[j]) for w, own in members]) for j, x in enumerate(row))


def weights(model, labels):
    return [math.exp(-model.decay * (len(labels) - 1 - s)) for s in range(len(labels))]


def log_options(model, objects, labels, row):
    """log P(the next object is this row, and in each cluster). The last cluster is a new one."""
    sizes = [*np.bincount(np.array(labels, int), weights(model, labels)), model.alpha]
    with np.errstate(divide="ignore"):
        return np.log(np.divide(sizes, sum(sizes))) + [
            log_row(model, objects, labels, k, row) for k in range(len(sizes))
        ]


def log_joint(model, objects, labels):
    return sum(log_options(model, objects, labels[:t], objects.values[t])[k] for t, k in enumerate(labels))


def log_joints(model, objects, count):
    """Of each partition of the first objects."""
    return np.array([log_joint(model, objects, labels) for labels in partitions(count)])


def log_levels(model, objects, labels, row):
    """log P(the row's cues, and each level of its target | the labels)."""
    [target] = objects.targets
    levels = range(len(objects.columns[target].levels) or 2)
    rows = ([*row[:target], level, *row[target + 1 :]] for level in levels)
    return np.array([logsumexp(log_options(model, objects, labels, own)) for own in rows])


def forecast(model, objects, count, row):
    """Of the row's target, after the first objects, summed over their partitions."""
    levels = np.array([log_levels(model, objects, labels, row) for labels in partitions(count)])
    return softmax(logsumexp(log_joints(model, objects, count)[:, None] + levels, axis=0))


def local_map(model, objects):
    """The labels, and each trial's forecast."""
    labels, forecasts = (), []
    for row in objects.values:
        forecasts.append(softmax(log_levels(model, objects, labels, row)))
        labels += (int(log_options(model, objects, labels, row).argmax()),)
    return labels, np.array(forecasts)
