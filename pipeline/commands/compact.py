"""`thali compact`: merge a store's small files."""

from pathlib import Path

from thali.pipeline.store import compaction
from thali.pipeline.store.contents import scan
from thali.pipeline.store.flushes import take_back
from thali.pipeline.store.folder import Store
from thali.pipeline.terminal import counted, say, warn


def compact(out: Path) -> None:
    store = Store(out).require()
    if returned := take_back(store):
        say(f"{counted(returned, 'commit')} in {store.path / 'damaged'} proved whole, and went back into the store.")
    before = len(scan(store).flushes)
    for problem in compaction.compact(store):
        warn(problem)
    say(f"{store.path}: {counted(before, 'commit')} before, {len(scan(store).flushes):,} now.")
