"""What `thali plan` says of extending chains: the rounds that stored results call for, and the most they may cost."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from thali.pipeline.execution.round_notices import describe_rounds, span
from thali.pipeline.execution.rounds import ChainRounds
from thali.pipeline.execution.session import Session
from thali.pipeline.planning.extension import last_round, round_sweeps, total_sweeps
from thali.pipeline.store.contents import scan
from thali.pipeline.store.stored_run import Counts
from thali.pipeline.terminal import duration, say


class LaterRounds(NamedTuple):
    counts: Counts  # of the tasks that the stored results call for
    due_seconds: float  # of those among them that are not done
    most_seconds: float  # of those and all that could follow


def show_rounds(session: Session, trial_seconds: float) -> LaterRounds:
    """A chain is taken to go on at the pace of its first round, or else of the trial's, with its start and all."""
    rounds = ChainRounds(session.store, session.planned_manifest(), session.own_members, sets_aside=False).retrace()
    manifest, contents, budget = rounds.manifest, scan(session.store), session.experiment.extend.most_sweeps or 0
    for line in describe_rounds(manifest, contents):
        say(line)
    later = manifest.extensions.filter(pc.field("key").is_valid())
    undone = later.filter(pc.not_equal(contents.find(later["key"])["status"], "done"))
    stored = contents.tasks["sampling_seconds"].take(contents.find(manifest.members["key"])["row"])
    seconds = stored.fill_null(trial_seconds).to_numpy()
    keys, first = manifest.members["key"].to_pylist(), manifest.members["sweeps"].to_pylist()

    def cost(steps: list[tuple[int, int]]) -> float:
        """Of these members' rounds. Cells that share a task pay once."""
        lengths = {(keys[member], number): (member, round_sweeps(first[member], number)) for member, number in steps}
        return float(sum(seconds[member] * sweeps / first[member] for member, sweeps in lengths.values()))

    due = list(zip(undone["member"].to_pylist(), undone["round"].to_pylist(), strict=True))
    last = {member: last_round(first[member], budget) for member in rounds.waiting}
    possible = [(member, n) for member, number in rounds.waiting.items() for n in range(number + 1, last[member] + 1)]
    if due:
        say(f"Extending: about {duration(cost(due))} on one core for the round that is due")
    if possible:
        longest = pa.chunked_array([np.array([total_sweeps(first[member], number) for member, number in last.items()])])
        say(
            f"Extending: if no chain converges, roughly {duration(cost(possible))} more on one core, "
            f"to {span(longest)} sweeps a chain"
        )
    return LaterRounds(Counts.of(contents, later["key"]), cost(due), cost(due + possible))
