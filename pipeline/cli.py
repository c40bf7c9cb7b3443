"""The `thali` command. Nothing heavy is imported until a command is known to need it."""

import argparse
import shlex
import sys
from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

from thali.pipeline.commands.registry import JOBS
from thali.pipeline.errors import InputError
from thali.pipeline.execution.signals import Stopped, on_stop_signal, raise_stopped
from thali.pipeline.paths import typed_path
from thali.pipeline.terminal import counted, note

if TYPE_CHECKING:
    from thali.pipeline.commands.sets import Outcome
    from thali.pipeline.config.request import Request

SWEEP_COMMANDS = {
    **{name: job.purpose for name, job in JOBS.items()},
    "plan": "show a sweep's cells and tasks, what is done, and the time and disk that it needs",
    "submit": "run a sweep as Slurm jobs",
}
FOLDER_COMMANDS = {
    "status": "show how far a run has come, also while it runs",
    "report": "rebuild the tables and the report from whatever is stored",
    "export": "write the summary tables as CSV",
    "compact": "merge a store's small files",
}
EXAMPLES = """examples:
  thali run experiment=bars
  thali run study=mine/study.yaml model=ibp model.alpha=0.5,1,2 chains=8 out=runs/mine
  thali status out=runs/mine
  thali sensitivity experiment=bars_sensitivity
  thali data get six_types"""
DATA = ("thali data list", "thali data get NAME [out=FOLDER] [mirror=ADDRESS]")
KEYS = """keys:
  experiment=NAME          a ready-made sweep, such as bars; or several, as a,b,c or a set such as paper
  study=NAME|FILE.yaml     a built-in study, or your own: its file, or the folder of its study.yaml
  model=NAME               such as ibp or tibp; model._target_=MODULE.CLASS for your own
  sampler=NAME             mcmc (the default), gibbs or particle
  anneal=NAME              none (the default), linear, geometric or logarithmic
  model.alpha=2            a setting; likewise sampler.*, anneal.*, predict.*, response.* and human.*
  chains=4 seed=0          replicates in each cell and condition; the root seed
  out=FOLDER               where the results go (runs/NAME by default)
  executor=ray|local       all cores (the default), or this process alone

sweeps:
  model.alpha=0.5,1,2      anneal=linear,geometric      'model.theta=range(0.1,0.5,0.1)'
  'model.theta=linear(0.1,0.4,4)'      'model.alpha=log(0.1,10,5)'      zip=model.alpha,model.theta"""


def main(arguments: Sequence[str] | None = None) -> int:
    """Exits with 1 if tasks failed, 2 after bad input, and 128 plus its number after a signal."""
    parser = _parser()
    options, rest = parser.parse_known_args(arguments)
    if options.command is None:
        parser.print_help()
        return 2
    try:
        with on_stop_signal(raise_stopped):
            for option in (word for word in rest if word.startswith("-")):
                raise InputError(
                    f"unknown option {option}. Settings are written KEY=VALUE: see thali {options.command} --help"
                )
            if options.command == "data":
                return _data_command([*options.settings, *rest])
            dispatch = _sweep_command if options.command in SWEEP_COMMANDS else _folder_command
            return dispatch(options, [*options.settings, *rest])
    except InputError as error:
        note(f"thali: {error}")
        return 2
    except Stopped as stop:
        again = shlex.join(["thali", *(sys.argv[1:] if arguments is None else arguments)])
        advice = f" Finished work is stored. To go on, repeat: {again}" if options.command in JOBS else ""
        note(f"thali: {stop}.{advice}")
        return 128 + stop.number


def _sweep_command(options: argparse.Namespace, settings: list[str]) -> int:
    from thali.pipeline.commands import sets as several
    from thali.pipeline.config.request import Request

    request = Request.from_arguments(
        settings, options.config_dir, options.command if options.command in JOBS else "run"
    )
    if names := several.experiments_in(request):
        return several.for_each(request, names, partial(_attempt, options))
    return _attempt(options, request)[0]


def _attempt(options: argparse.Namespace, request: "Request") -> "Outcome":
    from thali.pipeline.commands import dispatch as commands
    from thali.pipeline.commands import submit

    if options.command == "plan":
        return int(commands.plan(request).core_seconds is None), None
    if options.command == "submit":
        submit.submit(commands.prepare(request), options.dry_run)
        return 0, None
    out, counts = commands.perform(request)
    if counts.done < counts.total:
        failures = f" Tracebacks are in {out / 'store' / 'failures'}." if counts.failed else ""
        note(f"thali: of {counted(counts.total, 'task')}, {counts}.{failures} The same command runs the rest again.")
    return int(counts.done < counts.total), None if request.overrides.get("shard") else out


def _data_command(words: list[str]) -> int:
    from thali.pipeline.commands import data

    keys = dict(word.split("=", 1) for word in words if "=" in word)
    match [word for word in words if "=" not in word]:
        case [] | ["list"] if not keys:
            data.show_catalogue()
        case ["get", name] if set(keys) <= {"out", "mirror"} and all(keys.values()):
            data.get(name, typed_path(keys["out"]) if "out" in keys else None, keys.get("mirror"))
        case _:
            raise InputError(f"write: {' or '.join(DATA)}")
    return 0


def _folder_command(options: argparse.Namespace, settings: list[str]) -> int:
    if len(settings) != 1 or not settings[0].startswith("out=") or settings[0] == "out=":
        raise InputError(f"write: thali {options.command} out=FOLDER. The folder holds all other settings.")
    from thali.pipeline.commands import dispatch as commands
    from thali.pipeline.commands import status as overview
    from thali.pipeline.store.folder import Store

    out = typed_path(settings[0].removeprefix("out="))
    if options.command == "status":
        overview.show_status(Store(out))
    else:
        {"report": commands.report, "export": commands.export, "compact": commands.compact}[options.command](out)
    return 0


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> None:
        from importlib import metadata

        print(f"thali {metadata.version('thali')}")
        parser.exit()


def _parser() -> argparse.ArgumentParser:
    plain = argparse.RawDescriptionHelpFormatter
    description = "Sweep nonparametric Bayesian models of cognition and fit them to people."
    parser = argparse.ArgumentParser("thali", description=description, epilog=EXAMPLES, formatter_class=plain)
    parser.add_argument("--version", action=_Version, nargs=0, help="show the version and exit")
    commands = parser.add_subparsers(dest="command", title="commands", metavar="COMMAND")
    for name, purpose in SWEEP_COMMANDS.items():
        command = commands.add_parser(name, help=purpose, description=purpose, epilog=KEYS, formatter_class=plain)
        command.add_argument("settings", nargs="*", metavar="KEY=VALUE")
        command.add_argument(
            "--config-dir", action="append", default=[], metavar="FOLDER", help="your own config groups"
        )
        command.add_argument("-m", "--multirun", action="store_true", help="accepted, as in Hydra, and not needed")
        if name == "submit":
            command.add_argument("--dry-run", action="store_true", help="print the scripts, and submit nothing")
            command.epilog = (
                f"{KEYS}\n\nSlurm:\n  slurm.mode=array|ray, and slurm.jobs, .nodes, .cpus, .time, .memory, .partition"
            )
    for name, purpose in FOLDER_COMMANDS.items():
        commands.add_parser(name, help=purpose, description=purpose).add_argument(
            "settings", nargs="*", metavar="out=FOLDER"
        )
    purpose = "list the public data sets that experiments use, or download one"
    command = commands.add_parser("data", help=purpose, description=purpose, usage="\n       ".join(DATA))
    command.add_argument("settings", nargs="*", help=argparse.SUPPRESS)
    return parser
