"""How much memory a plan needs, for a scheduler that must be told. These are rough figures, with room to spare."""

import math
from collections.abc import Iterable
from dataclasses import replace

from thali.core.study import Study
from thali.model.settings import ChainSettings, Particle
from thali.pipeline.planning.extension import last_round, round_sweeps
from thali.pipeline.planning.task import TaskSpec

MEGABYTE = 2**20
DRIVER = 1200 * MEGABYTE  # Python, its libraries, the compiler, Ray's servers, and a flush or a batch of the summary
WORKER = 700 * MEGABYTE
PER_TASK = 4000  # bytes of the plan
PER_RESPONSE = 8000  # bytes of a fit's arrays
COPIES = 4  # of a state: it is resampled, sent, saved and turned into rows
FEATURES = 32
QUANTITIES = 8


def job_megabytes(specs: Iterable[TaskSpec], study: Study, tasks: int, workers: int) -> int:
    """For a job that runs tasks. The driver also holds the state of every task that is under way."""
    largest = max(map(_task_bytes, specs), default=0)
    everybody = (1 + min(workers, 2)) * _human_bytes(study)  # in the driver, and in the fits to the whole group
    return _rounded(DRIVER + tasks * PER_TASK + everybody + workers * (WORKER + 2 * largest))


def report_megabytes(specs: Iterable[TaskSpec], study: Study, tasks: int, tasks_in_a_cell: int) -> int:
    """The summary reads a cell's results at once."""
    cell = tasks_in_a_cell * max(map(_result_bytes, specs), default=0)
    return _rounded(DRIVER + WORKER + tasks * PER_TASK + _human_bytes(study) + COPIES * cell)


def longest_round(spec: TaskSpec, budget: int) -> TaskSpec:
    """A spec that keeps as many draws as the last round that this budget allows."""
    sampler = spec.inference.sampler
    if not (isinstance(sampler, ChainSettings) and (number := last_round(sampler.sweeps, budget))):
        return spec
    longest = replace(sampler, sweeps=round_sweeps(sampler.sweeps, number), burn_in=0)
    return replace(spec, inference=replace(spec.inference, sampler=longest))


def _human_bytes(study: Study) -> int:
    return 0 if study.human is None else len(study.human) * PER_RESPONSE


def _draw_bytes(spec: TaskSpec) -> int:
    """Owners and images of features, or the labels and counts of clusters."""
    return FEATURES * (2 * len(spec.train) + spec.train.values[0].size) + 8 * len(spec.train)


def _result_bytes(spec: TaskSpec) -> int:
    inference, sampler = spec.inference, spec.inference.sampler
    traced = (sampler.sweeps - sampler.dropped) // sampler.thin if isinstance(sampler, ChainSettings) else 1000
    predicted = (0 if spec.test is None else len(spec.test)) * (len(spec.train) if spec.each_object else 1)
    return 8 * (QUANTITIES * traced + inference.draws * predicted) + inference.feature_draws * _draw_bytes(spec)


def _task_bytes(spec: TaskSpec) -> int:
    sampler = spec.inference.sampler
    draws = spec.inference.draws + (sampler.particles if isinstance(sampler, Particle) else 0)
    # A model that shifts features holds each of them at every shift, as bits.
    shifted = spec.train.values[0].size ** 2 // 8 if spec.parameters.get("translations", "none") != "none" else 0
    return COPIES * (spec.train.values.nbytes + _result_bytes(spec) + draws * _draw_bytes(spec)) + FEATURES * shifted


def _rounded(size: float) -> int:
    return 256 * math.ceil(size / MEGABYTE / 256)
