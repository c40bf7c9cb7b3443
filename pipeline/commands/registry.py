"""The commands that run tasks. Each is a module of its name, imported only when it is needed."""

from importlib import import_module
from typing import TYPE_CHECKING, Protocol, cast

if TYPE_CHECKING:
    from thali.pipeline.execution.session import Session
    from thali.pipeline.store.folder import Store
    from thali.pipeline.store.manifest import Manifest
    from thali.pipeline.store.stored_run import Counts


class CommandModule(Protocol):
    def prepare(self, session: "Session") -> object:
        """Add the first round's tasks to the session. This checks all input, and writes nothing."""

    def perform(self, session: "Session") -> None:
        """Add and run every round."""

    def rebuild(self, store: "Store", manifest: "Manifest") -> "Counts":
        """Write the tables and the report from whatever is stored."""


COMMANDS = ("run", "fit", "recover", "sensitivity")
ADAPTIVE = ("fit", "recover")  # these choose further tasks by the results of the first


def load_command(name: str) -> CommandModule:
    if name not in COMMANDS:  # it may have been read from a run's folder, and must not choose any other module
        raise KeyError(name)
    return cast(CommandModule, import_module(f"thali.pipeline.commands.{name}"))
