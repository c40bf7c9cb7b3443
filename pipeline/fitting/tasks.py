"""One fit as a task: a person's, a rough first one of theirs, or the whole group's."""

import time
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
from threadpoolctl import threadpool_limits

from thali.analysis.fitting import methods
from thali.analysis.fitting.emulator import Emulator
from thali.analysis.fitting.errors import Unfittable
from thali.analysis.fitting.evaluator import Evaluator, Remember, compute
from thali.analysis.fitting.fitted import Fit
from thali.analysis.fitting.group import fit_group
from thali.analysis.fitting.person import Person
from thali.analysis.fitting.record import Record, every_trial, record_learner, record_surface
from thali.analysis.fitting.search import ONE_RUN, Candidate, Search
from thali.analysis.fitting.stochastic import LearnerLikelihood
from thali.analysis.fitting.stochastic_fit import Lattice, fit_learner
from thali.analysis.fitting.stochastic_group import fit_group_of_learners
from thali.analysis.fitting.surface import Surface, emulated, evaluated
from thali.pipeline.config.class_source import ClassSource
from thali.pipeline.execution.rows import size_of
from thali.pipeline.execution.runner import Computation, Paused
from thali.pipeline.fitting.evaluator import ModelEvaluator
from thali.pipeline.fitting.journal import Journal, OutOfTime
from thali.pipeline.fitting.own_likelihood import activate
from thali.pipeline.planning.task import TaskSpec
from thali.pipeline.store.schemas import Rows

Kind = Literal["person", "scout", "group"]
SETTINGS_A_DRAW = 30  # about so many are evaluated, which serves for showing progress


def make_fit(
    kind: Kind,
    search: Search,
    candidate: Candidate,
    person: Person,
    model: Evaluator | Emulator,
    rng: np.random.Generator,
    remember: Remember = compute,
) -> Fit:
    scale, draws = search.scale, search.draws
    if candidate.method == ONE_RUN:
        assert not isinstance(model, Emulator)
        if kind == "group":
            return fit_group_of_learners(candidate, scale, person, model, draws, rng, remember)
        return fit_learner(LearnerLikelihood(candidate, scale, person, model), draws, search.seed, rng, remember)
    surface = Surface(candidate, scale, person, emulated(model) if isinstance(model, Emulator) else evaluated(model))
    if kind == "scout":
        fit = methods.scout(surface, rng, remember)
    else:
        fit = (fit_group if kind == "group" else methods.fit_person)(surface, draws, rng, remember)
    return methods.with_jackknife(fit, surface, model) if isinstance(model, Emulator) else fit


def make_record(
    search: Search,
    candidate: Candidate,
    person: Person,
    model: Evaluator | Emulator,
    fit: Fit,
    rng: np.random.Generator,
) -> Record:
    scale, kept = search.scale, search.pointwise_draws
    if isinstance(model, Emulator):
        return record_surface(Surface(candidate, scale, person.counted, emulated(model)), None, fit.z, kept)
    if candidate.method != ONE_RUN:
        return record_surface(Surface(candidate, scale, every_trial(person), evaluated(model)), model, fit.z, kept)
    learner = LearnerLikelihood(candidate, scale, every_trial(person), model)
    return record_learner(learner, Lattice.usual(learner, search.seed), fit.z, kept, rng)


@dataclass(eq=False)
class FitTask(Computation):
    key: str
    seed: int  # it does not depend on how much is stored, as the key does
    spec: TaskSpec
    kind: Kind
    search: Search  # without its candidates
    candidate: Candidate
    participant: str | None
    person: Person
    model: ModelEvaluator | Emulator
    own_likelihood: ClassSource | None = None
    noun = "fit"

    @property
    def family(self) -> str:
        return f"{self.candidate.name}, {'the group' if self.kind == 'group' else 'a participant'}"

    def describe(self) -> dict[str, Any]:
        participant = "the whole group" if self.kind == "group" else self.participant
        return {"model": self.candidate.name, "participant": participant, "seed": self.search.seed}

    def run(self, paused: Paused | None, deadline: float) -> Rows | Paused:
        """The fit is stored as named vectors, in the table that holds a chain's draws."""
        now, started, clock = replace(paused or Paused(1)), time.monotonic(), time.process_time()
        if self.own_likelihood:
            activate(self.own_likelihood)
        journal, rng = Journal(now.state, deadline), np.random.default_rng(self.seed)
        try:
            with threadpool_limits(1):  # sums then come out the same in a worker and in the driver
                fit = make_fit(self.kind, self.search, self.candidate, self.person, self.model, rng, journal)
                vectors = fit.to_vectors()
                if self.kind == "person" and not self.search.participants:
                    vectors |= make_record(self.search, self.candidate, self.person, self.model, fit, rng).to_vectors()
        except OutOfTime:
            now.state, now.done = journal.state(), journal.settings
            now.steps = max(SETTINGS_A_DRAW * self.search.draws, now.done * 9 // 8 + 1)
            now.sampling_seconds += time.process_time() - clock
            now.wall_seconds += time.monotonic() - started
            return now
        except Unfittable as error:
            if raised := getattr(self.model, "last_error", ""):
                raise Unfittable(f"{error}. The model raised {raised}") from None
            raise
        rows: Rows = {"draws": [(self.key, name, values, True) for name, values in vectors.items()]}
        seconds = now.sampling_seconds + time.process_time() - clock
        return rows | {"tasks": [(self.key, "fit", False, seconds, 0.0, None, "none", 0, size_of(rows))]}
