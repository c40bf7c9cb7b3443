"""`thali data`: other people's files, downloaded unchanged from pinned commits and checked."""

import hashlib
import http.client
import urllib.error
import urllib.parse
import urllib.request
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path, PurePosixPath
from typing import NamedTuple

import yaml

from thali.pipeline.errors import InputError, suggestion
from thali.pipeline.paths import writing
from thali.pipeline.terminal import counted, say, size

DEFAULT_MIRROR = "https://raw.githubusercontent.com"
PATIENCE_SECONDS = 60


class Original(NamedTuple):
    path: str  # in its repository
    size: int
    sha256: str

    @property
    def name(self) -> str:
        return PurePosixPath(self.path).name

    def matches(self, content: bytes) -> bool:
        return hashlib.sha256(content).hexdigest() == self.sha256


@dataclass(frozen=True)
class DataSet:
    content: str
    credit: str
    licence: str
    repository: str
    commit: str
    files: Sequence[Original] = ()
    made_from: str = ""
    needs: Sequence[str] = ()  # other sets, which are saved in the same folder

    @property
    def source(self) -> str:
        return f"github.com/{self.repository} at commit {self.commit}"


def catalogue() -> dict[str, DataSet]:
    listed = yaml.safe_load((files("thali.conf") / "data.yaml").read_text(encoding="utf-8"))
    return {
        name: DataSet(**given | {"files": [Original(**file) for file in given.get("files", [])]})
        for name, given in listed.items()
    }


def show_catalogue() -> None:
    for name, data in catalogue().items():
        total = size(sum(file.size for file in data.files))
        how = (
            f"{counted(len(data.files), 'file')}, {total}" if data.files else f"no download; made from {data.made_from}"
        )
        how += "".join(f", with {other}" for other in data.needs)
        say(f"{name}: {data.content} ({how})\n  {data.credit}. Licence: {data.licence}.\n  {data.source}")


def get(name: str, folder: Path | None = None, mirror: str | None = None) -> list[Path]:
    """Download what the folder lacks of a data set. A file that is there already is checked, and never replaced."""
    known = catalogue()
    if name not in known:
        raise InputError(f"there is no data set {name!r}. {suggestion(name, known)}")
    data = known[name]
    if not data.files:
        raise InputError(
            f"{name} has no unchanged original to download. Its tables are made from {data.made_from}, in "
            f"{data.source} ({data.credit}; licence: {data.licence}). Thali's docs name the columns that it needs."
        )
    mirror = DEFAULT_MIRROR if mirror is None else mirror
    if not mirror.startswith(("https://", "http://")):
        raise InputError(f"mirror must be an address that starts with https:// or http://, not {mirror!r}")
    folder = folder or Path("data", name)
    paths = [folder / file.name for file in data.files]
    for file, path in zip(data.files, paths, strict=True):
        if _is_there(file, path):
            say(f"{path}: already there, and its SHA-256 is right.")
            continue
        content = _download(
            file, f"{mirror.rstrip('/')}/{data.repository}/{data.commit}/{urllib.parse.quote(file.path)}"
        )
        with writing(path) as saved:
            saved.write(content)
        say(f"{path}: {size(file.size)} downloaded, and its SHA-256 is right.")
    say(f"Credit: {data.credit}.\nLicence: {data.licence}.\nSource: {data.source}")
    return paths + [path for other in data.needs for path in get(other, folder, mirror)]


def _is_there(file: Original, path: Path) -> bool:
    try:
        if path.stat().st_size == file.size and file.matches(path.read_bytes()):
            return True
    except FileNotFoundError:
        return False
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    raise InputError(f"{path} is not the original: its SHA-256 differs. Move it away, or name another folder in out=.")


def _download(file: Original, address: str) -> bytes:
    try:
        with urllib.request.urlopen(address, timeout=PATIENCE_SECONDS) as response:
            content: bytes = response.read(file.size + 1)
    except (OSError, http.client.HTTPException, ValueError) as error:
        cause = error.reason if type(error) is urllib.error.URLError else error
        raise InputError(f"cannot download {address}: {cause}") from None
    if not file.matches(content):
        raise InputError(f"{address} did not give the original, whose SHA-256 is {file.sha256}. It was not saved.")
    return content
