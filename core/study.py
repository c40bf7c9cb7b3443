"""A study, once it is read: its conditions, its human responses and its effects, as plain data."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from thali.core.objects import ARGUMENTS, Objects

if TYPE_CHECKING:
    import numpy as np
    import pandas as pd


MATCH = 0.9  # the Dice overlap from which a feature counts as a pattern, unless an effect says otherwise
# In `Study.human`, before the name of a covariate with one value a person, and of a condition within a person.
BETWEEN, WITHIN = "covariate.", "within."
RESPONSE = "response."  # the start of the response rule's config keys
CONTROL, NO_CONTROL = "control", "none"


def names_a_model(overrides: Mapping[str, object]) -> bool:
    return "model" in overrides or "model._target_" in overrides


def _of_the_response(overrides: Mapping[str, object]) -> dict[str, object]:
    return {key.removeprefix(RESPONSE): value for key, value in overrides.items() if key.startswith(RESPONSE)}


@dataclass(frozen=True, kw_only=True)
class Subject:
    """What a side of an effect measures, if not a test item or a quantity of the posterior."""

    constant: float | None = None
    trial: int | None = None
    level: int | None = None
    pattern: str | None = None
    match: float = MATCH
    ignore: str | None = None
    truth: str | None = None
    partition: str | None = None


@dataclass(frozen=True, eq=False)
class Condition:
    """What one group of learners is trained on, and then asked about."""

    train: Objects
    test: Objects | None = None
    truth: "Mapping[str, np.ndarray]" = field(default_factory=dict)  # true groupings, by name
    truth_of: Mapping[str, str] = field(default_factory=dict)  # what each groups: objects, columns or a domain
    held_out: int = 0  # how many of the test items, the last ones, were hidden from training
    fold_of: str = ""  # the condition that they were hidden from
    # By name, the (pairs, 2) positions of the test items between which a learner chooses.
    choices: "Mapping[str, np.ndarray]" = field(default_factory=dict)
    replicate_of: str = ""  # the condition of the study file, if these stimuli are one drawing of it

    @property
    def test_names(self) -> tuple[str, ...]:
        return () if self.test is None else self.test.names

    @property
    def has_arguments(self) -> bool:
        return self.test is not None and self.test.kind == ARGUMENTS


def choices_by_condition(conditions: Mapping[str, Condition]) -> dict[str, tuple[str, ...]]:
    """The names of the choices of each condition that has some. Replicates go by the name that they share."""
    return {own.replicate_of or name: tuple(own.choices) for name, own in conditions.items() if own.choices}


def replicates_by_condition(conditions: Mapping[str, Condition]) -> dict[str, list[str]]:
    """A condition that is not generated is its own only replicate."""
    replicates: dict[str, list[str]] = {}
    for name, own in conditions.items():
        replicates.setdefault(own.replicate_of or name, []).append(name)
    return replicates


@dataclass(frozen=True)
class Side(Subject):
    """One side of an effect: a measure, a constant, or the `difference` or `average` of its parts."""

    condition: str
    item: str | None = None
    quantity: str = "log_predictive"
    overrides: Mapping[str, object] = field(default_factory=dict)  # the `with:` key
    parts: "tuple[Side, ...]" = ()
    replicates: tuple[str, ...] = ()  # only where `item` names a choice: the conditions over which it is pooled

    @property
    def conditions(self) -> tuple[str, ...]:
        """Those whose tasks it rests on."""
        return self.replicates or (self.condition,)

    @property
    def task_overrides(self) -> dict[str, object]:
        """The overrides that need tasks of their own, in order of key. Those of the response rule need none."""
        return {key: self.overrides[key] for key in sorted(self.overrides) if not key.startswith(RESPONSE)}

    @property
    def response_overrides(self) -> dict[str, object]:
        """By the name after `response.`."""
        return _of_the_response(self.overrides)

    @property
    def variant(self) -> str:
        """The name of the tasks that serve this side, such as "model.alpha=1e-06". It is empty for a cell's own."""
        return " ".join(f"{key}={value}" for key, value in self.task_overrides.items())

    def measures(self) -> "Iterator[Side]":
        if not self.parts and self.constant is None:
            yield self
        for part in self.parts:
            yield from part.measures()


@dataclass(frozen=True)
class Effect:
    """The claim that one side exceeds another."""

    greater: Side
    than: Side
    description: str = ""
    also: "tuple[Effect, ...]" = ()  # further claims, all of which must hold
    least_size: float = 0.0  # by which each claim's greater side must exceed the other
    by_construction: str = ""  # why it follows from how the study was made, if it does

    def measures(self) -> Iterator[Side]:
        for claim in (self, *self.also):
            yield from (*claim.greater.measures(), *claim.than.measures())

    @property
    def names_its_models(self) -> bool:
        """Whether every side does, so that the effect says nothing of a cell's model or of a control."""
        return all(names_a_model(side.overrides) for side in self.measures())


@dataclass(frozen=True)
class Control:
    """A simpler model on which the effects are tried too, as overrides of each cell's settings."""

    overrides: Mapping[str, object]
    untried: Mapping[str, str] = field(default_factory=dict)  # by effect, why the plan has no tasks for it
    place: str = field(default=CONTROL, compare=False)  # where it was written, for messages

    @property
    def name(self) -> str:
        keys = sorted(self.overrides, key=lambda key: (not key.startswith("model"), key))
        return " ".join(f"{key}={self.overrides[key]}" for key in keys)

    @property
    def response_overrides(self) -> dict[str, object]:
        return _of_the_response(self.overrides)


@dataclass(frozen=True, eq=False)
class Study:
    name: str
    conditions: dict[str, Condition]
    kind: str = "images"
    title: str = ""
    description: str = ""
    citation: str = ""
    # Trials (participant, condition, item, response) or published means (condition, item, mean, se, n). Ids are text.
    human: "pd.DataFrame | None" = None
    effects: dict[str, Effect] = field(default_factory=dict)
    # "cell": config key -> value. "fit": column of the fit table -> value. Either may be absent.
    published: dict[str, dict[str, object]] = field(default_factory=dict)
    notes: tuple[str, ...] = ()  # what was decided or skipped in reading the files
    patterns: "Mapping[str, np.ndarray]" = field(default_factory=dict)  # named images that features may match
    warnings: tuple[str, ...] = ()  # those of the notes that name a likely slip in the files
    control: Control | None = None

    @property
    def choices(self) -> dict[str, tuple[str, ...]]:
        """Where there are any, people's responses to items are to these, and not to single test items."""
        return choices_by_condition(self.conditions)
