"""Arguments for tests, and their strengths counted among simulated properties."""

from collections.abc import Sequence

import numpy as np

from thali.core.objects import Arguments, Objects

Argument = tuple[Sequence[int], Sequence[int], Sequence[int]]  # the entities having, lacking and concluded about


def arguments(entities: int, listed: Sequence[Argument]) -> Objects:
    having, lacking, conclusion = (
        np.array([np.isin(np.arange(entities), own) for own in role]) for role in zip(*listed, strict=True)
    )
    return Arguments(having, lacking, conclusion, np.ones_like(having)).as_test(tuple(map(str, range(len(listed)))))


def counted(properties: np.ndarray, listed: Sequence[Argument]) -> tuple[np.ndarray, np.ndarray]:
    """Of the rows of `properties` that fit the premises, the share that fit the conclusion, and its error."""
    shares, counts = [], []
    for having, lacking, conclusion in listed:
        fitting = properties[properties[:, list(having)].all(1) & ~properties[:, list(lacking)].any(1)]
        shares.append(fitting[:, list(conclusion)].all(1).mean())
        counts.append(len(fitting))
    share = np.array(shares)
    return share, np.sqrt(share * (1 - share) / counts)


def pooled(log_probability: np.ndarray) -> np.ndarray:
    return np.exp(log_probability).mean(0)
