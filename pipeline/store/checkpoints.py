"""The state of unfinished tasks, one .npz file a task."""

import zipfile
from pathlib import Path

import numpy as np

from thali.model import Arrays
from thali.pipeline.paths import writing
from thali.pipeline.store.flushes import DamagedShard
from thali.pipeline.store.folder import Store


class Checkpoints:
    def __init__(self, store: Store) -> None:
        self._folder = store.path / "checkpoints"
        self.keys = {path.stem for path in self._folder.glob("[!.]*.npz")}

    def save(self, key: str, arrays: Arrays) -> None:
        with writing(self._path(key)) as file:
            np.savez(file, **arrays)  # type: ignore[arg-type]
        self.keys.add(key)

    def load(self, key: str) -> Arrays | None:
        if key not in self.keys:
            return None
        try:
            with self._path(key).open("rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as arrays:
                return {name: arrays[name] for name in arrays}
        except FileNotFoundError:  # another job has finished the task
            return None
        except (OSError, ValueError, EOFError, zipfile.BadZipFile):
            raise DamagedShard(self._path(key), "cannot be read") from None

    def remove(self, key: str) -> None:
        if key in self.keys:
            self.keys.remove(key)
            self._path(key).unlink(missing_ok=True)

    def _path(self, key: str) -> Path:
        return self._folder / f"{key}.npz"
