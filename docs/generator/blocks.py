"""The generated tables of the reference, as Markdown."""

import re
from collections.abc import Iterable, Sequence
from pkgutil import resolve_name
from typing import Any

from docs.generator.defaults import CONF, choices_of, default_choices, read_yaml
from thali.analysis.fitting.tables import SCHEMAS as FIT_SCHEMAS
from thali.analysis.schemas import SCHEMAS as SWEEP_SCHEMAS
from thali.analysis.sensitivity.tables import REGIONS, SENSITIVITY
from thali.conf.catalogue import KeyEntry, key_sections, model_bases, model_keys
from thali.pipeline.commands.help import HELP
from thali.pipeline.commands.parser import usage
from thali.pipeline.store.schemas import SCHEMAS as STORE_SCHEMAS


def commands() -> str:
    rows = (
        [f"[`thali {name}`](#thali-{name})", own.purpose[0].upper() + own.purpose[1:]] for name, own in HELP.items()
    )
    return _table(["Command", "Purpose"], rows)


def command_usage(command: str) -> str:
    examples = "\n".join(HELP[command].examples)
    return f"Usage: {' or '.join(f'`{form}`' for form in usage(command))}\n\n```sh\n{examples}\n```"


def experiments() -> str:
    rows = []
    for name, written in choices_of("experiment").items():
        sections = [command for command in ("sensitivity", "recover", "fit") if command in written]
        command = written.get("command") or next(iter(sections), "run")
        subject = _opening_comment(name)
        if "experiments" in written:
            rows.append([f"`{name}`", "`run`", "", "", f"{subject} They are {_names(written['experiments'])}."])
        else:
            rows.append([f"`{name}`", f"`{command}`", f"`{written['study']}`", _names(_models_of(written)), subject])
    return _table(["`experiment=`", "Command", "Study", "Models", "Subject"], rows)


def studies() -> str:
    rows = []
    for path in sorted((CONF / "study").glob("*/study.yaml")):
        written, name = read_yaml(path), path.parent.name
        human = written.get("human")
        included = isinstance(human, str) or "path" in (human or {})
        people = "published means" if included else "your copy, in `human.path`" if human else "none"
        people = "your copy, beside `data.path`" if "arguments" in written else people
        link = f"[`{name}`](../../conf/study/{name}/study.yaml)"
        rows.append([link, f"`{written.get('kind', 'images')}`", written["title"], people])
    return _table(["`study=`", "Kind", "Title", "Human data"], rows)


def data_sets() -> str:
    rows = (
        [f"`{name}`", own["content"], own["credit"], own["licence"]]
        for name, own in read_yaml(CONF / "data.yaml").items()
    )
    return _table(["Name", "Content", "Credit", "Licence"], rows)


def keys() -> str:
    parts = []
    for section in key_sections().values():
        parts.append(f"## {section.title}")
        if "run" not in section.commands:
            parts.append(f"These keys are for {_names(f'thali {name}' for name in section.commands)}.")
        for group, choices in section.choices.items():
            parts.append(f"These keys are for {_names(f'{group}={choice}' for choice in choices)}.")
        parts.append(_key_table(section.entries))
    return "\n\n".join(parts)


def model(name: str) -> str:
    """A model that extends another shows only the keys that it adds, or whose meaning or default differs."""
    kinds = resolve_name(choices_of("model")[name]["_target_"]).kinds
    text, entries = f"`model={name}` takes studies of kind {_names(kinds, 'or')}.", model_keys()[name]
    if base := model_bases().get(name):
        entries = [entry for entry in entries if entry not in model_keys()[base]]
        text += f" It has the keys of `{base}`{', with these additions or changes' if entries else ''}."
    return f"{text}\n\n{_key_table(entries)}" if entries else text


def columns(table: str) -> str:
    declared = {name: schema.names for name, schema in (SWEEP_SCHEMAS | FIT_SCHEMAS).items()}
    return f"Its columns are {_names((declared | {'sensitivity': SENSITIVITY, 'regions': REGIONS})[table])}."


def stored_tables() -> str:
    rows = ([f"`{name}`", _names(schema.names[1:])] for name, schema in STORE_SCHEMAS.items())
    return _table(["Table", "Other columns"], rows)


def _opening_comment(experiment: str) -> str:
    """Its first sentence, or its first two where the first is a question."""
    lines = (CONF / "experiment" / f"{experiment}.yaml").read_text(encoding="utf-8").splitlines()
    comment = " ".join(line.removeprefix("# ") for line in lines if line.startswith("# "))
    return re.split(r"(?<=\.) ", comment, maxsplit=1)[0]


def _models_of(experiment: dict[str, Any]) -> list[str]:
    fitted = [own["model"] for own in experiment.get("fit", {}).get("models", {}).values() if "model" in own]
    chosen = [own["override /model"] for own in experiment.get("defaults", []) if "override /model" in own]
    found = fitted or experiment.get("grid", {}).get("model") or chosen or [default_choices()["model"]]
    return list(dict.fromkeys(found))


def _key_table(entries: Sequence[KeyEntry]) -> str:
    rows = ([", ".join(f"`{name}`" for name in own.names), own.default, own.description] for own in entries)
    return _table(["Key", "Default", "Meaning"], rows)


def _names(names: Iterable[str], conjunction: str = "and") -> str:
    *others, last = (f"`{name}`" for name in names)
    return f"{', '.join(others)} {conjunction} {last}" if others else last


def _row(entries: Sequence[str]) -> str:
    return "| " + " | ".join(text.replace("|", r"\|") for text in entries) + " |"


def _table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "\n".join([_row(header), "|---" * len(header) + "|", *map(_row, rows)])
