"""One person's fit under one model: what a task computes, and the store keeps."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import NamedTuple

import numpy as np

from thali.analysis.fitting.importance import Sample, effective
from thali.analysis.fitting.mixture import systematic

REVISION = "1"  # part of every fit's key. It changes whenever a fit's numbers do.
STORED_A_DRAW = 2  # equally weighted draws that are kept for each effective one that was asked for
MOST_FOLDS_WITH_DRAWS = 50
SHAPE = "{}.shape"


def _nothing() -> np.ndarray:
    return np.empty(0)


@dataclass(frozen=True, eq=False)
class Fit:
    """Errors are Monte Carlo standard errors, in nats."""

    z: np.ndarray  # (draws, dimensions)
    effective_draws: float
    log_evidence: float
    log_evidence_error: float
    by_fold: np.ndarray  # log P(the fold | the other folds); or, where there are none, the evidence
    held_out_error: float
    fold_means: np.ndarray  # (folds, dimensions): the mean of z without each
    fold_z: np.ndarray = field(default_factory=_nothing)  # (folds, draws, dimensions)
    best: np.ndarray = field(default_factory=_nothing)  # the maximum, in the unit cube
    log_likelihood: float = np.nan
    log_likelihood_error: float = np.nan
    impossible: float = 0.0  # the share of the prior in which the likelihood is 0 or undefined
    shared_error: float = 0.0  # from simulations that other people's fits use too
    simulation_variance: np.ndarray = field(default_factory=_nothing)  # (dimensions,), in z
    bins: np.ndarray = field(default_factory=_nothing)  # as `checks` lays them out
    panels: np.ndarray = field(default_factory=_nothing)

    @property
    def held_out(self) -> float:
        return float(self.by_fold.sum())

    @classmethod
    def of(cls, sample: Sample, draws: int, impossible: float, rng: np.random.Generator) -> "Fit":
        """The errors are by the delta method, from each cluster's share of each target."""
        weights, clusters, evidence = sample.weights, sample.cluster_weights, sample.log_evidence
        evenly = clusters[0] - 1 / clusters.shape[1]
        influence = (clusters[0] - clusters[1:]).sum(0) if len(clusters) > 1 else evenly
        kept = weights[1:] if len(weights) <= 1 + MOST_FOLDS_WITH_DRAWS else ()
        return cls(
            z=sample.z[rng.permutation(systematic(weights[0], STORED_A_DRAW * draws))],
            effective_draws=float(effective(clusters[0])),
            log_evidence=float(evidence[0]),
            log_evidence_error=float(np.linalg.norm(evenly)),
            by_fold=evidence[0] - evidence[1:] if len(evidence) > 1 else evidence,
            held_out_error=float(np.linalg.norm(influence)),
            fold_means=weights[1:] @ sample.z,
            fold_z=np.array([sample.z[systematic(own, draws // 2)] for own in kept]),
            impossible=impossible,
            simulation_variance=np.zeros(sample.z.shape[1]),
        )

    def to_vectors(self) -> dict[str, np.ndarray]:
        arrays = {own.name: np.asarray(getattr(self, own.name), float) for own in fields(self)}
        shapes = {SHAPE.format(name): np.array(array.shape, float) for name, array in arrays.items() if array.ndim}
        return {name: array.ravel() for name, array in arrays.items()} | shapes

    @classmethod
    def from_vectors(cls, vectors: Mapping[str, np.ndarray]) -> "Fit":
        def restored(name: str) -> np.ndarray | float:
            shape = vectors.get(SHAPE.format(name))
            return float(vectors[name][0]) if shape is None else vectors[name].reshape(shape.astype(int))

        return cls(**{own.name: restored(own.name) for own in fields(cls)})  # type: ignore[arg-type]


class Fits(NamedTuple):
    """One model's. None stands for a fit that failed or has not been made."""

    people: Sequence[Fit | None]
    group: Fit | None = None
