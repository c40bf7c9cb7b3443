"""What a user asks of inference: the fields of these classes are the keys of the `sampler` and `anneal` groups."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from thali.core.validate import (
    SettingError,
    require_at_most,
    require_choice,
    require_count,
    require_count_within,
    require_within,
)

ADDED_LATER = {"added_later": True}  # a field's metadata: at its default, it is no part of a task's key
MOST_ORDERS = 100_000
MOST_REPLICAS, MOST_PASSES = 1000, 1_000_000
MOST_PARTICLES = 10_000_000
MOST_TRACED_SWEEPS = 100_000_000  # each traced quantity takes 8 bytes for each

# A resampling scheme is a choice among three ways to lower the variance, which `inference/resampling.py` explains.
WHOLE_COPIES, STRATA, ONE_UNIFORM = 1, 2, 4
RESAMPLING = {"systematic": STRATA | ONE_UNIFORM, "stratified": STRATA, "residual": WHOLE_COPIES, "multinomial": 0}

# Local MAP's rules for ties, with the numbers by which compiled code knows them.
OLDEST, NEWEST, RANDOM = range(3)
TIES = {"oldest": OLDEST, "newest": NEWEST, "random": RANDOM}

# The temperatures at some of the `cooling` sweeps in which it falls from `start` to 1.
SCHEDULES: dict[str, Callable[[float, np.ndarray, int], np.ndarray]] = {
    "none": lambda start, sweeps, cooling: np.ones(len(sweeps)),
    "linear": lambda start, sweeps, cooling: start + (1 - start) * sweeps / cooling,
    "geometric": lambda start, sweeps, cooling: start ** (1 - sweeps / cooling),
    "logarithmic": lambda start, sweeps, cooling: start / (1 + (start - 1) * np.log1p(sweeps) / np.log1p(cooling)),
}


@dataclass(frozen=True)
class Anneal:
    """A temperature schedule. The likelihood is raised to 1/T, and T falls to 1 within burn-in.

    With s the share of the cooling that is done, T is:

    linear: start + (1 − start) s;  geometric: start^(1 − s);  logarithmic: 1/T rises with log(1 + sweep).
    """

    schedule: str = "none"
    start: float = 1.0

    def __post_init__(self) -> None:
        require_choice("anneal.schedule", self.schedule, SCHEDULES)
        require_within("anneal.start", self.start, 1)

    @property
    def is_active(self) -> bool:
        return self.schedule != "none" and self.start > 1

    def temperatures(self, first: int, stop: int, burn_in: int) -> np.ndarray:
        """T for the sweeps first to stop − 1. Cooling takes four fifths of burn-in, so the chain settles at T = 1."""
        temperatures = np.ones(stop - first)
        cooling = burn_in - burn_in // 5
        if not self.is_active or first >= cooling:
            return temperatures
        sweeps = np.arange(first, min(stop, cooling))
        temperatures[: len(sweeps)] = SCHEDULES[self.schedule](self.start, sweeps, cooling)
        return temperatures


@dataclass(frozen=True)
class ChainSettings:
    sweeps: int = 1000
    burn_in: int | None = None  # a fifth of the sweeps
    thin: int = 1
    init: str | Mapping[str, np.ndarray] = "empty"  # a named start, or the arrays of an .npz file
    evidence: int = field(default=0, kw_only=True, metadata=ADDED_LATER)  # passes to spend on the log evidence

    def __post_init__(self) -> None:
        require_count_within("sampler.evidence", self.evidence, 0, MOST_TRACED_SWEEPS)
        require_count("sampler.sweeps", self.sweeps, 1)
        require_count("sampler.thin", self.thin, 1)
        if self.burn_in is not None:
            require_count("sampler.burn_in", self.burn_in, 0)
        if self.dropped >= self.sweeps:
            raise SettingError(
                f"sampler.burn_in ({self.burn_in}) must be less than sampler.sweeps ({self.sweeps}), "
                "which counts burn-in too"
            )
        if (kept := (self.sweeps - self.dropped) // self.thin) > MOST_TRACED_SWEEPS:
            raise SettingError(
                f"sampler.sweeps={self.sweeps} would keep {kept:,} draws of each quantity, and the limit is "
                f"{MOST_TRACED_SWEEPS:,}. Lower it, or raise sampler.thin."
            )

    @property
    def dropped(self) -> int:
        return self.sweeps // 5 if self.burn_in is None else self.burn_in


@dataclass(frozen=True)
class Gibbs(ChainSettings):
    """The published sweep."""

    split_merge_every: int = 0

    def __post_init__(self) -> None:
        super().__post_init__()
        require_count("sampler.split_merge_every", self.split_merge_every, 0)


@dataclass(frozen=True)
class MCMC(Gibbs):
    """The best valid moves that the model has."""

    init: str | Mapping[str, np.ndarray] = "search"
    split_merge_every: int = 1
    # With neither of these, pilot runs choose both.
    replicas: int | None = field(default=None, metadata=ADDED_LATER)
    passes: int | None = field(default=None, metadata=ADDED_LATER)  # of each replica in a sweep

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.replicas is not None:
            require_count_within("sampler.replicas", self.replicas, 1, MOST_REPLICAS)
        if self.passes is not None:
            require_count_within("sampler.passes", self.passes, 1, MOST_PASSES)


@dataclass(frozen=True)
class Particle:
    """A particle filter over the training objects."""

    particles: int = 100
    resampling: str = "systematic"
    resample_below: float = 0.5  # resample when the ESS is under this share of the particles
    refresh: int = 1  # refresh sweeps after each object
    revise: bool = False  # whether refresh sweeps may change what earlier objects own
    shuffle: bool = False  # a new presentation order for each replicate

    def __post_init__(self) -> None:
        require_count("sampler.particles", self.particles, 1)
        require_at_most("sampler.particles", self.particles, MOST_PARTICLES)
        require_choice("sampler.resampling", self.resampling, RESAMPLING)
        require_within("sampler.resample_below", self.resample_below, 0, 1)
        require_count("sampler.refresh", self.refresh, 0)


@dataclass(frozen=True)
class LocalMAP:
    """Each object in turn joins its most probable cluster, for good (Anderson 1991)."""

    shuffle: bool = False  # random presentation orders, in place of the study's
    orders: int = 1  # how many a replicate averages over; if there are no more than this, each is taken once
    ties: str = "oldest"  # which of several equally probable clusters is joined; a new cluster is the newest

    def __post_init__(self) -> None:
        require_count_within("sampler.orders", self.orders, 1, MOST_ORDERS)
        require_choice("sampler.ties", self.ties, TIES)


@dataclass(frozen=True)
class Inference:
    """A sampler's settings, and how much it is to keep."""

    sampler: ChainSettings | Particle | LocalMAP = field(default_factory=MCMC)
    anneal: Anneal = field(default_factory=Anneal)
    draws: int = 50  # the most draws kept for predictions; 0 where there is nothing to predict
    feature_draws: int = 25  # the most draws whose features are stored, beside the best one

    def canonical(self) -> "Inference":
        """The same inference with defaults filled in and ignored settings reset, so that equal work compares equal."""
        if isinstance(self.sampler, LocalMAP) and not self.sampler.shuffle:
            return replace(self, sampler=replace(self.sampler, orders=1), anneal=Anneal())
        if not isinstance(self.sampler, ChainSettings):
            return replace(self, anneal=Anneal())
        anneal = self.anneal if self.anneal.is_active and self.sampler.dropped else Anneal()
        return replace(self, sampler=replace(self.sampler, burn_in=self.sampler.dropped), anneal=anneal)
