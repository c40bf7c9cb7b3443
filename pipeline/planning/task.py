"""A task: one chain or filter, named by a hash of all that decides its outcome."""

import dataclasses
import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from thali.model import Inference, Model, Objects
from thali.model.settings import ChainSettings
from thali.pipeline.config.arguments import is_added_later
from thali.pipeline.config.class_source import ClassSource


@dataclass(eq=False, slots=True)
class TaskSpec:
    """What the replicates of one cell and condition have in common."""

    source: ClassSource
    parameters: Mapping[str, Any]
    inference: Inference
    train: Objects
    test: Objects | None
    new_features: bool
    each_object: bool
    seed: int
    condition: str  # for messages; conditions with the same objects share their tasks

    def model(self) -> Model:
        return self.source.load()(**self.parameters)


class Lineage(NamedTuple):
    """How a task that extends a chain descends from the ordinary task that began it."""

    origin: str  # the key of that task
    parent: str  # the key of the round before
    lengths: tuple[int, ...]  # the sweeps of each round from 1 to this one


class Task(NamedTuple):
    key: str
    spec: TaskSpec
    chain: int
    lineage: Lineage | None = None

    def describe(self) -> dict[str, Any]:
        """The settings with which this task can be run again, by config key."""
        spec, inference = self.spec, self.spec.inference
        sections = {"model": spec.parameters, "sampler": vars(inference.sampler), "anneal": vars(inference.anneal)}
        return {
            "condition": spec.condition,
            "chain": self.chain,
            **({"round": len(self.lineage.lengths)} if self.lineage else {}),
            "seed": spec.seed,
            "model._target_": f"{spec.source.module}.{spec.source.name}",
            "sampler._target_": f"thali.model.{type(inference.sampler).__name__}",
        } | {f"{section}.{name}": value for section, values in sections.items() for name, value in values.items()}


def task_seed(key: str) -> int:
    """The seed of a task's random stream: the first 63 bits of its key."""
    return int(key[:16], 16) >> 1


def digest(text: str) -> str:
    return hashlib.blake2b(text.encode(), digest_size=16).hexdigest()


def fingerprint(value: Any) -> str:
    """Text that is the same for the same content, on any machine. Objects go by their values, not by their names."""
    if value is None:
        return "None"
    if isinstance(value, float):
        return _number(value)
    if isinstance(value, str | int):
        return repr(value)
    if isinstance(value, np.ndarray):
        content = hashlib.sha256(repr(value.tolist()).encode() if value.dtype.hasobject else value.tobytes())
        return f"array({value.dtype.str},{value.shape},{content.hexdigest()})"
    if isinstance(value, dict):
        return "{" + ",".join([f"{name!r}:{fingerprint(value[name])}" for name in sorted(value)]) + "}"
    if isinstance(value, list | tuple):
        return "[" + ",".join(map(fingerprint, value)) + "]"
    if dataclasses.is_dataclass(value):
        fields = {
            field.name: getattr(value, field.name) for field in dataclasses.fields(value) if _counts(value, field)
        }
        if isinstance(value, Objects):
            # Without the fields that are unset, a key does not change when Objects gains one.
            fields = {name: part for name, part in fields.items() if name not in ("names", "tile") and _is_set(part)}
        return type(value).__name__ + fingerprint(fields)
    # Only a constructor's default can be of another type, and the hash of the model's source stands for that.
    return type(value).__name__


def _counts(value: Any, field: dataclasses.Field) -> bool:
    """For a chain's settings. A model's arguments that were added later are left out by `Choice.setup`."""
    return (
        not (isinstance(value, ChainSettings) and is_added_later(field)) or getattr(value, field.name) != field.default
    )


def _is_set(part: Any) -> bool:
    return part is not None and not (isinstance(part, tuple) and not part)


def fingerprint_stimuli(train: Objects, test: Objects | None) -> str:
    return "Condition" + fingerprint({"train": train, "test": test})


@lru_cache(maxsize=2**16)
def _number(value: float) -> str:
    return repr(int(value) if value.is_integer() else float(value))
