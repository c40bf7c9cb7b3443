"""A plan's cells and settings, as its tables and its report show them."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import chain
from typing import Any

import pyarrow as pa

from thali.pipeline.config.choice import Cell
from thali.pipeline.config.experiment import Experiment
from thali.pipeline.planning.plan import Plan
from thali.pipeline.study import Study

BURN_IN = "sampler.burn_in"


def varied_keys(experiment: Experiment, plan: Plan) -> list[str]:
    """The keys that set the cells apart: the grid's, and any that a design adds."""
    return list(dict.fromkeys(chain(experiment.grid.keys, *plan.cells)))


def cell_table(cells: Sequence[Cell], keys: Sequence[str]) -> pa.Table:
    """`cell`, and a column for each swept key, which is null in cells that lack the key."""
    columns = {key: _column([cell.get(key) for cell in cells]) for key in keys}
    return pa.table({"cell": pa.array(range(len(cells)), pa.int64()), **columns})


def default_burn_in(plan: Plan, settings: Mapping[str, Any], swept: Sequence[str]) -> dict[str, Any]:
    """The sweeps that chains drop, as a setting to show, where the user gave none."""
    samplers = (task.spec.inference.sampler for task in plan.own_tasks)
    used = sorted({dropped for sampler in samplers if (dropped := getattr(sampler, "burn_in", None)) is not None})
    if not used or BURN_IN in swept or settings.get(BURN_IN) is not None:
        return {}
    return {BURN_IN: used[0] if len(used) == 1 else used}


def published_cell(experiment: Experiment, study: Study, cells: Sequence[Cell]) -> int | None:
    wanted = study.published.get("cell")
    for number, cell in enumerate(cells if wanted else ()):
        choice = experiment.choice(cell)
        if wanted and all(choice.value(key, cell) == value for key, value in wanted.items()):
            return number
    return None


def _column(values: list[Any]) -> pa.Array:
    """Numbers, flags or text. Anything else, or a mixture, is shown as text."""
    kinds = {type(value) for value in values if value is not None}
    too_large = any(type(value) is int and abs(value) >= 2**53 for value in values)
    if not too_large and (kinds == {bool} or (kinds and kinds <= {int, float})):
        return pa.array(values)
    return pa.array([None if value is None else str(value) for value in values], pa.string())


def as_planned(study: Study, plan: Plan) -> Study:
    """With notes on the effects and the control that the plan leaves out, and with its doubts about the data."""
    control = study.control and replace(study.control, untried=plan.untried)
    return replace(
        study, notes=(*study.notes, *plan.skipped), warnings=(*study.warnings, *plan.doubts), control=control
    )
