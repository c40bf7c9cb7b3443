"""What a fit and a recovery share at the start: the responses, the models, and the tasks that are planned for them."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from thali.analysis.fitting.coefficients import design_for
from thali.analysis.fitting.emulation import Emulation
from thali.analysis.fitting.emulator import Emulator
from thali.analysis.fitting.errors import Unfittable
from thali.analysis.fitting.fitted import REVISION
from thali.analysis.fitting.person import Person, everybody, people_of
from thali.analysis.fitting.power import experiment_design
from thali.analysis.fitting.questions import locate
from thali.analysis.fitting.responses import Responses, arrange, scale_of, usual_hold_out
from thali.analysis.fitting.search import EMULATED, PEOPLE, Candidate, Point, Power, Search
from thali.analysis.fitting.space import key_of
from thali.analysis.fitting.stand_ins import GROUP, assign_sessions, sessions, with_trials
from thali.analysis.fitting.within import occasions_of, with_conditions_by_level, with_copies
from thali.analysis.inputs import SURPRISAL
from thali.core.study import RESPONSE, Study
from thali.pipeline.config.section import build_section
from thali.pipeline.errors import InputError, suggestion
from thali.pipeline.execution.session import Session
from thali.pipeline.fitting.candidates import read_candidates, swept_numbers
from thali.pipeline.fitting.design import first_points
from thali.pipeline.fitting.evaluator import ModelEvaluator
from thali.pipeline.fitting.method import cell_at, choose_method
from thali.pipeline.fitting.own_likelihood import activate, find_likelihood, try_likelihood
from thali.pipeline.fitting.predictors import with_predictors, within_factors
from thali.pipeline.fitting.settings import FitSettings, RecoverSettings
from thali.pipeline.fitting.tasks import FitTask, Kind
from thali.pipeline.fitting.vectors import middle
from thali.pipeline.planning.task import digest, fingerprint, task_seed

SEARCH = "search"  # its name among the details of a manifest
MOST_SIMULATED_RESPONSES = 5_000_000


@contextmanager
def refusals_as_input_errors() -> Iterator[None]:
    try:
        yield
    except Unfittable as error:
        raise InputError(str(error)) from None


def human_rows(study: Study, participants: int, repeats: int, power: Power | None) -> pd.DataFrame:
    """The study's own, or those of so many simulated participants."""
    if participants:
        table = sessions(study)
        if len(table) * participants * repeats > MOST_SIMULATED_RESPONSES * table["participant"].nunique():
            raise InputError(
                f"recover.participants and recover.repeats make over {MOST_SIMULATED_RESPONSES:,} responses"
            )
        return assign_sessions(table, participants, repeats, in_proportion=power is not None)
    if study.human is None:
        raise InputError(
            f"the study {study.name} has no human data to fit. Give human.path=FILE, or try thali recover."
        )
    return study.human


def _by_group(candidates: Sequence[Candidate]) -> dict[str, list[str]]:
    """What power is worked out for by default: each of a model's own parameters, in two groups."""
    return {key_of(name): [GROUP] for own in candidates for name in own.simulated or own.response}


