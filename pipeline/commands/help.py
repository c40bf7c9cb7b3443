"""What `--help` says: each command's purpose, its examples, and its keys from the catalogue."""

import shutil
import textwrap
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from thali.conf.catalogue import KeyEntry, key_sections, model_keys

KEY_COLUMN, WIDEST = 34, 120


class CommandHelp(NamedTuple):
    purpose: str
    examples: tuple[str, ...]


HELP = {
    "run": CommandHelp(
        "run what is missing of a sweep, then write its tables and report",
        (
            "thali run experiment=bars",
            "thali run study=mine/study.yaml model=ibp model.alpha=0.5,1,2 chains=8 out=runs/mine",
        ),
    ),
    "fit": CommandHelp(
        "estimate parameters from people's responses, and compare models",
        (
            "thali fit study=mine/study.yaml model=exemplar 'fit.parameters.model.specificity=log(0.5,10)'",
            "thali fit experiment=six_types human.path=data/six_types/nosof94tld.rda",
        ),
    ),
    "recover": CommandHelp(
        "fit simulated participants, whose parameters are known",
        ("thali recover experiment=bars_recovery recover.participants=20",),
    ),
    "sensitivity": CommandHelp(
        "show which parameters matter, and where effects hold",
        (
            "thali sensitivity experiment=bars_sensitivity",
            "thali sensitivity study=bars model=tibp 'sensitivity.parameters.model.alpha=log(0.1,10)'",
        ),
    ),
    "check": CommandHelp(
        "read a study and its human data, and show what was understood",
        ("thali check study=mine/study.yaml", "thali check study=bars human.path=my_ratings.csv"),
    ),
    "plan": CommandHelp(
        "show a sweep's cells and tasks, what is done, and the time and disk that it needs",
        ("thali plan experiment=bars chains=2000",),
    ),
    "submit": CommandHelp(
        "run a sweep as Slurm jobs",
        ("thali submit experiment=bars chains=2000 out=runs/big slurm.jobs=20 slurm.cpus=16 slurm.time=8:00:00",),
    ),
    "status": CommandHelp("show how far a run has come, also while it runs", ("thali status out=runs/bars",)),
    "report": CommandHelp("rebuild the tables and the report from whatever is stored", ("thali report out=runs/bars",)),
    "export": CommandHelp(
        "write the tables as CSV, and the figures, LaTeX tables and methods for a paper",
        ("thali export out=runs/bars",),
    ),
    "compact": CommandHelp("merge a store's small files", ("thali compact out=runs/bars",)),
    "data": CommandHelp(
        "list the public data sets that experiments use, or download one",
        ("thali data list", "thali data get six_types"),
    ),
}
SWEEPS = """sweeps:
  model.alpha=0.5,1,2      anneal=linear,geometric      'model.theta=range(0.1,0.5,0.1)'
  'model.theta=linear(0.1,0.4,4)'      'model.alpha=log(0.1,10,5)'      zip=model.alpha,model.theta"""

EXPORTS = """what it writes in the run's folder:
  csv/        every summary table
  figures/    every figure of the report, as PDF, SVG and PNG
  latex/      the main tables, for booktabs
  methods/    a paragraph of methods, as text and as LaTeX, with its references as BibTeX

Later commands keep these up to date, and leave your own files there. Delete a folder to stop that."""


def overview() -> str:
    examples = _examples(HELP[command].examples[0] for command in ("run", "fit", "status"))
    return f"{examples}\n\nFor a command's keys and more examples: thali COMMAND --help"


def details(command: str, words: Sequence[str]) -> str:
    """What follows a command's options. It includes the keys of any built-in model that `words` choose."""
    parts = [_examples(HELP[command].examples)]
    listed = [section for section in key_sections().values() if command in section.listed_by]
    if not listed:
        return "\n\n".join([*parts, EXPORTS]) if command == "export" else parts[0]
    listed.sort(key=lambda section: "run" in section.commands)  # the command's own keys come first
    parts += [_keys(section.title, section.entries) for section in listed]
    chosen = [name for word in words if word.startswith("model=") for name in word.partition("=")[2].split(",")]
    parts += [_keys(f"model={name}", entries) for name, entries in model_keys().items() if name in chosen]
    if command in ("run", "plan", "submit"):
        parts.append(SWEEPS)
    return "\n\n".join([*parts, _wrapped(_other_keys(command))])


def _other_keys(command: str) -> str:
    models = f"To see a model's keys, name it: thali {command} model=tibp --help"
    if command == "run":
        return f"For the keys that say how a table is read, see thali fit --help. {models}"
    if command == "check":
        return "It accepts the keys of the other commands too, so you can put `check` in place of `run` or `fit`."
    if command in ("plan", "submit"):
        return f"It also takes every key of the command that it prepares: run, fit, recover or sensitivity. {models}"
    return f"It also takes every key in thali run --help. {models}"


def _examples(commands: Iterable[str]) -> str:
    return "\n  ".join(["examples:", *commands])


def _keys(title: str, entries: Sequence[KeyEntry]) -> str:
    lines = [f"{title}:"]
    for entry in entries:
        label = f"  {', '.join(entry.names)}  "
        if len(label) > KEY_COLUMN:
            lines.append(label.rstrip())
            label = ""
        default = f" Default: {entry.default.replace('`', '')}." if entry.default not in ("", "`null`") else ""
        lines.append(_wrapped(entry.summary + default, label.ljust(KEY_COLUMN)))
    return "\n".join(lines)


def _wrapped(text: str, start: str = "") -> str:
    width = max(min(shutil.get_terminal_size().columns, WIDEST), 2 * KEY_COLUMN) - 1
    return textwrap.fill(text, width, initial_indent=start, subsequent_indent=" " * len(start), break_on_hyphens=False)
