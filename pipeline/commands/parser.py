"""The parser of the `thali` command."""

import argparse
from collections.abc import Sequence
from typing import Any

from thali.pipeline.commands.help import HELP, details, overview
from thali.pipeline.commands.registry import COMMANDS

SWEEP_COMMANDS = (*COMMANDS, "check", "plan", "submit")
FOLDER_COMMANDS = ("status", "report", "export", "compact")
DATA = ("thali data list", "thali data get NAME [out=FOLDER] [mirror=ADDRESS]")


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> None:
        from importlib import metadata

        print(f"thali {metadata.version('thali')}")
        parser.exit()


class _CommandParser(argparse.ArgumentParser):
    """Reads the catalogue of keys only if help is asked for."""

    words: Sequence[str] = ()

    def parse_known_args(self, args: Any = None, namespace: Any = None) -> Any:
        self.words = args
        return super().parse_known_args(args, namespace)

    def format_help(self) -> str:
        return f"{super().format_help()}\n{details(self.prog.split()[-1], self.words)}\n"


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "thali",
        description="Sweep nonparametric Bayesian models of cognition and fit them to people.",
        epilog=overview(),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action=_Version, nargs=0, help="show the version and exit")
    commands = parser.add_subparsers(dest="command", title="commands", metavar="COMMAND", parser_class=_CommandParser)
    for name, (purpose, _) in HELP.items():
        command = commands.add_parser(name, prog=f"thali {name}", help=purpose, description=purpose)
        command.usage = "\n       ".join(usage(name))
        command.add_argument("settings", nargs="*", help=argparse.SUPPRESS)
        if name in SWEEP_COMMANDS:
            command.add_argument(
                "--config-dir", action="append", default=[], metavar="FOLDER", help="a folder of your own config groups"
            )
            command.add_argument("-m", "--multirun", action="store_true", help="accepted, as in Hydra, and not needed")
        if name == "submit":
            command.add_argument("--dry-run", action="store_true", help="print the scripts, and submit nothing")
    return parser


def usage(command: str) -> tuple[str, ...]:
    if command == "data":
        return DATA
    if command in FOLDER_COMMANDS:
        return (f"thali {command} out=FOLDER",)
    return (f"thali {command} [--config-dir FOLDER]{' [--dry-run]' if command == 'submit' else ''} KEY=VALUE ...",)
