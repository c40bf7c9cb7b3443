"""What a study's control must run beside a cell, so that each effect can be tried on it."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from thali.analysis.summary.variants import serves_control
from thali.analysis.wording import listed
from thali.core.study import Control, Effect, Side, names_a_model
from thali.pipeline.config.choice import Cell, Choice, Setup
from thali.pipeline.config.experiment import Experiment
from thali.pipeline.errors import InputError

NO_CURVES = {"predict.each_object": False}  # no effect measures them


class Need(NamedTuple):
    """The control's tasks for one variant and condition."""

    variant: str
    condition: str
    setup: Setup
    effects: tuple[str, ...]  # those that rest on it


@dataclass(eq=False)
class ControlNeeds:
    """Cells that differ only in what the control replaces get the very same tuple of needs."""

    experiment: Experiment
    control: Control
    effects: Mapping[str, Effect]
    untried: dict[str, str] = field(default_factory=dict)  # by effect, why some cell's control can't be tried on it

    def __post_init__(self) -> None:
        self._sides = {side.variant: side for effect in self.effects.values() for side in effect.measures()}
        self._known: dict[str, tuple[Need, ...]] = {}

    def beside(self, cell: Cell) -> tuple[Need, ...]:
        try:
            points = {variant: self._point(cell, side) for variant, side in self._sides.items()}
            name = repr([(id(choice), values) for choice, values in points.values()])
            if name not in self._known:
                self.experiment.check_control(cell, self.control.overrides)
                self._known[name] = tuple(self._needs(points))
        except InputError as error:
            raise InputError(f"{self.control.place}: {error}") from None
        return self._known[name]

    def refuse(self, effects: tuple[str, ...], reason: str) -> None:
        for name in effects:
            self.untried.setdefault(name, reason)

    def _point(self, cell: Cell, side: Side) -> tuple[Choice, Cell]:
        """A side that names a model of its own stays as it is."""
        if names_a_model(side.overrides):
            changed = self.experiment.changed(cell, self.experiment.with_target(side.task_overrides))
            return self.experiment.choice(changed), changed
        return self.experiment.afresh(cell, self.control.overrides, side.task_overrides | NO_CURVES)

    def _needs(self, points: Mapping[str, tuple[Choice, Cell]]) -> Iterator[Need]:
        setups, refusals = {}, {}
        for variant, (choice, values) in points.items():
            try:
                setups[variant] = choice.setup(self._usable(self._sides[variant], choice, values))
            except (InputError, ValueError) as error:
                refusals[variant] = str(error)
        served: dict[tuple[str, str], list[str]] = {}
        for name, effect in self.effects.items():
            groups = dict.fromkeys((side.variant, own) for side in effect.measures() for own in side.conditions)
            if reasons := [refusals[variant] for variant, _ in groups if variant in refusals]:
                self.refuse((name,), reasons[0])
            elif not effect.names_its_models:
                for group in groups:
                    served.setdefault(group, []).append(name)
        return (Need(*group, setups[group[0]], tuple(names)) for group, names in served.items())

    def _usable(self, side: Side, choice: Choice, values: Cell) -> dict[str, Any]:
        asked = [*side.task_overrides, *(() if names_a_model(side.overrides) else self.control.overrides)]
        if lacking := [key for key in dict.fromkeys(asked) if not choice.has(key)]:
            raise InputError(f"{choice.groups['model']} has no {listed(lacking, 'or')} to set")
        return choice.known(values)


def only_for_control(members: pa.Table) -> pa.Array:
    """The keys of the tasks that nothing else needs."""
    is_control = serves_control(members)
    keys, own = (pc.unique(members["key"].filter(chosen)) for chosen in (is_control, pc.invert(is_control)))
    return keys.filter(pc.invert(pc.is_in(keys, own)))
