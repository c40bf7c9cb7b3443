"""The structured config: every key but the constructor arguments of a model, sampler, schedule or response rule."""

import re
from dataclasses import dataclass, field
from typing import Any

from thali.core.validate import SettingError, require_at_most, require_between, require_choice, require_count

MOST_SWEEPS = 100_000_000  # no round then keeps more draws than `sampler.sweeps` may

STUDYS_CONTROL = "study"


@dataclass
class Predict:
    draws: int = 50  # the most draws that a chain gives to predictions
    new_features: bool = True  # whether a test item may bring features of its own
    each_object: bool = False  # predict after every training object, for learning curves

    def __post_init__(self) -> None:
        require_count("predict.draws", self.draws, 1)


@dataclass
class Keep:
    feature_draws: int = 25  # the most draws whose features are stored, beside the best one

    def __post_init__(self) -> None:
        require_count("keep.feature_draws", self.feature_draws, 0)


@dataclass
class Extend:
    most_sweeps: int | None = None  # of one chain, over all its rounds; without it no chain is extended
    r_hat: float | None = None  # stricter targets than the verdict's
    ess: float | None = None

    def __post_init__(self) -> None:
        if self.most_sweeps is not None:
            require_count("extend.most_sweeps", self.most_sweeps, 1)
            require_at_most("extend.most_sweeps", self.most_sweeps, MOST_SWEEPS)
        elif self.r_hat is not None or self.ess is not None:
            key = "extend.ess" if self.r_hat is None else "extend.r_hat"
            raise SettingError(f"{key} needs a budget for each chain, such as extend.most_sweeps=15000")
        if self.r_hat is not None:
            require_between("extend.r_hat", self.r_hat, 1)
        if self.ess is not None:
            require_between("extend.ess", self.ess, 0)


@dataclass
class ExecutorSettings:
    name: str = "ray"
    address: str | None = None  # HOST:PORT of a running Ray cluster
    workers: int | None = None  # on this machine; by default one for each core that this job may use

    def __post_init__(self) -> None:
        require_choice("executor.name", self.name, ("ray", "processes", "local", "slurm"))
        if self.workers is not None:
            require_count("executor.workers", self.workers, 1)
        if self.address is None:
            return
        if self.name != "ray":
            raise SettingError(f"executor.address needs executor=ray, not executor={self.name}")
        if self.workers is not None:
            raise SettingError("executor.workers cannot be set with executor.address: the cluster has its own")
        port = re.fullmatch(r"[\w.\-\[\]:]+:(\d{1,5})", self.address)
        if not port or int(port[1]) > 65535:
            raise SettingError(f"executor.address must be HOST:PORT, not {self.address!r}")


@dataclass
class Limits:
    failures: int = 20  # stop if this many tasks, taken from all over the grid and run first, all fail
    task_seconds: float | None = None  # a task that runs longer fails
    checkpoint_seconds: float = 30.0  # how often an unfinished task's state is written

    def __post_init__(self) -> None:
        require_count("limits.failures", self.failures, 1)
        require_between("limits.checkpoint_seconds", self.checkpoint_seconds, 0)
        if self.task_seconds is not None:
            require_between("limits.task_seconds", self.task_seconds, 0)


@dataclass
class Slurm:
    mode: str = "array"  # or "ray": one Ray cluster over all the nodes
    jobs: int = 4  # the size of the array
    nodes: int = 2  # for mode=ray
    cpus: int = 4  # for each job of the array, or on each node
    time: Any = "4:00:00"  # not `str`, which would accept YAML's reading of an unquoted 1:00:00 as 3600
    memory: str | None = None
    partition: str | None = None
    account: str | None = None
    options: list[str] = field(default_factory=list)  # more sbatch options, such as --qos=long
    setup: list[str] = field(default_factory=list)  # shell lines to run first, such as `module load python`

    def __post_init__(self) -> None:
        require_choice("slurm.mode", self.mode, ("array", "ray"))
        for name in ("jobs", "nodes", "cpus"):
            require_count(f"slurm.{name}", getattr(self, name), 1)
        if not (isinstance(self.time, str) and re.fullmatch(r"(\d+-)?\d+(:\d+){0,2}", self.time)):
            raise SettingError(f"slurm.time must be text such as '4:00:00' (in quotes in YAML), not {self.time!r}")
        for name in ("options", "setup"):
            lines = getattr(self, name)
            if not (isinstance(lines, list) and all(isinstance(line, str) for line in lines)):
                raise SettingError(f"slurm.{name} must be a list of texts, such as ['one','two'], not {lines!r}")


@dataclass
class Config:
    study: str | None = None
    human: dict[str, Any] = field(default_factory=dict)
    data: dict[str, Any] = field(default_factory=dict)
    scenes: dict[str, Any] = field(default_factory=dict)

    # Each of these has a `_target_`, and the arguments of that class's constructor as its other keys.
    model: dict[str, Any] = field(default_factory=dict)
    sampler: dict[str, Any] = field(default_factory=dict)
    anneal: dict[str, Any] = field(default_factory=dict)
    response: dict[str, Any] = field(default_factory=dict)

    predict: Predict = field(default_factory=Predict)
    keep: Keep = field(default_factory=Keep)
    extend: Extend = field(default_factory=Extend)
    chains: int = 4
    seed: int = 0
    control: Any = STUDYS_CONTROL  # or none, a model's name, or a mapping of overrides

    # The command that an experiment is for, if not the one whose section it has. Each command checks its own section.
    command: str | None = None
    fit: dict[str, Any] = field(default_factory=dict)
    recover: dict[str, Any] = field(default_factory=dict)
    sensitivity: dict[str, Any] = field(default_factory=dict)
    experiments: list[str] = field(default_factory=list)  # a file with this key alone is a named set of experiments

    grid: dict[str, Any] = field(default_factory=dict)
    zip: list[Any] = field(default_factory=list)
    optional_models: list[str] = field(default_factory=list)  # left out of a grid where they can't take the study

    out: str | None = None
    shard: str | None = None
    executor: ExecutorSettings = field(default_factory=ExecutorSettings)
    limits: Limits = field(default_factory=Limits)
    slurm: Slurm = field(default_factory=Slurm)
