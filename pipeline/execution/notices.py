"""What a user should know before a plan is run: how it differs from the last one, and which settings have no effect."""

import pyarrow.compute as pc

from thali.core.study import Study
from thali.pipeline.config.experiment import Experiment
from thali.pipeline.planning.plan import Plan
from thali.pipeline.store.folder import Store
from thali.pipeline.store.manifest import previous_plan
from thali.pipeline.terminal import counted, say, warn


def show_notes(study: Study) -> None:
    for text in study.notes:
        if text not in study.warnings:
            say(f"Note: {text}")
    show_warnings(study)


def show_warnings(study: Study) -> None:
    for text in study.warnings:
        warn(text)


def compare_with_last_run(store: Store, plan: Plan, is_whole: bool) -> None:
    """A plan that is not yet whole may still come to the last run's other tasks."""
    inputs, keys = previous_plan(store)
    for name, before in inputs.items():
        if plan.inputs.get(name, before) != before:
            say(f"Changed since the last run: {name}. Tasks that depend on it are new; the old results stay stored.")
    left_out = pc.sum(pc.invert(pc.is_in(keys, plan.members["key"].combine_chunks()))).as_py()
    if left_out and is_whole:
        say(
            f"This sweep leaves out {counted(left_out, 'task')} of the last one here. Their results stay "
            "stored, but the summary and report will describe this sweep alone."
        )


def warn_of_idle_settings(experiment: Experiment, plan: Plan) -> None:
    swept, tasks = experiment.grid.keys, plan.own_tasks
    anneal_asked = any(key.partition(".")[0] == "anneal" for key in swept)
    anneal_asked |= experiment.shared_settings().get("anneal", "none") != "none"
    if anneal_asked and tasks and not any(task.spec.inference.anneal.is_active for task in tasks):
        warn("no task is annealed. That needs a schedule such as anneal=linear, a chain, and some burn-in")
    for name in (key.removeprefix("model.") for key in swept if key.startswith("model.")):
        if any({f"model.{name}", f"model.{name}_prior"} <= set(keys) for keys in experiment.grid.zipped):
            continue  # each value comes with a prior of its own, or with none
        if any(task.spec.parameters.get(f"{name}_prior") is not None for task in tasks):
            warn(
                f"model.{name} is inferred under model.{name}_prior, so this sweeps only where chains start. "
                f"To fix its value, set model.{name}_prior=null"
            )
