"""Tells a control's tasks from the model's. Their variant is `control`, followed by that of the side they serve."""

from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc

from thali.analysis.inputs import Batch
from thali.core.study import CONTROL

_START = f"^{CONTROL}( |$)"


def control_variant(variant: str) -> str:
    return f"{CONTROL} {variant}" if variant else CONTROL


def serves_control(members: pa.Table) -> pa.ChunkedArray:
    return pc.match_substring_regex(members["variant"].cast(pa.string()), _START)


def without_control(batch: Batch) -> Batch:
    return _with_members(batch, batch.members.filter(pc.invert(serves_control(batch.members))))


def control_alone(batch: Batch) -> Batch:
    """The batch as it would be if the control were each cell's model."""
    members = batch.members.filter(serves_control(batch.members))
    variants = pc.replace_substring_regex(members["variant"].cast(pa.string()), _START, "")
    return _with_members(batch, members.set_column(members.column_names.index("variant"), "variant", variants))


def _with_members(batch: Batch, members: pa.Table) -> Batch:
    tasks = batch.tasks.filter(pc.is_in(batch.tasks["key"], members["key"].combine_chunks()))
    return replace(batch, members=members, tasks=tasks)
