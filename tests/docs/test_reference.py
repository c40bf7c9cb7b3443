"""The reference and `--help` describe the keys that the source has, and no others."""

import re

import pytest

from docs.generator.defaults import GROUPS_OF_CLASSES, keys_by_choice, plain_keys, real_key
from docs.generator.pages import REFERENCE, generated_files
from thali.analysis.fitting.tables import SCHEMAS as FIT_SCHEMAS
from thali.analysis.schemas import SCHEMAS as SWEEP_SCHEMAS
from thali.conf.catalogue import key_sections, model_keys
from thali.pipeline.cli import main
from thali.pipeline.commands.help import HELP


def help_of(capsys, *words):
    with pytest.raises(SystemExit):
        main([*words, "--help"])
    return capsys.readouterr().out


def test_the_generated_files_are_up_to_date():
    stale = [path.name for path, text in generated_files() if path.read_text("utf-8") != text]
    assert stale == [], "run `make docs`"


def test_the_catalogue_has_every_key_and_no_other():
    entries = [entry for section in key_sections().values() for entry in section.entries]
    of_groups = {key for group in GROUPS_OF_CLASSES for keys in keys_by_choice(group).values() for key in keys}
    assert {real_key(name) for entry in entries for name in entry.names} == set(plain_keys()) | of_groups


def test_the_catalogue_has_every_key_of_every_model():
    described = {model: {entry.names[0] for entry in entries} for model, entries in model_keys().items()}
    assert described == {model: set(keys) for model, keys in keys_by_choice("model").items()}


@pytest.mark.parametrize(("page", "block", "names"), [("models", "model", model_keys()), ("commands", "usage", HELP)])
def test_every_model_and_command_has_its_section(page, block, names):
    assert set(re.findall(rf"<!-- generated: {block} (\w+)", (REFERENCE / f"{page}.md").read_text("utf-8"))) == set(
        names
    )


def test_every_table_has_its_section():
    described = set(re.findall(r"(?m)^### `(\w+)`", (REFERENCE / "tables.md").read_text("utf-8")))
    assert described == {
        *SWEEP_SCHEMAS,
        *FIT_SCHEMAS,
        "held_out",
        "evidence",
        "leave_one_out",
        "sensitivity",
        "regions",
    }


@pytest.mark.parametrize(
    ("command", "own", "foreign"),
    [
        ("run", "sampler.sweeps", "fit.likelihood"),
        ("fit", "fit.likelihood", "recover.participants"),
        ("recover", "recover.participants", "sensitivity.samples"),
        ("sensitivity", "sensitivity.samples", "fit.likelihood"),
        ("submit", "slurm.jobs", "fit.likelihood"),
        ("report", "out=FOLDER", "chains"),
    ],
)
def test_a_commands_help_shows_its_own_keys(capsys, command, own, foreign):
    printed = help_of(capsys, command)
    assert own in printed and foreign not in printed


def test_help_shows_the_keys_of_a_chosen_model(capsys):
    assert "model.rotations" in help_of(capsys, "run", "model=tibp")
    assert "model.rotations" not in help_of(capsys, "run", "model=ibp")
