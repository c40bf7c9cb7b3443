"""The Slurm jobs of a request: what each asks for, and its script."""

import os
import re
import shlex
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from thali.conf.schema import Slurm
from thali.pipeline.config.experiment import LAST_SHARD, Experiment
from thali.pipeline.errors import InputError
from thali.pipeline.execution.session import Session
from thali.pipeline.planning.extension import share_numbers
from thali.pipeline.planning.memory import job_megabytes, longest_round, report_megabytes
from thali.pipeline.terminal import counted, note

WARNING_SECONDS = 60
_SET_HERE = ("out", "shard", "executor")
_MEMORY = ("--mem", "--mem-per-cpu", "--mem-per-gpu")


class Job(NamedTuple):
    file: str
    options: Sequence[str]
    megabytes: int | None  # Thali's own estimate, where the user has asked for no memory
    body: Sequence[str]

    @property
    def all_options(self) -> list[str]:
        return [*self.options, *([f"--mem={self.megabytes}M"] if self.megabytes else [])]

    @property
    def asks_for_memory(self) -> bool:
        return any(_name(option) in _MEMORY for option in self.all_options)

    @property
    def script(self) -> str:
        return "\n".join(["#!/bin/bash", *map(_directive, self.all_options), "", *self.body, ""])


def jobs_for(session: Session) -> list[Job]:
    """Each is to run after the one before."""
    experiment, slurm, tasks = session.experiment, session.experiment.slurm, session.tasks
    if experiment.shard or experiment.executor.address:
        raise InputError("thali submit takes neither shard nor executor.address; use slurm.jobs and slurm.mode")
    name = "thali-" + re.sub(r"[^A-Za-z0-9_-]+", "_", experiment.name or session.study.name)[:40]
    verb, out = experiment.verb, shlex.quote(f"out={session.store.out.absolute()}")
    asked = [verb, *(shlex.quote(word) for word in experiment.request.arguments if not _is_set_here(word)), out]
    specs, count = list(dict.fromkeys(task.spec for task in tasks)), len(tasks) + session.tasks_to_come
    if session.extends:
        specs = [longest_round(spec, experiment.extend.most_sweeps or 0) for spec in specs]
    working = job_megabytes(specs, session.study, count, experiment.executor.workers or _cores(slurm))
    in_a_cell = -(-session.plan.members.num_rows // max(1, session.cell_count))
    reporting = report_megabytes(specs, session.study, count, in_a_cell)
    # B: sends the warning to the script's own process, which `exec` has made Thali.
    worker = {"job-name": name, "cpus-per-task": slurm.cpus, "signal": f"B:USR1@{WARNING_SECONDS}"}
    if slurm.mode == "ray":
        if _array_of(slurm):
            raise InputError("slurm.options: --array is for slurm.mode=array, since Ray's one job has all the nodes")
        size = {"nodes": slurm.nodes, "ntasks-per-node": 1, "no-kill": None, "output": "%x-%j.log"}
        return [_job("run", experiment, worker | size, max(working, reporting), [*asked, "executor=slurm"])]
    shares = int(share_numbers(session.plan.members).max()) + 1 if session.extends else len(tasks)
    jobs = slurm.jobs if _array_of(slurm) else min(slurm.jobs, shares)
    if jobs < min(slurm.jobs, len(tasks)):
        note(
            f"Note: the array has {counted(jobs, 'job')}, since one job extends all the chains of a cell and "
            "condition. With slurm.mode=ray they are spread over nodes."
        )
    array = {"array": f"1-{jobs}", "nodes": 1, "ntasks": 1, "output": "%x-%A_%a.log"}
    asked.append(f"executor={'ray' if experiment.executor.name == 'slurm' else experiment.executor.name}")
    first = _job("run", experiment, worker | array, working, [*asked, f'"shard=${{SLURM_ARRAY_TASK_ID}}/{jobs}"'])
    alone: dict[str, object] = {"ntasks": 1, "output": "%x-%j.log"}
    if session.is_adaptive:  # the array runs the first round, and one job the search that follows it
        own = worker | alone | {"job-name": f"{name}-{verb}"}
        last = _job(verb, experiment, own, max(working, reporting), [*asked, f"shard={LAST_SHARD}"])
    else:
        last = _job("report", experiment, {"job-name": f"{name}-report"} | alone, reporting, ["report", out])
    only_first = ("--array", "--dependency")
    return [first, last._replace(options=[one for one in last.options if not _is_any(one, only_first)])]


def _is_set_here(word: str) -> bool:
    key = word.partition("=")[0].lstrip("+")
    return key in _SET_HERE or key.startswith("slurm.")


def _name(option: str) -> str:
    return option.partition("=")[0]


def _is_any(option: str, names: Sequence[str]) -> bool:
    """sbatch also takes the start of an option's name."""
    return len(_name(option)) > 3 and any(name.startswith(_name(option)) for name in names)


def _option(slurm: Slurm, name: str) -> str:
    return next((own.partition("=")[2] for own in reversed(slurm.options) if _is_any(own, [name])), "")


def _cores(slurm: Slurm) -> int:
    return int(own) if (own := _option(slurm, "--cpus-per-task")).isdecimal() else slurm.cpus


def _array_of(slurm: Slurm) -> str:
    """A user's own, which may throttle the shards or choose some of them."""
    array = _option(slurm, "--array")
    indices = [int(index) for index in re.findall(r"\d+", re.sub(r"[%:]\d+", "", array))]
    if max(indices, default=0) > slurm.jobs:
        raise InputError(f"slurm.options: --array={array} goes past the {slurm.jobs} shards of slurm.jobs. Raise that.")
    return array


def _job(file: str, experiment: Experiment, own: Mapping[str, object], megabytes: int, words: Sequence[str]) -> Job:
    slurm = experiment.slurm
    is_default = slurm.time == Slurm.time and "slurm.time" not in experiment.request.overrides
    time = os.environ.get("SBATCH_TIMELIMIT") if is_default else None
    given = {"time": time or slurm.time, "mem": slurm.memory, "partition": slurm.partition, "account": slurm.account}
    values = {**own, **{key: value for key, value in given.items() if value is not None}}
    options = [*(f"--{key}" if value is None else f"--{key}={value}" for key, value in values.items()), *slurm.options]
    # -P keeps the working folder off Python's path, as the `thali` command does.
    command = " \\\n    ".join([f"exec {shlex.quote(sys.executable)} -P -m thali {words[0]}", *words[1:]])
    body = ["set -eo pipefail", f"cd {shlex.quote(str(Path.cwd()))}", *slurm.setup, command]
    for option in options:
        _directive(option)
    job = Job(f"{file}.sbatch", options, None, body)
    is_chosen = job.asks_for_memory or any(name.startswith("SBATCH_MEM_PER_") for name in os.environ)
    return job if is_chosen else job._replace(megabytes=megabytes)


def _directive(option: str) -> str:
    parts = re.fullmatch(r"(--[a-z][a-z-]*)(?:=(.+))?", option)
    if not parts or not option.isprintable() or re.search(r'["\\]', option):
        raise InputError(f"{option!r} cannot be an sbatch option: write --NAME=VALUE, with no quotes or line breaks")
    is_plain = parts[2] is None or re.fullmatch(r"[\w%@:.,/+=-]+", parts[2], re.ASCII)
    return f"#SBATCH {option}" if is_plain else f'#SBATCH {parts[1]}="{parts[2]}"'
