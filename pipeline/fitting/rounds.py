"""Running everybody's fits. An emulated model is first refined where their posteriors lie, and then tested there."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from thali.analysis.fitting.emulation import Emulation, emulations_of
from thali.analysis.fitting.fitted import Fit
from thali.analysis.fitting.person import Person, people_of
from thali.analysis.fitting.refinement import next_points, verified_errors
from thali.analysis.fitting.responses import Responses
from thali.analysis.fitting.search import EMULATED
from thali.pipeline.errors import InputError
from thali.pipeline.fitting.problem import Problem
from thali.pipeline.fitting.settings import BATCHES, PEOPLE_A_POINT
from thali.pipeline.fitting.stored import read_fits, read_simulations
from thali.pipeline.terminal import counted, say


class Rounds:
    """Every choice follows from the seed and from stored results, so a second run retraces the first."""

    def __init__(self, problem: Problem) -> None:
        self.problem, self.session = problem, problem.session
        self.outputs, self._cells_read = dict[int, np.ndarray](), 0

    def run(self) -> None:
        """Run what has been planned since the last time, and read the new simulations."""
        session, problem = self.session, self.problem
        if session.run().failed and not session.read(lambda stored: stored.counts.done):
            raise InputError(f"there is nothing to fit, since tasks fail. See {session.store.path / 'failures'}.")
        if session.cell_count > self._cells_read:
            self.outputs |= session.read(
                lambda stored: read_simulations(stored, problem.search, problem.responses.questions, self._cells_read)
            )
            self._cells_read = session.cell_count

    def emulate(self, samples: Mapping[str, Responses], only: str | None = None) -> None:
        """`samples` are the people to be fitted, by where they come from. `only` names one model to fit to them."""
        emulated = (own.name for own in self.problem.search.candidates if own.method == EMULATED)
        names = [name for name in emulated if only in (None, name)]
        people = [person for responses in samples.values() for person in people_of(responses)]
        if names:
            batch = self.problem.settings.batch or int(np.clip(-(-len(people) // PEOPLE_A_POINT), *BATCHES))
            self._refine(names, samples, people, batch)
            self._fit_and_test(names, samples, people, batch)

    def _read_fits(self, keys: Sequence[str]) -> dict[str, Fit]:
        return self.session.read(lambda stored: read_fits(stored, keys))

    def _emulations(self, names: Iterable[str]) -> dict[str, Emulation]:
        return emulations_of(map(self.problem.candidate, names), self.outputs, self.problem.responses)

    def _fit(
        self, emulations: Mapping[str, Emulation], samples: Mapping[str, Responses], scouting: bool
    ) -> dict[str, list[Fit | None]]:
        keys = {
            name: [key for sample in samples.items() for key in self.problem.add_fits(name, *sample, own, scouting)]
            for name, own in emulations.items()
        }
        self.run()
        found = self._read_fits([key for own in keys.values() for key in own])
        return {name: [found.get(key) for key in own] for name, own in keys.items()}

    def _add_points(
        self, emulation: Emulation, role: str, fits: Sequence[Fit | None], errors: np.ndarray, count: int
    ) -> None:
        fitted = np.array([fit is not None for fit in fits])
        if fitted.any() and not emulation.emulator.complete:
            points = next_points(emulation, [fit for fit in fits if fit], errors[fitted], count)
            self.problem.add_points(emulation.candidate.name, role, points)

    def _errors(self, emulation: Emulation, people: Sequence[Person], fits: Sequence[Fit | None]) -> np.ndarray:
        """By the points that were added after this emulation was built."""
        added = self.problem.candidate(emulation.candidate.name).points[len(emulation.candidate.points) :]
        return verified_errors(emulation, [point for point in added if point.cell in self.outputs], people, fits)

    def _refine(self, names: list[str], samples: Mapping[str, Responses], people: Sequence[Person], batch: int) -> None:
        settings, errors = self.problem.settings, dict.fromkeys(names, np.zeros(len(people)))
        for number in range(1, settings.rounds + 1):
            emulations = self._emulations(errors)
            if not (emulations := {name: own for name, own in emulations.items() if not own.emulator.complete}):
                return
            say(f"Refining, round {number} of at most {settings.rounds}: finding each participant's posterior.")
            fits, first = self._fit(emulations, samples, scouting=True), self.session.cell_count
            for name, emulation in emulations.items():
                expected = np.fmax(errors[name] / 2, verified_errors(emulation, [], people, fits[name]))
                self._add_points(emulation, "refinement", fits[name], expected, batch)
            say(f"Simulating {counted(self.session.cell_count - first, 'cell')} there.")
            self.run()
            errors = {name: self._errors(own, people, fits[name]) for name, own in emulations.items()}
            errors = {name: own for name, own in errors.items() if (own > settings.tolerance).any()}

    def _fit_and_test(
        self, names: list[str], samples: Mapping[str, Responses], people: Sequence[Person], batch: int
    ) -> None:
        problem, emulations = self.problem, self._emulations(names)
        say("Fitting each participant through the emulator.")
        fits = self._fit(emulations, samples, scouting=False)
        groups = self._read_fits([problem.candidate(name).group for name in names])
        for name, emulation in emulations.items():
            self._add_points(emulation, "check", fits[name], np.ones(len(people)), batch)
            if group := fits[name][0] if len(people) == 1 else groups.get(problem.candidate(name).group):
                problem.add_points(
                    name, "repeat", [emulation.candidate.space.setting(group.best)] * problem.settings.repeats
                )
        say("Testing the emulator on fresh simulations.")
        self.run()
        for name, emulation in emulations.items():
            errors = np.nan_to_num(self._errors(emulation, people, fits[name])).reshape(len(samples), -1)
            by_source = {source: tuple(own) for source, own in zip(samples, errors.tolist(), strict=True)}
            problem.update(replace(problem.candidate(name), errors=by_source))
        self.run()
