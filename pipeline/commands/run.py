"""`thali run`: every cell of a grid, with as many rounds of its chains as `extend.*` asks for."""

from dataclasses import replace

from thali.pipeline.config.choice import Cell
from thali.pipeline.errors import InputError
from thali.pipeline.execution.session import Session
from thali.pipeline.planning.plan import plan_cells
from thali.pipeline.store.folder import Store
from thali.pipeline.store.manifest import Manifest
from thali.pipeline.store.stored_run import Counts


def prepare(session: Session) -> None:
    cells = session.experiment.grid.cells(len(session.study.conditions))
    for name in session.experiment.optional_models:
        cells = _without_if_refused(session, cells, name)
    session.add(cells)


def _without_if_refused(session: Session, cells: list[Cell], model: str) -> list[Cell]:
    others = [cell for cell in cells if cell.get("model") != model]
    try:
        plan_cells(session.experiment, session.study, [cell for cell in cells if cell.get("model") == model][:1])
    except InputError as error:
        if others:
            session.study = replace(session.study, notes=(*session.study.notes, f"Left out {model}: {error}."))
            return others
    return cells


def perform(session: Session) -> None:
    prepare(session)
    session.run()


def rebuild(store: Store, manifest: Manifest) -> Counts:
    from thali.pipeline.commands.summarise import write_summary

    return write_summary(store, manifest)
