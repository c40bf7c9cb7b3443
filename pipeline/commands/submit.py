"""`thali submit`: write sbatch scripts for a sweep, and hand them to Slurm."""

import re
import shlex
import shutil
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from thali.conf.schema import Slurm
from thali.pipeline.commands.dispatch import prepare
from thali.pipeline.config.request import Request
from thali.pipeline.errors import InputError
from thali.pipeline.execution.session import Session
from thali.pipeline.paths import write_text
from thali.pipeline.terminal import say

WARNING_SECONDS = 60
_SET_HERE = ("out", "shard", "executor")


def submit(request: Request, dry_run: bool) -> None:
    session = prepare(request)
    scripts = write_scripts(session)
    folder = session.store.out.absolute() / "slurm"
    if dry_run:
        for name, text in scripts.items():
            say(f"# ---- {folder / name}\n{text}")
        return
    if not shutil.which("sbatch"):
        raise InputError("there is no sbatch on this machine. To see the scripts without submitting, add --dry-run.")
    session.announce()
    session.record()
    options: list[str] = []
    for name, text in scripts.items():
        write_text(folder / name, text)
        job = _sbatch(folder, [*options, name])
        say(f"Submitted job {job}: {folder / name}")
        options = [f"--dependency=afterany:{job}"]
    say(f"Logs go to {folder}. To follow the run: {shlex.join(['thali', 'status', f'out={session.store.out}'])}")


def write_scripts(session: Session) -> dict[str, str]:
    """By file name. Each is to run after the one before."""
    experiment, slurm = session.experiment, session.experiment.slurm
    if experiment.shard or experiment.executor.address:
        raise InputError("thali submit takes neither shard nor executor.address; use slurm.jobs and slurm.mode")
    name = "thali-" + re.sub(r"[^A-Za-z0-9_-]+", "_", experiment.name or session.study.name)[:40]
    verb = experiment.verb
    out = shlex.quote(f"out={session.store.out.absolute()}")
    asked = [shlex.quote(word) for word in experiment.request.arguments if not _is_set_here(word)]
    # B: sends the warning to the script's own process, which `exec` has made Thali.
    shared = {"cpus-per-task": slurm.cpus, "signal": f"B:USR1@{WARNING_SECONDS}"}
    if slurm.mode == "ray":
        size = {"nodes": slurm.nodes, "ntasks-per-node": 1, "no-kill": None, "output": "%x-%j.log"}
        return {"run.sbatch": _script(slurm, name, shared | size, [verb, *asked, out, "executor=slurm"])}
    jobs = min(slurm.jobs, len(session.tasks))
    array = {"array": f"1-{jobs}", "nodes": 1, "ntasks": 1, "output": "%x-%A_%a.log"}
    executor = "executor=local" if experiment.executor.name == "local" else "executor=ray"
    shard = f'"shard=${{SLURM_ARRAY_TASK_ID}}/{jobs}"'
    first = {"run.sbatch": _script(slurm, name, shared | array, [verb, *asked, out, executor, shard])}
    alone: dict[str, object] = {"ntasks": 1, "output": "%x-%j.log"}
    if session.is_adaptive:  # the array runs the first round, and one job the search that follows it
        return first | {
            f"{verb}.sbatch": _script(slurm, f"{name}-{verb}", shared | alone, [verb, *asked, out, executor])
        }
    return first | {"report.sbatch": _script(slurm, f"{name}-report", alone, ["report", out])}


def _is_set_here(word: str) -> bool:
    key = word.partition("=")[0].lstrip("+")
    return key in _SET_HERE or key.startswith("slurm.")


def _script(slurm: Slurm, name: str, own: dict[str, object], words: Sequence[str]) -> str:
    given = {"time": slurm.time, "mem": slurm.memory, "partition": slurm.partition, "account": slurm.account}
    options = {"job-name": name, **own, **{key: value for key, value in given.items() if value is not None}}
    directives = [_directive(f"--{key}" if value is None else f"--{key}={value}") for key, value in options.items()]
    # -P keeps the working folder off Python's path, as the `thali` command does.
    command = " \\\n    ".join([f"exec {shlex.quote(sys.executable)} -P -m thali {words[0]}", *words[1:]])
    body = ["set -eo pipefail", f"cd {shlex.quote(str(Path.cwd()))}", *slurm.setup, command]
    return "\n".join(["#!/bin/bash", *directives, *map(_directive, slurm.options), "", *body, ""])


def _directive(option: str) -> str:
    parts = re.fullmatch(r"(--[a-z][a-z-]*)(?:=(.+))?", option)
    if not parts or not option.isprintable() or re.search(r'["\\]', option):
        raise InputError(f"{option!r} cannot be an sbatch option: write --NAME=VALUE, with no quotes or line breaks")
    is_plain = parts[2] is None or re.fullmatch(r"[\w%@:.,/+=-]+", parts[2], re.ASCII)
    return f"#SBATCH {option}" if is_plain else f'#SBATCH {parts[1]}="{parts[2]}"'


def _sbatch(folder: Path, arguments: Sequence[str]) -> str:
    """From the scripts' folder, so that the logs go there with no path to be quoted for Slurm."""
    done = subprocess.run(["sbatch", "--parsable", *arguments], cwd=folder, capture_output=True, text=True)
    if done.returncode:
        raise InputError(f"sbatch refused {folder / arguments[-1]}: {' '.join(done.stderr.split())}")
    return done.stdout.strip().splitlines()[-1].partition(";")[0]
