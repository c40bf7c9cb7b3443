"""What was learned: each chain's best features, features matched across draws, and which objects share them."""

from collections.abc import Iterator
from math import prod

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from thali.analysis.schemas import Columns
from thali.analysis.stats.matching import CANDIDATES, match_features, most_slots
from thali.analysis.summary.layout import BatchLayout, numbers
from thali.core.study import Study

RAREST = 0.05  # share of the draws in which a matched feature must appear to be listed
MOST_SHARING_OBJECTS = 100
NUMBERS_AT_ONCE = 2_000_000


def best_features(layout: BatchLayout, features: pa.Table) -> Columns:
    best = features.filter(pc.field("draw") == 0).sort_by("feature")
    member, row = layout.join(best)
    found = {name: best[name].take(row) for name in ("feature", "owners", "image")}
    return found | {name: layout.members[name].iloc[member] for name in ("row", "condition", "chain")}


def pool_features(layout: BatchLayout, features: pa.Table, study: Study) -> tuple[Columns, Columns]:
    """The `matched_features` and `sharing` tables, from the draws whose features were stored."""
    n_draws = np.bincount(layout.members["group"], numbers(layout.tasks["feature_draws"], 0))
    stored = {name: features[name].combine_chunks() for name in ("image", "owners")}
    matched, sharing = [], []
    for condition, shifts, found in _chunks(layout, features, study):
        side, groups = pd.factorize(found["group"].to_numpy())
        places = np.full((len(groups), found["turn"].max() + 1, found["place"].max() + 1), -1)
        places[side, found["turn"], found["place"]] = np.arange(len(found))
        images, owners = (_matrix(lists, found["stored"].to_numpy()) for lists in stored.values())
        labels, means, counts = match_features(
            images.reshape(-1, *study.conditions[condition].train.values.shape[1:]), places, shifts
        )

        ranked = np.argsort(-counts, kind="stable")
        listed, rank = (np.take_along_axis(counts, ranked, 1) / n_draws[groups, None] >= RAREST).nonzero()
        slot, width, kept = ranked[listed, rank], counts.shape[1], labels >= 0
        assigned = (side * width + labels)[kept], kept.nonzero()[0]
        belongs = sparse.csr_array((np.ones(kept.sum(), np.float32), assigned), (counts.size, len(found)))
        in_chains = found[kept].groupby(assigned[0])["member"].nunique()
        columns = {
            "group": groups[listed],
            "feature": rank,
            "frequency": counts[listed, slot] / n_draws[groups[listed]],
            "n_chains": in_chains[listed * width + slot].to_numpy(),
            "owners": _lists(belongs[listed * width + slot] @ owners / counts[listed, slot, None]),
            "image": _lists(means[listed, slot]),
        }
        matched.append(pa.table(columns))
        sharing.append(pa.table({"group": groups} | _sharing(owners, places, n_draws[groups])))
    return _in_order(layout, matched), _in_order(layout, sharing)


def _chunks(layout: BatchLayout, features: pa.Table, study: Study) -> Iterator[tuple[str, str, pd.DataFrame]]:
    """The features of groups that can be matched side by side, with their draw's `turn` and their `place` in it."""
    member, row = layout.join(features)
    found = pd.DataFrame({"member": member, "stored": row, "group": layout.members["group"].to_numpy()[member]})
    found = found.assign(**{name: numbers(features[name])[row] for name in ("draw", "feature")})
    found = found[found["draw"] > 0].sort_values(["member", "draw", "feature"], ignore_index=True)
    draws = found.groupby(["member", "draw"])
    found["place"], found["turn"] = draws.cumcount(), draws.ngroup()
    found["turn"] -= found.groupby("group")["turn"].transform("first")
    groups = found.groupby("group").agg(member=("member", "first"), place=("place", "max"), turn=("turn", "max"))
    groups["condition"] = layout.groups["condition"].reindex(groups.index)
    groups["shifts"] = [
        name or "none" for name in layout.tasks["feature_shifts"].take(groups["member"].to_numpy()).to_pylist()
    ]
    for (condition, shifts, last_place), alike in groups.groupby(["condition", "shifts", "place"]):
        most, train = last_place + 1, study.conditions[condition].train.values
        images = most * (alike["turn"].max() + 1 + CANDIDATES) + most_slots(most)
        at_once = max(1, NUMBERS_AT_ONCE // (images * (prod(train.shape[1:]) + len(train) + most)))
        own = found[found["group"].isin(alike.index)]
        for start in range(0, len(alike), at_once):
            yield condition, shifts, own[own["group"].isin(alike.index[start : start + at_once])]


def _sharing(owners: np.ndarray, places: np.ndarray, n_draws: np.ndarray) -> dict[str, pa.Array]:
    """The mean of Z Zᵀ, which no relabelling of the features changes."""
    count = min(owners.shape[1], MOST_SHARING_OBJECTS)
    objects, places = np.arange(count) * owners.shape[1] // count, places.reshape(len(places), -1)
    owned = owners[:, objects].astype(np.float32)[places] * (places >= 0)[..., None]
    shared = owned.mT @ owned / n_draws[:, None, None]
    return {"objects": _lists(np.tile(objects, (len(places), 1))), "shared": _lists(shared)}


def _matrix(lists: pa.Array, rows: np.ndarray) -> np.ndarray:
    return numbers(lists.take(rows).flatten()).reshape(len(rows), -1)


def _lists(arrays: np.ndarray) -> pa.Array:
    offsets = np.arange(len(arrays) + 1, dtype=np.int32) * prod(arrays.shape[1:])
    return pa.ListArray.from_arrays(offsets, arrays.ravel().astype(np.float32))


def _in_order(layout: BatchLayout, parts: list[pa.Table]) -> Columns:
    if not parts:
        return {}
    table = pa.concat_tables(parts).sort_by("group")
    groups = layout.groups.iloc[numbers(table["group"])]
    return {name: table[name] for name in table.column_names} | {name: groups[name] for name in ("row", "condition")}
