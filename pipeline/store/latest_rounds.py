"""Which round stands for each chain of a run that extends them: the last that all chains of its group have finished."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from thali.pipeline.planning.extension import group_numbers
from thali.pipeline.store.contents import Contents

_TIMES = ("sampling_seconds", "predicting_seconds")


def latest_rounds(members: pa.Table, extensions: pa.Table, contents: Contents) -> pa.Table:
    """The members with that round's `key` and `sweeps`, with `budget_spent`, and with the seconds of earlier rounds."""
    if not extensions.num_rows:
        return members
    groups = group_numbers(members)
    latest, rounds = np.arange(len(members)), np.zeros(len(members), int)  # `latest` is a row of members or extensions
    spent, earlier = np.zeros(len(members), bool), np.zeros((len(members), len(_TIMES)))
    _, so_far = _stored_seconds(contents, members["key"])
    all_done, all_seconds = _stored_seconds(contents, extensions["key"])
    is_refused = extensions["key"].is_null().to_numpy()
    for number in np.unique(extensions["round"].to_numpy()):
        rows = np.flatnonzero(extensions["round"].to_numpy() == number)
        member = extensions["member"].to_numpy()[rows]
        spent[member] = is_refused[rows] & (rounds[member] == number - 1)
        is_whole = ~np.isin(groups[member], groups[member[~all_done[rows]]])
        whole = member[is_whole]
        latest[whole], rounds[whole], earlier[whole] = len(members) + rows[is_whole], number, so_far[whole]
        so_far[member] += all_seconds[rows]
    columns = dict(zip(members.column_names, members.columns, strict=True))
    for name in ("key", "sweeps"):
        columns[name] = pa.chunked_array([*members[name].chunks, *extensions[name].chunks]).take(latest)
    return pa.table(columns | {"budget_spent": spent} | {f"earlier_{n}": earlier[:, i] for i, n in enumerate(_TIMES)})


def with_earlier_seconds(tasks: pa.Table, members: pa.Table) -> pa.Table:
    """The rows of `tasks` for these members of `latest_rounds`, with the seconds of all rounds."""
    for name in (name for name in _TIMES if f"earlier_{name}" in members.column_names):
        earlier = members[f"earlier_{name}"].take(pc.index_in(tasks["key"], members["key"]))
        tasks = tasks.set_column(tasks.column_names.index(name), name, pc.add(tasks[name], earlier))
    return tasks


def _stored_seconds(contents: Contents, keys: pa.ChunkedArray) -> tuple[np.ndarray, np.ndarray]:
    """Whether each task is done, and its times."""
    rows = contents.find(keys)["row"]
    seconds = [contents.tasks[name].take(rows).fill_null(0).to_numpy() for name in _TIMES]
    return rows.is_valid().to_numpy(), np.column_stack(seconds)
