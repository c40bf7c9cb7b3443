"""The commands that run tasks. Each is a module, imported only when it is needed."""

from importlib import import_module
from typing import TYPE_CHECKING, NamedTuple, Protocol, cast

if TYPE_CHECKING:
    from pathlib import Path

    from thali.pipeline.config.request import Request
    from thali.pipeline.execution.session import Prepared
    from thali.pipeline.store.folder import Store
    from thali.pipeline.store.manifest import Manifest
    from thali.pipeline.store.stored_run import Counts


class JobModule(Protocol):
    def prepare(self, request: "Request") -> "Prepared":
        """The tasks that are known before any has run. Checks all input, and writes nothing."""

    def perform(self, request: "Request") -> "tuple[Path, Counts]":
        """Run what is missing, and write the tables and the report. Returns the folder, and how its tasks stand."""

    def rebuild(self, store: "Store", manifest: "Manifest") -> "Counts":
        """Write the tables and the report from whatever is stored."""


class Job(NamedTuple):
    module: str
    purpose: str
    searches: bool = False  # it chooses further tasks by the results of the first

    def load(self) -> JobModule:
        return cast(JobModule, import_module(self.module))


JOBS = {
    "run": Job("thali.pipeline.commands.run", "run what is missing of a sweep, then write its tables and report"),
    "fit": Job("thali.pipeline.commands.fit", "estimate parameters from people's responses, and compare models", True),
    "recover": Job("thali.pipeline.commands.recover", "fit simulated participants, whose parameters are known", True),
    "sensitivity": Job("thali.pipeline.commands.sensitivity", "show which parameters matter, and where effects hold"),
}
