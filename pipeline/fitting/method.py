"""How each model is to be fitted: exactly, as one run a person, or through an emulator."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from thali.analysis.fitting.importance import spread_points
from thali.analysis.fitting.questions import Questions
from thali.analysis.fitting.scale import Scale
from thali.analysis.fitting.search import EMULATED, EXACT, ONE_RUN, Candidate
from thali.analysis.inputs import RISING
from thali.model import MarkovChain
from thali.pipeline.config.choice import Cell
from thali.pipeline.config.class_source import describe_error
from thali.pipeline.config.experiment import Experiment
from thali.pipeline.config.request import flatten
from thali.pipeline.errors import InputError
from thali.pipeline.execution.session import Session
from thali.pipeline.fitting.evaluator import UNDEFINED, Misfit, ModelEvaluator
from thali.pipeline.fitting.settings import FitSettings
from thali.pipeline.fitting.vectors import by_key, middle
from thali.pipeline.planning.task import digest, fingerprint

TRIES = 8


def cell_at(experiment: Experiment, candidate: Candidate, values: Mapping[str, float]) -> dict[str, Any]:
    return dict(experiment.changed(candidate.settings, by_key(candidate, values)))


def choose_method(
    session: Session, settings: FitSettings, candidate: Candidate, questions: Questions, scale: Scale
) -> tuple[Candidate, ModelEvaluator]:
    """The candidate with its method and identity, and what runs it."""
    experiment = session.experiment
    cell = cell_at(experiment, candidate, middle(candidate))
    setup, tasks = experiment.setup(cell), session.first_tasks(cell, questions.starts)
    spec, targets = next(iter(tasks.values())).spec, _targets(experiment, candidate, cell)
    ignored = {key for key in candidate.simulated if key.startswith("sampler.")} - {
        f"sampler.{name}" for name in vars(spec.inference.sampler)
    }
    if ignored:  # a closed form has no use for them
        kept = {key: bounds for key, bounds in candidate.simulated.items() if key not in ignored}
        return choose_method(session, settings, replace(candidate, simulated=kept), questions, scale)
    sampler = setup.model.infer(spec.train, spec.inference)
    if questions.form == "trial" and isinstance(sampler, MarkovChain):
        raise InputError(
            f"people responded trial by trial, and a Markov chain sees all trials at once. "
            f"Give {candidate.name} a sampler that takes them in turn, such as sampler=particle."
        )
    sizes = {name: span.stop - span.start for name, span in questions.spans.items()}
    evaluator = ModelEvaluator(candidate, tasks, sizes, questions.form, targets or {}, settings.learners)
    averaged = setup.response.runs == "average" and not sampler.deterministic
    method, direct = EMULATED, targets is not None and candidate.name not in settings.emulate
    if sampler.deterministic and direct:
        _try(evaluator, deterministic=True)
        method = EXACT
    elif not (sampler.deterministic or averaged or isinstance(sampler, MarkovChain)):
        tried = evaluator if direct else replace(evaluator, candidate=replace(candidate, simulated={}))
        method = EMULATED if _try(tried, deterministic=False) == "chain" else ONE_RUN
    if method == ONE_RUN and not direct:
        cause = "fit.emulate" if targets is not None else "a fitted key that is not the model's or the sampler's"
        raise InputError(
            f"{cause} needs an emulator, which would score {candidate.name} as the average of its runs and not as one "
            "run a person. If that is what you want, add response.runs=average."
        )
    revision = spec.source.revision_for(spec.inference)
    model = [spec.source.name, revision, dict(spec.parameters), spec.inference, spec.new_features, targets]
    rule = [repr(candidate.parameters), dict(candidate.fixed), candidate.denominator, candidate.background, scale]
    rule += [candidate.link] if candidate.link != RISING else []
    identity = digest(fingerprint([*model, *rule, method, settings.learners if method == ONE_RUN else None]))
    candidate = replace(candidate, method=method, identity=identity, exact=sampler.deterministic)
    return candidate, replace(evaluator, candidate=candidate, _batches={})


def _targets(experiment: Experiment, candidate: Candidate, cell: Cell) -> dict[str, list[str]] | None:
    """For each fitted key, those that take its value: itself, and any written as `${KEY}`.

    None if one of them is no argument of the model or the sampler, and so only a planned task can apply it.
    """
    choice, space, found = experiment.choice(cell), candidate.space, {}
    before = choice.resolve(cell)
    for key, value in by_key(candidate, space.setting(np.full(space.model_dimensions, 0.9))).items():
        after = choice.resolve({**cell, key: value})
        found[key] = [key, *(other for other in flatten(after) if other != key and after[other] != before[other])]
        if not all(own.startswith(("model.", "sampler.")) and after[own] == value for own in found[key]):
            return None
    return found


def _try(evaluator: ModelEvaluator, deterministic: bool) -> str:
    """Run the model once, which also compiles it before any worker needs it. Returns its posterior's method."""
    candidate, condition, rng = evaluator.candidate, next(iter(evaluator.tasks)), np.random.default_rng(0)
    others = map(candidate.space.setting, spread_points(TRIES, candidate.space.model_dimensions, rng))
    for setting in (middle(candidate), *others):
        try:
            method = evaluator.run_once(condition, setting, 0)[1].method
            if deterministic and setting:
                evaluator.outputs([condition], {name: np.array([value], float) for name, value in setting.items()})
            elif evaluator.form == "trial" and (learners := evaluator.learners(condition, setting, 2, rng)):
                learners.present(range(1))
                learners.select(np.zeros(2, int))
            return method
        except Misfit as error:
            raise InputError(str(error)) from None
        except Exception as error:
            cause = describe_error(error)
            if not isinstance(error, UNDEFINED):
                break
    raise InputError(f"the model {candidate.name} failed on condition {condition}: {cause}")
