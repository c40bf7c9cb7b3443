"""`thali submit`: write sbatch scripts for a sweep, and hand them to Slurm."""

import json
import os
import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path

from thali.pipeline.commands.dispatch import prepare
from thali.pipeline.commands.sbatch import Job, jobs_for
from thali.pipeline.config.request import Request
from thali.pipeline.errors import InputError
from thali.pipeline.paths import write_text
from thali.pipeline.study.held import Held
from thali.pipeline.terminal import command_line, say, warn

_SUBMITTED = "jobs.json"
# What describes the job or step from which this command was given. sbatch would pass it on to the new jobs.
_INHERITED = ("MEM_", "CPU", "TRES_", "NTASKS", "NPROCS", "NNODES", "STEP", "ARRAY_", "DISTRIBUTION", "JOB")
_NEVER_PASSED = ("SBATCH_ARRAY_INX", "SRUN_CPUS_PER_TASK", *(f"SLURM_{name}" for name in _INHERITED))


def submit(request: Request, dry_run: bool) -> None:
    for key, value in request.overrides.items():
        if isinstance(value, Held):
            raise InputError(f"{key}: Slurm's jobs can't reach {value}, which is in this process. Put it in a file.")
    with prepare(request) as session:
        jobs, folder = jobs_for(session), session.store.out.absolute() / "slurm"
        if dry_run:
            for job in jobs:
                say(f"# ---- {folder / job.file}\n{job.script}")
            return
        if not shutil.which("sbatch"):
            raise InputError(
                "there is no sbatch on this machine. To see the scripts without submitting, add --dry-run."
            )
        session.announce()
        session.hold()
        numbers = _still_queued(folder, session.request)
        after: list[str] = []
        for job in jobs:
            numbers.append(_submit(job, folder, after))
            say(f"Submitted job {numbers[-1]}: {folder / job.file}")
            write_text(folder / _SUBMITTED, json.dumps([session.request, numbers]))
            after = [f"--dependency=afterany:{numbers[-1]}"]
        session.record()  # only now, so that a refusal by Slurm costs the folder nothing
    say(f"Logs go to {folder}. To follow the run: {command_line('status', f'out={session.store.out}')}")


def _still_queued(folder: Path, request: str) -> list[str]:
    """The jobs of earlier submissions that have not ended. They must be for this request."""
    try:
        earlier, numbers = json.loads((folder / _SUBMITTED).read_bytes())
        command = ["squeue", "--noheader", "--format=%F", f"--jobs={','.join(map(str, map(int, numbers)))}"]
        queued = sorted(set(subprocess.run(command, capture_output=True, text=True).stdout.split()))
    except (OSError, ValueError, TypeError):
        return []
    if queued and earlier != request:
        raise InputError(
            f"out={folder.parent} is waiting for the jobs of another request, and a folder describes one. Name another "
            f"folder, or cancel them: scancel {' '.join(queued)}"
        )
    return queued


def _submit(job: Job, folder: Path, after: Sequence[str]) -> str:
    """From the scripts' folder, so that the logs go there with no path to be quoted for Slurm.

    The options are repeated as arguments, since variables such as SBATCH_ACCOUNT override a script's own lines.
    """
    write_text(folder / job.file, job.script)
    hidden = (*_NEVER_PASSED, *(("SBATCH_MEM_PER_",) if job.asks_for_memory else ()))
    environment = {name: value for name, value in os.environ.items() if not name.startswith(hidden)}
    command = ["sbatch", "--parsable", *job.all_options, *after, job.file]
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True, errors="replace")
    if not done.returncode:
        return done.stdout.strip().splitlines()[-1].partition(";")[0]
    cause = " ".join(done.stderr.split())
    if job.megabytes and "mem" in cause.lower():  # some sites don't schedule memory, and others have smaller nodes
        warn(f"sbatch refused the {job.megabytes:,} MB that {job.file} may need, so it takes the default ({cause})")
        return _submit(job._replace(megabytes=None), folder, after)
    raise InputError(f"sbatch refused {folder / job.file}: {cause}")
