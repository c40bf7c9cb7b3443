"""The state of unfinished tasks, one .npz file a task."""

from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

import numpy as np

from thali.model import Arrays
from thali.pipeline.paths import patiently, writing
from thali.pipeline.store.damage import MissingShard, verified
from thali.pipeline.store.folder import Store


class Checkpoints:
    def __init__(self, store: Store) -> None:
        self._folder = store.path / "checkpoints"
        self.keys = {path.stem for path in self._folder.glob("[!.]*.npz")}

    def save(self, key: str, arrays: Arrays) -> None:
        def write() -> None:
            with writing(self._path(key)) as file:
                np.savez(file, **arrays)  # type: ignore[arg-type]

        patiently(write)
        self.keys.add(key)

    def load(self, key: str) -> Arrays | None:
        if key not in self.keys:
            return None
        try:
            return verified(self._path(key), _arrays)
        except MissingShard:  # another job has finished the task
            return None

    def remove(self, key: str) -> None:
        if key in self.keys:
            self.keys.remove(key)
            with suppress(OSError):  # a compaction removes it later
                self._path(key).unlink()

    def _path(self, key: str) -> Path:
        return self._folder / f"{key}.npz"


def _arrays(source: Path | BinaryIO) -> Arrays:
    with (
        source.open("rb") if isinstance(source, Path) else source as file,
        np.lib.npyio.NpzFile(file, allow_pickle=False) as arrays,
    ):
        return {name: arrays[name] for name in arrays}
