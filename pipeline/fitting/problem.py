"""What a fit and a recovery share at the start: the responses, the models, and each model's first points."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace

import pandas as pd

from thali.analysis.fitting.likelihoods import usual_parameters
from thali.analysis.fitting.questions import locate
from thali.analysis.fitting.recovery import assign_sessions, sessions
from thali.analysis.fitting.responses import Responses, arrange, choose_scale, usual_hold_out
from thali.analysis.fitting.results import stream
from thali.analysis.fitting.search import Candidate, Point, Search, Unfittable
from thali.analysis.inputs import StudyView
from thali.model import Inference, MarkovChain, Sampler
from thali.pipeline.config.experiment import Experiment
from thali.pipeline.config.request import Request
from thali.pipeline.config.section import build_section
from thali.pipeline.errors import InputError
from thali.pipeline.fitting.candidates import read_candidates, swept_numbers
from thali.pipeline.fitting.design import first_points
from thali.pipeline.fitting.settings import FitSettings, RecoverSettings
from thali.pipeline.fitting.simulator import Simulator
from thali.pipeline.task import digest
from thali.pipeline.views import study_view

MOST_SIMULATED_RESPONSES = 5_000_000


@contextmanager
def refusals_as_input_errors() -> Iterator[None]:
    try:
        yield
    except Unfittable as error:
        raise InputError(str(error)) from None


def human_rows(study: StudyView, participants: int, repeats: int) -> pd.DataFrame:
    """The study's own, or those of so many simulated participants."""
    if participants:
        table = sessions(study)
        if len(table) * participants * repeats > MOST_SIMULATED_RESPONSES * table["participant"].nunique():
            raise InputError(
                f"recover.participants and recover.repeats make over {MOST_SIMULATED_RESPONSES:,} responses"
            )
        return assign_sessions(table, participants, repeats)
    if study.human is None:
        raise InputError(
            f"the study {study.name} has no human data to fit. Give human.path=FILE, or try thali recover."
        )
    return study.human


class Problem:
    """Checks all input, and writes nothing."""

    @refusals_as_input_errors()
    def __init__(self, request: Request, recovery: bool = False) -> None:
        experiment = self.experiment = Experiment(request)
        settings = self.settings = build_section(FitSettings, "fit", experiment.section("fit"))
        asked = build_section(RecoverSettings, "recover", experiment.section("recover"))
        sizes = (asked.participants, asked.repeats) if recovery else (0, 1)
        self.simulator = Simulator(experiment)
        study = study_view(self.simulator.study)
        questions, table = locate(study, human_rows(study, *sizes))
        scale = choose_scale(questions, table, settings.likelihood, settings.scale)
        candidates = read_candidates(experiment, settings, usual_parameters(scale, questions))
        seed = experiment.setup(self._cell(candidates[0], {})).seed
        hold_out = settings.hold_out or usual_hold_out(questions, table)
        self.search = Search(tuple(candidates), scale, settings.folds, hold_out, seed, *sizes)
        self.responses: Responses = arrange(questions, table, self.search)
        swept = {} if settings.models else swept_numbers(experiment)
        for candidate in candidates:
            design = first_points(candidate, settings, swept, stream(self.search, "design", candidate.name))
            self.add(candidate.name, "design", design)
        for candidate in self.search.candidates:
            self.update(replace(candidate, exact=self._sampler(candidate).deterministic))

    def add(
        self, name: str, role: str, points: Sequence[Mapping[str, float]], conditions: Collection[str] | None = None
    ) -> None:
        """Plan more points of a model. Those that are not part of the search each get a seed of their own."""
        candidate = next(own for own in self.search.candidates if own.name == name)
        cells = [self._cell(candidate, values) for values in points]
        if role in ("repeat", "truth"):
            for number, cell in enumerate(cells, len(candidate.with_role(role))):
                cell["seed"] = int(digest(f"{self.search.seed} {role} {number}")[:12], 16)
        numbers = self.simulator.add(cells, conditions or self.responses.questions.starts)
        added = (Point(number, role, values) for number, values in zip(numbers, points, strict=True))
        self.update(replace(candidate, points=(*candidate.points, *added)))

    def update(self, candidate: Candidate) -> None:
        candidates = (candidate if own.name == candidate.name else own for own in self.search.candidates)
        self.search = replace(self.search, candidates=tuple(candidates))

    def _cell(self, candidate: Candidate, values: Mapping[str, float]) -> dict[str, object]:
        simulated = {key: values.get(key, bounds.setting(0.5)) for key, bounds in candidate.simulated.items()}
        return dict(self.experiment.changed(candidate.settings, simulated))

    def _sampler(self, candidate: Candidate) -> Sampler:
        setup = self.experiment.setup(self._cell(candidate, {}))
        train = self.simulator.study.conditions[next(iter(self.responses.questions.starts))].train
        sampler = setup.model.infer(train, Inference(setup.sampler))
        if self.responses.questions.form == "trial" and isinstance(sampler, MarkovChain):
            raise InputError(
                f"people responded trial by trial, and a Markov chain sees all trials at once. "
                f"Give {candidate.name} a sampler that takes them in turn, such as sampler=particle."
            )
        return sampler
