"""`thali run`: every cell of a grid, with as many rounds of its chains as `extend.*` asks for."""

from thali.pipeline.execution.session import Session
from thali.pipeline.store.folder import Store
from thali.pipeline.store.manifest import Manifest
from thali.pipeline.store.stored_run import Counts


def prepare(session: Session) -> None:
    session.add(session.experiment.grid.cells(len(session.study.conditions)))


def perform(session: Session) -> None:
    prepare(session)
    session.run()


def rebuild(store: Store, manifest: Manifest) -> Counts:
    from thali.pipeline.commands.summarise import write_summary

    return write_summary(store, manifest)
