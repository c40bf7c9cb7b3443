"""A run's folder: where things are in it, and whether it is one at all."""

import json
from dataclasses import dataclass
from pathlib import Path

from thali.pipeline.errors import InputError, listing
from thali.pipeline.paths import write_text
from thali.pipeline.store.damage import asked, is_there, read_whole
from thali.pipeline.store.schemas import FORMAT


@dataclass(frozen=True)
class Store:
    out: Path

    @property
    def path(self) -> Path:
        return self.out / "store"

    @property
    def marker(self) -> Path:
        return self.path / "format.json"

    def shard(self, table: str, flush: str) -> Path:
        return self.path / table / f"{flush}.parquet"

    def exists(self) -> bool:
        """False where a store could be made. Refuses a folder that holds something else, or a newer store."""
        try:
            if self.out.exists() and not self.out.is_dir():
                raise InputError(f"out={self.out} is a file; name a folder")
            # Listed before the marker is looked for: another shard may be making the store now, marker first.
            inside = [path for path in visible(self.out) if path != self.path] + visible(self.path)
            if is_there(self.marker):
                self._check_format()
                return True
        except OSError as error:
            raise InputError(f"out={self.out} cannot be read: {error.strerror}") from None
        if inside:
            names = listing((path.relative_to(self.out) for path in inside), most=3)
            raise InputError(f"out={self.out} holds something else ({names}). Name a new or empty folder.")
        return False

    def create(self) -> None:
        if not self.exists():
            write_text(self.marker, json.dumps({"format": FORMAT}) + "\n")

    def require(self) -> "Store":
        if not is_there(self.marker):
            raise InputError(f"out={self.out} holds no run of Thali's: there is no {self.marker}")
        self._check_format()
        return self

    def _check_format(self) -> None:
        try:
            found = int(json.loads(read_whole(self.marker))["format"])
        except (ValueError, KeyError, TypeError):
            raise InputError(f'{self.marker} is damaged: it should read like {{"format": {FORMAT}}}') from None
        if found > FORMAT:
            raise InputError(
                f"{self.path} is of format {found}, from a newer Thali; this one reads up to format {FORMAT}. "
                "Upgrade Thali, or name another folder."
            )


def visible(folder: Path) -> list[Path]:
    """A folder that can't be listed must not pass for an empty one."""
    try:
        return sorted(path for path in asked(folder, lambda own: list(own.iterdir())) if not path.name.startswith("."))
    except FileNotFoundError:
        return []
