"""Learned groupings, and how well they agree with true ones."""

from collections import Counter, defaultdict
from fnmatch import fnmatchcase
from functools import cached_property
from math import comb

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from thali.analysis.schemas import Columns, stack
from thali.analysis.summary.layout import BatchLayout, numbers
from thali.analysis.summary.series import pool_series
from thali.core.study import Condition, Study

Draw = dict[str, np.ndarray]  # partitions by name


def adjusted_rand(found: np.ndarray, true: np.ndarray) -> float:
    """Hubert and Arabie's index: 1 for equal groupings, 0 by chance. Members whose true group is −1 don't count."""
    joint = Counter(pair for pair in zip(found.tolist(), true.tolist(), strict=True) if pair[1] >= 0)
    learned, known = Counter[int](), Counter[int]()
    for (cluster, group), size in joint.items():
        learned[cluster] += size
        known[group] += size
    both, in_found, in_true = (sum(comb(size, 2) for size in sizes.values()) for sizes in (joint, learned, known))
    if both == in_found == in_true:
        return 1.0
    chance = in_found * in_true / comb(joint.total(), 2)
    return (both - chance) / ((in_found + in_true) / 2 - chance)


def members_of(partition: str, stimuli: Condition) -> str:
    """What a partition of this name groups: `columns`, a domain, or `objects`."""
    return partition if partition in ("columns", *(domain.name for domain in stimuli.train.domains)) else "objects"


def best_partitions(layout: BatchLayout, partitions: pa.Table) -> Columns:
    best = partitions.filter(pc.field("draw") == 0).sort_by("name")
    member, row = layout.join(best)
    found = {"partition": best["name"].take(row), "clusters": best["clusters"].take(row)}
    return found | {name: layout.members[name].iloc[member] for name in ("row", "condition", "chain")}


class Agreement:
    def __init__(self, layout: BatchLayout, partitions: pa.Table, study: Study) -> None:
        self.layout, self.partitions, self.study = layout, partitions, study
        self._indices: dict[tuple[str, str, str | None], dict[str, np.ndarray]] = {}

    @cached_property
    def _draws(self) -> dict[str, list[Draw]]:
        """By task: its draws in order, or its best draw if no other was stored."""
        stored: dict[str, dict[int, Draw]] = defaultdict(lambda: defaultdict(dict))
        labels = (self.partitions[name].to_pylist() for name in ("key", "draw", "name"))
        for key, draw, name, clusters in zip(*labels, numbers(self.partitions["clusters"]), strict=True):
            stored[key][draw][name] = clusters
        return {key: [own[draw] for draw in sorted(own) if draw] or [own[0]] for key, own in stored.items()}

    def measure(self, condition: str, truth: str, quantity: str, partition: str | None = None) -> pd.DataFrame:
        if (condition, truth, partition) not in self._indices:
            self._indices[condition, truth, partition] = self._compare(condition, truth, partition)
        series = self._indices[condition, truth, partition]
        if quantity == "recovered":
            series = {key: indices == 1 for key, indices in series.items()}
        pooled = pool_series(self.layout, series)
        return pooled[pooled["condition"] == condition]

    def _compare(self, condition: str, truth: str, partition: str | None) -> dict[str, np.ndarray]:
        stimuli, series = self.study.conditions[condition], {}
        keys = self.layout.tasks["key"].filter(pa.array(self.layout.members["condition"] == condition))
        for key in self._draws.keys() & set(keys.to_pylist()):
            indices = np.array([_best_index(draw, stimuli, truth, partition) for draw in self._draws[key]])
            if not np.isnan(indices).all():
                # A draw may lack the partition, as it does a second view, and then agrees no better than chance.
                series[key] = np.nan_to_num(indices)
        return series

    def table(self) -> pd.DataFrame:
        parts = []
        for condition, stimuli in self.study.conditions.items():
            for truth in stimuli.truth:
                index, same = (self.measure(condition, truth, name) for name in ("adjusted_rand", "recovered"))
                index = index.rename(columns={"value": "adjusted_rand", "error": "adjusted_rand_mcse"})
                parts.append(index.assign(truth=truth, recovered=same["value"], recovered_mcse=same["error"]))
        return stack(parts, ["row", "variant"], ["group"])


def _best_index(draw: Draw, stimuli: Condition, truth: str, partition: str | None) -> float:
    true, wanted = stimuli.truth[truth], partition or (truth if truth in draw else "*")
    members = stimuli.truth_of.get(truth) or members_of(truth, stimuli)
    names = [name for name in draw if name == wanted or fnmatchcase(name, wanted)]
    alike = [draw[name] for name in names if members_of(name, stimuli) == members and len(draw[name]) == len(true)]
    return max((adjusted_rand(found, true) for found in alike), default=np.nan)
