"""Gaussian-process regression at many settings at once, for fitting. The formulas are those of `regression`."""

from typing import Any

import numpy as np

from thali.model.functions.covariances import CovarianceParameters, covariance
from thali.model.functions.points import Points
from thali.model.functions.regression import JITTER, KernelModel
from thali.model.protocol import Arrays

VARIABLE = ("length_scale", "period", "degree", "amplitude", "noise")
AT_ONCE = 2**16  # covariances, so that they stay in the processor's cache


def posterior_means(model: KernelModel, batch: Arrays, points: Points, asked: np.ndarray) -> np.ndarray:
    """(settings, asked)"""
    values = np.array([model.values_in(batch, name) for name in VARIABLE])
    size = max(1, AT_ONCE // max(1, len(points.y) * (len(points.y) + len(asked))))
    return np.vstack(
        [_means(model, values[:, at : at + size], points, asked) for at in range(0, values.shape[1], size)]
    )


def _means(model: KernelModel, values: np.ndarray, points: Points, asked: np.ndarray) -> np.ndarray:
    columns: Any = values[..., None, None]
    length_scale, period, degree, amplitude, noise = columns
    parameters, count = CovarianceParameters(length_scale, period[..., None], degree), len(points.y)
    diagonal, means, log_joints = np.arange(count), [], []
    for kernel, log_prior in zip(model.kernels.values(), model.log_kernel_prior, strict=True):
        between = amplitude**2 * covariance(kernel, points.x[:, None], np.vstack([points.x, asked]), parameters)
        among = between[:, :, :count]
        among[:, diagonal, diagonal] = among[:, diagonal, diagonal] * (1 + JITTER) + noise[:, 0] ** 2
        weights = np.linalg.solve(among, points.y[None, :, None])[..., 0]
        means.append((weights[:, None] @ between[:, :, count:])[:, 0])
        if len(model.kernels) == 1:
            return means[0]
        log_joints.append(log_prior - 0.5 * (weights @ points.y + np.linalg.slogdet(among)[1]))
    return np.einsum("ks,ksm->sm", np.exp(log_joints - np.logaddexp.reduce(log_joints)), means)
