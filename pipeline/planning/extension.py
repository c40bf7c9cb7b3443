"""The later rounds of a chain: how long each is, and what its task is called.

Round 0 is the ordinary task, and each later round is twice as long as the one before. The budget decides only how
many rounds there may be. It never shortens one, so a run with a larger budget finds every stored round of use.
"""

from typing import TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from thali.pipeline.planning.plan import Plan
from thali.pipeline.planning.task import Lineage, Task, digest

# A row is a later round that a member of the plan needs. `member` is its row in the plan's members, and `sweeps` counts
# all its rounds up to this one. `key` is null where the budget does not allow the round.
EXTENSIONS = pa.schema({"member": pa.int64(), "round": pa.int64(), "key": pa.string(), "sweeps": pa.int64()})
Sweeps = TypeVar("Sweeps", int, np.ndarray)


def round_sweeps(first: int, number: int) -> int:
    return first * 2**number


def total_sweeps(first: Sweeps, number: int) -> Sweeps:
    """Of the rounds from 0 to this one."""
    return first * (2 ** (number + 1) - 1)


def last_round(first: int, budget: int) -> int:
    """The last that the budget allows. Round 0 is always run."""
    return max(0, (budget // first + 1).bit_length() - 2)


def extension_key(parent: str, sweeps: int) -> str:
    return digest(f"{parent} extended by {sweeps}")


def extension_tasks(plan: Plan, rows: pa.Table) -> list[Task]:
    """The distinct tasks of these rows of EXTENSIONS."""
    origins, members = {task.key: task for task in plan.tasks}, plan.members.take(rows["member"])
    wanted = zip(members["key"].to_pylist(), members["sweeps"].to_pylist(), rows["round"].to_pylist(), strict=True)
    return [_later_task(origins[key], first, number) for key, first, number in dict.fromkeys(wanted)]


def _later_task(origin: Task, first: int, number: int) -> Task:
    lengths = tuple(round_sweeps(first, earlier) for earlier in range(1, number + 1))
    keys = [origin.key]
    for sweeps in lengths:
        keys.append(extension_key(keys[-1], sweeps))
    return Task(keys[-1], origin.spec, origin.chain, Lineage(origin.key, keys[-2], lengths))


def group_numbers(members: pa.Table) -> np.ndarray:
    """A group is the chains of one cell, variant and condition. They are neighbours, and are extended together."""
    return np.cumsum(members["chain"].to_numpy() == 0) - 1


def share_numbers(members: pa.Table) -> np.ndarray:
    """Members with different numbers have neither a group nor a task in common, so separate jobs can extend them.

    Groups that share any task share their first.
    """
    firsts = members["key"].filter(pc.equal(members["chain"], 0))
    return pc.index_in(firsts, pc.unique(firsts)).to_numpy()[group_numbers(members)]