class Problem:
    """Checks all input, and writes nothing."""

    @refusals_as_input_errors()
    def __init__(self, session: Session, recovery: bool = False) -> None:
        self.session = session
        experiment = self.experiment = session.experiment
        settings = self.settings = build_section(FitSettings, "fit", experiment.section("fit"))
        asked = build_section(RecoverSettings, "recover", experiment.section("recover"))
        sizes = (asked.simulated, asked.repeats) if recovery else (0, 1)
        power = asked.power if recovery else None
        questions, table = locate(session.study, human_rows(session.study, *sizes, power))
        target, folders = settings.own_likelihood, experiment.request.config_dirs
        own_class = self.own_likelihood = find_likelihood(target, folders) if target else None
        scale = scale_of(questions, table, activate(own_class) if own_class else settings.likelihood, settings.scale)
        if own_class:
            try_likelihood(scale, questions)
        candidates = read_candidates(experiment, settings, partial(scale.parameters, questions))
        names = [own.name for own in candidates]
        for name in (name for name in settings.emulate if name not in names):
            raise InputError(f"fit.emulate: no model that is fitted is named {name}. {suggestion(str(name), names)}")
        left_out = [name for name in settings.models if "." not in name]
        for name in (name for name in settings.without_group if name not in (*names, *left_out)):
            raise InputError(f"fit.without_group: no model is named {name}. {suggestion(str(name), names)}")
        candidates = with_predictors(candidates, settings.predictors or (power and _by_group(candidates)) or {}, table)
        study = with_conditions_by_level(session.study, within_factors(candidates, table, RESPONSE))
        if recovery and asked.trials:
            study = with_trials(study, asked.trials)
        if study is not session.study:
            session.study = study
            questions, table = locate(study, human_rows(study, *sizes, power))
        seed = experiment.setup(cell_at(experiment, candidates[0], middle(candidates[0]))).seed
        hold_out = settings.hold_out or usual_hold_out(questions, table)
        self.search = replace(
            Search((), scale, settings.folds, hold_out, seed, *sizes, settings.draws, settings.tolerance),
            group=settings.group,
            within=within_factors(candidates, table),
            pointwise_draws=settings.pointwise_draws,
            spread=asked.spread,
            power=power,
        )
        self.responses: Responses = arrange(questions, table, self.search)
        if questions.form == "trial" and not scale.categorical and np.isnan(self.responses.rows.answer).any():
            for own in (own for own in candidates if own.link == SURPRISAL):
                raise InputError(
                    f"{own.name}: response.link=surprisal is of each trial's outcome, and some trials have none"
                )
        chosen = [self._divided(*choose_method(session, settings, own, questions, scale)) for own in candidates]
        self.search = replace(self.search, candidates=tuple(candidate for candidate, _ in chosen))
        self.evaluators = {candidate.name: evaluator for candidate, evaluator in chosen}
        self._as_planned = {candidate.name: candidate for candidate, _ in chosen}
        swept = {} if settings.models else swept_numbers(experiment)
        for candidate in (own for own in self.search.candidates if own.method == EMULATED):
            self.add_points(
                candidate.name, "design", first_points(candidate, settings, swept, self.search.stream("design"))
            )
            session.tasks_to_come += len(self.responses.people)

    def _divided(self, candidate: Candidate, evaluator: ModelEvaluator) -> tuple[Candidate, ModelEvaluator]:
        """With copies of the parameters that differ within a person. Its predictors are tried here, before any work."""
        search, table, rows = self.search, self.responses.table, self.responses.rows
        free = set(map(key_of, candidate.parameters))
        candidate = replace(
            candidate, predictors={key: own for key, own in candidate.predictors.items() if key in free}
        )
        if not candidate.predictors:
            return candidate, evaluator
        candidate = with_copies(candidate, occasions_of(table, search.within)[0])
        design_for(candidate, search, table)
        for size in search.power.sizes if search.power else ():
            experiment_design(search, candidate, table, size)
        if candidate.copies:
            candidate = replace(candidate, identity=digest(fingerprint([candidate.identity, dict(candidate.copies)])))
        if divided := [name for name in candidate.simulated if name in candidate.copies]:
            if candidate.method == EMULATED:
                raise InputError(
                    f"fit.predictors.{key_of(candidate.original(divided[0]))}: {candidate.name} is emulated, so only "
                    "its response parameters can differ within a person. Fit each condition by itself, with human.keep."
                )
            occasions = dict(zip(table["condition"], rows.occasion.tolist(), strict=True))
            evaluator = replace(
                evaluator, copies={name: candidate.copies_in(occasion) for name, occasion in occasions.items()}
            )
        return candidate, evaluator

    @property
    def search(self) -> Search:
        """The session holds it, so that it is recorded with every round."""
        return self.session.details[SEARCH]

    @search.setter
    def search(self, search: Search) -> None:
        self.session.details[SEARCH] = search

    def candidate(self, name: str) -> Candidate:
        return next(own for own in self.search.candidates if own.name == name)

    def update(self, candidate: Candidate) -> None:
        candidates = (candidate if own.name == candidate.name else own for own in self.search.candidates)
        self.search = replace(self.search, candidates=tuple(candidates))

    def add_points(
        self, name: str, role: str, points: Sequence[Mapping[str, float]], conditions: Collection[str] | None = None
    ) -> None:
        """An emulated model's become cells, each with a seed of its own unless it is of the design."""
        candidate, numbers = self.candidate(name), [-1] * len(points)
        if candidate.method == EMULATED and points:
            cells = [cell_at(self.experiment, candidate, values) for values in points]
            for number, cell in enumerate(cells if role != "design" else (), len(candidate.with_role(role))):
                cell["seed"] = int(digest(f"{self.search.seed} {role} {number}")[:12], 16)
            numbers = list(self.session.add(cells, conditions or self.responses.questions.starts))
        added = (Point(number, role, values) for number, values in zip(numbers, points, strict=True))
        self.update(replace(candidate, points=(*candidate.points, *added)))

    def add_direct_fits(self, source: str, responses: Responses) -> None:
        """Those of the models that need no simulations first."""
        for name in [own.name for own in self.search.candidates if own.method != EMULATED]:
            if name == source or not self.search.power:
                self.add_fits(name, source, responses)

    def add_fits(
        self, name: str, source: str, responses: Responses, emulation: Emulation | None = None, scouting: bool = False
    ) -> list[str]:
        """Plan a model's fit to each of these people, and return their keys. `source` says where they come from."""
        evaluator, search = self.evaluators[name], replace(self.search, candidates=())
        planned = self._as_planned[name]
        shared = [REVISION, planned.identity, search.seed, search.draws]
        if emulation:
            shared += [self.session.keys_of([point.cell for point in emulation.points]), responses.questions.places]
        settings = digest(fingerprint(shared))

        def add(kind: Kind, participant: str | None, person: Person) -> str:
            own = evaluator.only(person.questions.starts)
            content = [*person.content(), *([person.rows.occasion] if planned.copies else [])]
            key = digest(fingerprint([settings, kind, [task.key for task in own.tasks.values()], content]))
            seed = task_seed(key)
            if kind == "person" and source == PEOPLE:
                key = digest(fingerprint([key, search.pointwise_draws]))
            model: ModelEvaluator | Emulator = own
            if emulation:
                model = replace(emulation.emulator, signals=emulation.emulator.signals[person.stimuli])
                person = replace(person, stimuli=np.arange(len(person.stimuli)))
            spec = next(iter(own.tasks.values())).spec
            task = FitTask(key, seed, spec, kind, search, planned, participant, person, model, self.own_likelihood)
            self.session.add_computation(task, is_long=kind == "group")
            return key

        people = zip(responses.people, people_of(responses), strict=True)
        keys = [add("scout" if scouting else "person", *own) for own in people]
        if not scouting:
            grouped = source == PEOPLE and len(keys) > 1 and search.group and name not in self.settings.without_group
            group, candidate = add("group", None, everybody(responses)) if grouped else "", self.candidate(name)
            self.update(replace(candidate, fits={**candidate.fits, source: tuple(keys)}, group=group))
        return keys
