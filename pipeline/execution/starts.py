"""Where the tasks of a later round start: at their parents' final states, which the driver reads for the workers."""

from collections.abc import Sequence

from thali.pipeline.execution.continuation import at_start_of
from thali.pipeline.execution.runner import AnyTask, Paused
from thali.pipeline.planning.task import Task
from thali.pipeline.store.contents import Contents
from thali.pipeline.store.folder import Store
from thali.pipeline.store.states import FinalStates
from thali.pipeline.terminal import note


class Starts:
    def __init__(self, store: Store, contents: Contents, tasks: Sequence[AnyTask]) -> None:
        self._lineages = {task.key: task.lineage for task in tasks if isinstance(task, Task) and task.lineage}
        self._states = FinalStates(store, contents, [lineage.parent for lineage in self._lineages.values()])
        self._has_explained = False

    def of(self, key: str) -> Paused | None:
        """None for a task that starts from its seed."""
        if (lineage := self._lineages.get(key)) is None:
            return None
        if final := self._states.load(lineage.parent):
            return Paused(lineage.lengths[-1], state=at_start_of(len(lineage.lengths), final))
        if not self._has_explained:
            self._has_explained = True
            note("Some chains have no stored final state, so they first repeat their earlier sweeps from their seeds.")
        return None
