"""Several experiments from one command: `experiment=a,b`, or a named set. Each has a folder of its own."""

import traceback
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from thali.pipeline.config.compose import Composer
from thali.pipeline.config.request import Request
from thali.pipeline.config.sweeps import Sweep
from thali.pipeline.errors import InputError
from thali.pipeline.paths import typed_path
from thali.pipeline.terminal import counted, note, say

Ending = tuple[int, Path | None]  # the exit status, and the folder if its tables were written


def experiments_in(request: Request) -> list[str]:
    """Their names, with sets unpacked. Empty unless the request lists experiments or names a set."""
    given = request.overrides.get("experiment")
    if given is None:
        return []
    composer = Composer(request.config_dirs)

    def unpack(names: Sequence[str], inside: tuple[str, ...]) -> list[str]:
        found = []
        for name in names:
            if name in inside:
                raise InputError(f"experiment/{name}.yaml: a set cannot contain itself")
            members = composer.members(name)
            found += unpack(members, (*inside, name)) if members else [name]
        return found

    names = [str(name) for name in given] if isinstance(given, Sweep | list) else composer.members(str(given))
    return list(dict.fromkeys(unpack(names, ())))


def for_each(request: Request, names: Sequence[str], attempt: Callable[[Request], Ending]) -> int:
    """The worst exit status. An experiment that goes wrong does not stop the others."""
    statuses, lines = [], []
    for number, name in enumerate(names, 1):
        say(f"== {name} ({number} of {len(names)})")
        try:
            status, out = attempt(_single(request, name))
            line = ("incomplete; " if status else "") + (_findings(out) if out else "no tables written")
        except InputError as error:
            note(f"thali: {name}: {error}")
            status, out, line = 2, None, f"not run: {error}"
        except Exception as error:
            note(traceback.format_exc())
            status, out, line = 1, None, f"failed: {type(error).__name__}: {error}"
        statuses.append(status)
        if status or out:
            lines.append(f"{name.ljust(max(map(len, names)))}  {line}")
        say()
    if lines:
        say("\n".join([f"== Overview of {counted(len(names), 'experiment')}", *lines]))
    return max(statuses)


def _single(request: Request, name: str) -> Request:
    own = {"experiment": name}
    if request.overrides.get("out"):
        own["out"] = str(typed_path(request.overrides["out"]) / name)
    kept = [word for word in request.arguments if word.partition("=")[0].lstrip("+") not in own]
    arguments = (*(f"{key}={value}" for key, value in own.items()), *kept) if request.arguments else ()
    return replace(request, overrides={**request.overrides, **own}, arguments=arguments)


def _findings(out: Path) -> str:
    from thali.pipeline.commands.printing import describe_effects
    from thali.pipeline.store.summaries import read_table, report_path, table_path

    found: list[str] = []
    details: list[str] = []
    if table_path(out, "effects").exists() and len(effects := read_table(out, "effects")):
        headline, *details = describe_effects(effects)
        found.append(headline)
    if table_path(out, "fit").exists() and (fit := read_table(out, "fit"))["pearson_r"].notna().any():
        found.append(f"highest Pearson r {fit['pearson_r'].max():.3f}")
    return "\n".join(["; ".join([*found, str(report_path(out))]), *details])
