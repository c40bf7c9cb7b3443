"""What a fit was asked and which tasks it ran: with the study and the store, all that its tables need.

These classes are stored by their field names. Each default is what held before the field existed.
"""

import math
import zlib
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from thali.analysis.fitting.bounds import Bounds
from thali.analysis.fitting.scale import Scale
from thali.analysis.fitting.space import Space
from thali.analysis.inputs import RISING

OWN_SECTIONS = ("model", "sampler", "anneal", "response")  # of the config: each candidate has its own
EXACT, ONE_RUN, EMULATED = "exact", "one run", "emulated"  # the methods
SEARCHED, FRESH = ("design", "refinement"), ("check", "repeat")  # the roles of points in an emulator, and outside it
PEOPLE = ""  # the study's own, in place of the model from which simulated ones come


@dataclass(frozen=True)
class Point:
    """Its role is design, refinement, check, repeat (the group's optimum again) or truth (a simulated person's)."""

    cell: int  # -1 for a truth that needs no task
    role: str
    values: Mapping[str, float]
    log_likelihood: float | None = None  # the group's, at the best response parameters


@dataclass(frozen=True)
class Copy:
    """A parameter in some of the conditions within a person, which `within` calls occasions."""

    of: str
    occasions: tuple[int, ...]


@dataclass(frozen=True)
class Candidate:
    """A model to be fitted."""

    name: str
    simulated: Mapping[str, Bounds] = field(default_factory=dict)  # the fitted keys that tasks depend on
    response: Mapping[str, Bounds] = field(default_factory=dict)  # those that they don't
    fixed: Mapping[str, float] = field(default_factory=dict)  # the other response parameters
    denominator: str = "total"  # of the Luce rule over test items: total, best or none
    background: bool = False  # whether an image's probability as independent pixels is divided out
    settings: Mapping[str, object] = field(default_factory=dict)  # what all its cells have
    defaults: Mapping[str, object] = field(default_factory=dict)  # its other settings, for the report
    exact: bool = False  # its tasks are deterministic
    points: tuple[Point, ...] = ()
    method: str = EMULATED
    identity: str = ""  # a hash of all that decides its fits, and so not of its name
    fits: Mapping[str, tuple[str, ...]] = field(default_factory=dict)  # each person's task, by where people come from
    errors: Mapping[str, tuple[float, ...]] = field(default_factory=dict)  # the emulator's for each of them, in nats
    group: str = ""  # the task that fits one setting to everybody
    predictors: Mapping[str, tuple[str, ...]] = field(default_factory=dict)  # a config key -> its terms, as a:b
    copies: Mapping[str, Copy] = field(default_factory=dict)  # by their names among the parameters
    link: str = RISING  # of the response rule

    @property
    def parameters(self) -> dict[str, Bounds]:
        return {**self.simulated, **self.response}

    @property
    def space(self) -> Space:
        return Space(self.simulated, self.response)

    def original(self, name: str) -> str:
        return self.copies[name].of if name in self.copies else name

    def copies_in(self, occasion: int) -> dict[str, str]:
        """For each parameter that has copies, the one that holds there."""
        return {copy.of: name for name, copy in self.copies.items() if occasion in copy.occasions}

    @property
    def undivided(self) -> "Candidate":
        simulated, response = (
            {self.original(name): bounds for name, bounds in own.items()} for own in (self.simulated, self.response)
        )
        return replace(self, simulated=simulated, response=response, copies={})

    @property
    def distinct_points(self) -> float:
        """Infinitely many, unless all that is simulated takes whole numbers."""
        return math.prod(
            bounds.high - bounds.low + 1 if bounds.whole else math.inf for bounds in self.simulated.values()
        )

    def with_role(self, *roles: str) -> list[Point]:
        return [point for point in self.points if point.role in roles]


@dataclass(frozen=True)
class Power:
    """The experiments that a recovery draws from its simulated participants."""

    effects: tuple[float, ...]
    sizes: tuple[int, ...]
    experiments: int
    correlation: float  # between a person's true parameters in two conditions


@dataclass(frozen=True)
class Search:
    candidates: tuple[Candidate, ...]
    scale: Scale
    folds: int = 5
    hold_out: str = "response"
    seed: int = 0
    participants: int = 0  # simulated for each model, in a recovery
    repeats: int = 1  # how often each of them gives every response
    draws: int = 500
    tolerance: float = 0.5
    group: bool = True
    within: tuple[str, ...] = ()  # the factors within a person on which some parameter depends
    pointwise_draws: int = 0
    spread: float = 1.0  # of simulated participants' true z
    power: Power | None = None

    def stream(self, *purpose: str) -> np.random.Generator:
        """So that a model's results don't depend on which others are fitted."""
        return np.random.default_rng([self.seed, zlib.crc32(repr(purpose).encode())])
