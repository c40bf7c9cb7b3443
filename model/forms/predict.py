"""More entries of the table: each is normal, given the entries that its feature has."""

import numpy as np
from scipy.special import log_ndtr

from thali.core.objects import Objects
from thali.model.forms.data import TableScale


def _given_the_rest(covariances: np.ndarray, feature: np.ndarray, entity: int) -> tuple[np.ndarray, np.ndarray]:
    """The entity's mean and standard deviation under each draw."""
    others = np.flatnonzero(~np.isnan(feature) & (np.arange(len(feature)) != entity))
    across = covariances[:, others, entity]
    slopes = np.linalg.solve(covariances[:, others[:, None], others], across[..., None])[..., 0]
    return slopes @ feature[others], np.sqrt(covariances[:, entity, entity] - (slopes * across).sum(1))


def log_entries(covariances: np.ndarray, train: Objects, test: Objects, scale: TableScale) -> np.ndarray:
    """(draws, items). A binary entry is 1 if its normal value is over a half. An item's targets count alone."""
    assert test.extends is not None
    features, logs = (train.values - scale.centre) / scale.unit, np.zeros((len(covariances), len(test)))
    for item, (row, entity) in enumerate(zip(test.values, test.extends.tolist(), strict=True)):
        given = np.flatnonzero(~np.isnan(row)).tolist()
        for column in [column for column in given if column in test.targets] or given:
            mean, sd = _given_the_rest(covariances, features[:, column], entity)
            mean, sd = scale.centre + scale.unit * mean, scale.unit * sd
            if train.columns[column].type == "binary":
                logs[:, item] += log_ndtr((2 * row[column] - 1) * (mean - 0.5) / sd)
            else:
                logs[:, item] -= ((row[column] - mean) / sd) ** 2 / 2 + np.log(sd * np.sqrt(2 * np.pi))
    return logs
