"""The generated files, with the text that each should have."""

import re
from collections.abc import Callable, Iterator
from pathlib import Path

from docs.generator import blocks, python_api
from docs.generator.defaults import CONF, defaults_file

REFERENCE = Path(__file__).parents[1] / "reference"
BLOCKS: dict[str, Callable[..., str]] = {
    "commands": blocks.commands,
    "usage": blocks.command_usage,
    "experiments": blocks.experiments,
    "studies": blocks.studies,
    "data_sets": blocks.data_sets,
    "keys": blocks.keys,
    "model": blocks.model,
    "columns": blocks.columns,
    "stored_tables": blocks.stored_tables,
    "api": python_api.package,
}
_BLOCK = re.compile(r"(<!-- generated: (.+?) -->\n).*?(<!-- end -->)", re.DOTALL)


def generated_files() -> Iterator[tuple[Path, str]]:
    """The defaults come first, since the pages show them. Write each file before asking for the next."""
    yield CONF / "key_defaults.yaml", defaults_file()
    for page in sorted(REFERENCE.glob("*.md")):
        yield page, _BLOCK.sub(_filled, page.read_text(encoding="utf-8"))


def _filled(block: re.Match[str]) -> str:
    name, *arguments = block[2].split()
    return f"{block[1]}\n{BLOCKS[name](*arguments)}\n\n{block[3]}"
