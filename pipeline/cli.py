"""The `thali` command. Nothing heavy is imported until a command is known to need it."""

import argparse
import sys
from collections.abc import Sequence
from functools import partial
from importlib import import_module
from typing import TYPE_CHECKING

from thali.pipeline.commands.parser import DATA, SWEEP_COMMANDS, build_parser
from thali.pipeline.commands.registry import COMMANDS
from thali.pipeline.errors import InputError
from thali.pipeline.execution.signals import Stopped, on_stop_signal, raise_stopped
from thali.pipeline.paths import typed_path
from thali.pipeline.terminal import command_line, counted, note, prepare_streams

if TYPE_CHECKING:
    from thali.pipeline.commands.sets import Ending
    from thali.pipeline.config.request import Request


def main(arguments: Sequence[str] | None = None) -> int:
    """Exits with 1 if tasks failed, 2 after bad input, and 128 plus its number after a signal."""
    prepare_streams()
    parser = build_parser()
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
    except OSError as error:
        if not error.filename:
            raise
        note(f"thali: {error.filename}: {error.strerror}")
        return 2
    except Stopped as stop:
        again = command_line(*(sys.argv[1:] if arguments is None else arguments))
        advice = f" Finished work is stored. To go on, repeat: {again}" if options.command in COMMANDS else ""
        note(f"thali: {stop}.{advice}")
        return 128 + stop.number


def _sweep_command(options: argparse.Namespace, settings: list[str]) -> int:
    from thali.pipeline.commands import sets
    from thali.pipeline.config.request import Request

    verb = options.command if options.command in COMMANDS else None
    request = Request.from_arguments(settings, options.config_dir, verb)
    if names := sets.experiments_in(request):
        return sets.for_each(request, names, partial(_attempt, options))
    return _attempt(options, request)[0]


def _attempt(options: argparse.Namespace, request: "Request") -> "Ending":
    if options.command == "check":
        from thali.pipeline.commands.check import check

        check(request)
        return 0, None
    from thali.pipeline.commands.dispatch import perform
    from thali.pipeline.commands.plan import plan
    from thali.pipeline.commands.submit import submit

    if options.command == "plan":
        return int(plan(request).core_seconds is None), None
    if options.command == "submit":
        submit(request, options.dry_run)
        return 0, None
    out, counts = perform(request)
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
    command = getattr(import_module(f"thali.pipeline.commands.{options.command}"), options.command)
    command(typed_path(settings[0].removeprefix("out=")))
    return 0
