"""Predictions of a mixture or of CrossCat, whose views are independent given a draw.

An item's entries are either asked about or given. Given entries are evidence about the draws too, so

    P(asked | given, training) = Σ_d P(given | d) P(asked | given, d) / Σ_d P(given | d)

and each draw's value carries its weight: their plain mean is the answer. Draws that are separate learners, as those of
local MAP are, keep equal weights. Under forgetting, a draw holds the `order` in which its objects came, and every item
is scored as if it came next.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from thali.core.objects import Objects
from thali.core.validate import SettingError
from thali.model.mixtures.forgetting import FadingCRP
from thali.model.mixtures.particles import new_particles
from thali.model.mixtures.scoring import Items, score_items
from thali.model.mixtures.subtable import select_columns, select_entries
from thali.model.partitions.conjugate import Columns
from thali.model.protocol import Arrays, Prediction


def _items(train: Objects, test: Objects, c: Columns) -> Items:
    if test.columns != train.columns:
        raise SettingError("model: the test items must have the same columns, or size, as the training objects")
    extends = np.full(len(test), -1, np.int64) if test.extends is None else np.array(test.extends, np.int64)
    if extends.shape != (len(test),) or extends.max() >= len(train):
        raise SettingError("model: a test item extends a training object that is not there")
    known = ~np.isnan(test.values)
    if (twice := known & (extends >= 0)[:, None] & ~np.isnan(train.values[extends.clip(0)])).any():
        item, j = np.argwhere(twice)[0]
        raise SettingError(
            f"model: column {train.columns[j].name} of test item {item + 1} is not held out: "
            f"training object {extends[item] + 1}, which it extends, has a value there"
        )
    is_target = np.isin(np.arange(known.shape[1]), train.targets)
    continuous = len(train.targets) == 1 and not c.levels[train.targets[0]]
    asks_target = (known & is_target).any(axis=1) | (continuous & (extends < 0))
    asked = is_target | ~asks_target[:, None]
    given, wanted = np.where(asked, np.nan, test.values), np.where(asked, test.values, np.nan)
    return Items(given, wanted, extends, int(train.targets[0]) if continuous else -1)


def _views(c: Columns, values: np.ndarray, items: Items, draw: Arrays) -> Iterator[tuple[Columns, np.ndarray, Items]]:
    c = c._replace(prior=draw.get("prior", c.prior))
    if "views" not in draw:
        yield c, values, items
        return
    for view in range(len(draw["labels"])):
        chosen = draw["views"] == view
        target = int(chosen[: items.target].sum()) if items.target >= 0 and chosen[items.target] else -1
        own, given, asked = (select_entries(table, chosen) for table in (values, items.given, items.asked))
        yield select_columns(c, chosen)[0], own, Items(given, asked, items.extends, target)


def predict(
    train: Objects, c: Columns, crp: FadingCRP, draws: Sequence[Arrays], test: Objects, new_clusters: bool
) -> Prediction:
    """`c` and the CRP's α serve for draws that have none of their own."""
    items, scores = _items(train, test, c), np.zeros((len(draws), 4, len(test)))
    for draw, totals in zip(draws, scores, strict=True):
        for view, (columns, values, entries) in enumerate(_views(c, train.values, items, draw)):
            labels = draw["labels"][view : view + 1].copy()
            order = draw.get("order", np.arange(len(train)))
            particles, seen = new_particles(columns, labels, int(labels.max()) + 2), order[labels[0, order] >= 0]
            alpha = float(draw["alphas"][view]) if "alphas" in draw else crp.alpha
            own_crp = crp._replace(alpha=alpha if new_clusters else 0.0)
            score_items(columns, values, particles, seen, own_crp, entries, totals)
    log_given, log_asked, means, variances = scores.transpose(1, 0, 2)
    if "own_learner" in draws[0]:
        log_given = np.zeros_like(log_given)
    log_weights = log_given - np.logaddexp.reduce(log_given) + np.log(len(draws))
    log_probability = np.where(np.isnan(items.asked).all(axis=1), 0.0, log_asked + log_weights)
    if items.target < 0:
        return Prediction(log_probability)
    weights = np.exp(log_weights)
    mean = np.average(means, 0, weights)
    sd = np.sqrt(np.average(variances + (means - mean) ** 2, 0, weights))
    return Prediction(log_probability, mean=np.tile(mean, (len(draws), 1)), sd=np.tile(sd, (len(draws), 1)))
