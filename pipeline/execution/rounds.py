"""Which chains go on for another round. That follows from the plan and the stored draws alone.

So every job that looks at a store comes to the same rounds, whoever ran the earlier ones and however often they were
stopped. A group is judged only when all its chains have finished the round.
"""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from thali.pipeline.planning.extension import EXTENSIONS, extension_key, group_numbers, round_sweeps, total_sweeps
from thali.pipeline.store.contents import scan
from thali.pipeline.store.folder import Store
from thali.pipeline.store.manifest import Manifest
from thali.pipeline.store.stored_run import Counts, StoredRun, read_run


class ChainRounds:
    def __init__(
        self, store: Store, manifest: Manifest, own: np.ndarray | None = None, sets_aside: bool = True
    ) -> None:
        """`own` says which members are this job's, if not all are. `sets_aside` is as in `read_run`."""
        self.manifest = replace(manifest, extensions=EXTENSIONS.empty_table(), is_whole=False)
        self.number = 0  # of the last round that is planned
        self.waiting: dict[int, int] = {}  # each member whose group has a round to finish, with that round's number
        self._store, self._sets_aside = store, sets_aside
        members = manifest.members.append_column("member", pa.array(np.arange(manifest.members.num_rows)))
        is_chain = members["sweeps"].is_valid().to_numpy()
        self._open = members.filter(is_chain if own is None else is_chain & own)  # with the keys of the last round

    def plan_next(self) -> pa.Table:
        """Judge the last round, and add the next to the manifest. Returns its rows that the budget allows, if any."""
        judged = replace(self.manifest, members=self._open, extensions=EXTENSIONS.empty_table())
        is_finished, is_wanted = read_run(self._store, judged, self._judge, self._sets_aside)
        self.waiting |= dict.fromkeys(self._open["member"].filter(~is_finished).to_pylist(), self.number)
        self.number += 1
        wanted = self._open.filter(is_finished & is_wanted)
        first = wanted["sweeps"].to_numpy()
        totals = total_sweeps(first, self.number)
        is_allowed = totals <= self.manifest.extend.most_sweeps
        keys = [
            extension_key(parent, round_sweeps(sweeps, self.number)) if allowed else None
            for parent, sweeps, allowed in zip(wanted["key"].to_pylist(), first.tolist(), is_allowed, strict=True)
        ]
        rows = pa.table([wanted["member"], np.full(len(keys), self.number), keys, totals], schema=EXTENSIONS)
        self._open = wanted.set_column(wanted.column_names.index("key"), "key", rows["key"]).filter(is_allowed)
        extensions = pa.concat_tables([self.manifest.extensions, rows])
        self.manifest = replace(self.manifest, extensions=extensions, is_whole=not (self.waiting or is_allowed.any()))
        return rows.filter(is_allowed)

    def retrace(self) -> "ChainRounds":
        """Plan as many rounds as the stored results decide, and run none."""
        while self.plan_next().num_rows:
            pass
        return self

    def _judge(self, stored: StoredRun) -> tuple[np.ndarray, np.ndarray]:
        """For each open member, whether its group has finished the round, and whether it needs another."""
        from thali.analysis.summary.unsettled import need_longer_chains

        groups, targets = group_numbers(self._open), self.manifest.extend
        is_finished = ~np.isin(groups, groups[pc.not_equal(stored.found["status"], "done").to_numpy()])
        if not is_finished.any():
            return is_finished, is_finished
        batches = (batch for batch in stored.batches(tables=["draws"]) if batch.members.num_rows)
        return is_finished, np.concatenate([need_longer_chains(one, targets.r_hat, targets.ess) for one in batches])


def up_to_date(store: Store, manifest: Manifest, sets_aside: bool = True) -> Manifest:
    """With the rounds that the store now implies. Shards record none, and a job may have been stopped between two."""
    if not manifest.extends:
        return manifest
    if manifest.is_whole and (counts := Counts.of(scan(store), manifest.keys)).done == counts.total:
        return manifest
    return ChainRounds(store, manifest, sets_aside=sets_aside).retrace().manifest
