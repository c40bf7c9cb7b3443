"""The grid last asked for, with its study, in one file.

With it `thali report` and `thali status` need no config, study file or model, and describe the run as it was planned
whatever has been edited since.
"""

import hashlib
import io
import json
import platform
import zipfile
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, fields, is_dataclass, replace
from functools import cache
from importlib import metadata
from pathlib import Path
from types import UnionType
from typing import Any, NamedTuple, TypeVar, Union, get_args, get_origin, get_type_hints

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from thali.analysis.inputs import Response
from thali.conf.schema import Extend
from thali.core.study import Study
from thali.pipeline.errors import InputError
from thali.pipeline.paths import writing
from thali.pipeline.planning.extension import EXTENSIONS
from thali.pipeline.store.damage import read_whole
from thali.pipeline.store.folder import Store
from thali.pipeline.store.stored_study import describe_study, restore_study

_LIBRARIES = ("thali", "numpy", "numba", "scipy", "pandas", "pyarrow", "arviz-stats", "hydra-core", "ray")
_PLAIN = ("inputs", "settings", "published_cell", "versions", "command", "request", "is_whole")
_IN_OLDER_PLANS = {"request": "", "is_whole": True}
_ABOUT_FILES = ("study", "human", "data")
_COMPUTATIONS = "fit_keys"  # their name in format 1
_REMEDY = "Repeat the run's command: it redoes no finished task."
Detail = TypeVar("Detail")


@dataclass(frozen=True, eq=False)
class Manifest:
    cells: pa.Table  # `cell`, counting from 0, and the swept keys
    responses: Sequence[Response]
    members: pa.Table
    study: Study
    inputs: Mapping[str, str]
    settings: Mapping[str, Any]
    published_cell: int | None
    versions: Mapping[str, str]
    command: str
    computations: Sequence[str]  # the keys of the tasks that belong to no cell
    details: Mapping[str, Any]  # whatever else the command needs for its tables, as dataclasses or as their JSON
    request: str = ""  # the `request_digest` of its first round; empty in a plan from before there were any
    is_whole: bool = True  # false while a fit's search, or the extending of chains, may still add rounds
    extensions: pa.Table = field(default_factory=EXTENSIONS.empty_table)  # the later rounds of chains

    @property
    def verb(self) -> str:
        """The command that made it."""
        return self.settings.get("command", "run")

    @property
    def extend(self) -> Extend:
        return Extend(**{own.name: self.settings.get(f"extend.{own.name}") for own in fields(Extend)})

    @property
    def extends(self) -> bool:
        return has_chains_to_extend(self.extend, self.members)

    def detail(self, name: str, kind: type[Detail]) -> Detail:
        """Only the command knows the types of its details, so it has them decoded when it needs them."""
        stored = self.details.get(name)
        try:
            found = stored if isinstance(stored, kind) else _restore(kind, stored)
        except (AttributeError, KeyError, ValueError, TypeError):
            found = None
        if found is None:
            raise InputError(f"plan.zip is damaged. {_REMEDY}")
        return found

    @property
    def keys(self) -> pa.ChunkedArray:
        """Of all tasks. One that serves several cells comes as often."""
        later = self.extensions["key"].drop_null()
        return pa.chunked_array([*self.members["key"].chunks, *later.chunks, pa.array(self.computations, pa.string())])


def has_chains_to_extend(extend: Extend, members: pa.Table) -> bool:
    return extend.most_sweeps is not None and members["sweeps"].null_count < members.num_rows


def installed_versions() -> dict[str, str]:
    versions = {}
    for name in _LIBRARIES:
        with suppress(metadata.PackageNotFoundError):  # some systems have no Ray
            versions[name] = metadata.version(name)
    return versions | {"python": platform.python_version()}


def request_digest(manifest: Manifest) -> str:
    """A hash of all that decides the tables. Files count by what was read from them, however they were named."""
    digest = hashlib.sha256()

    def plain(value: Any) -> Any:
        if isinstance(value, np.ndarray):
            return hashlib.sha256(value.tobytes()).hexdigest()
        return vars(value) if is_dataclass(value) else type(value).__name__

    settings = {key: value for key, value in manifest.settings.items() if key.partition(".")[0] not in _ABOUT_FILES}
    study = describe_study(replace(manifest.study, notes=(), warnings=()))
    digest.update(json.dumps([settings, study, manifest.details, manifest.computations], default=plain).encode())
    for table in _tables(manifest).values():
        for column in table.columns:
            digest.update(repr(column.to_pylist()).encode())
    return digest.hexdigest()[:32]


def _tables(manifest: Manifest) -> dict[str, pa.Table]:
    tables = {"cells": manifest.cells, "members": manifest.members}
    tables["responses"] = pa.Table.from_pylist([vars(response) for response in manifest.responses])
    if manifest.extensions.num_rows:
        tables["extensions"] = manifest.extensions
    if manifest.study.human is not None:
        tables["human"] = pa.Table.from_pandas(manifest.study.human, preserve_index=False)
    return tables


def manifest_path(store: Store) -> Path:
    return store.out / "plan.zip"


def save_manifest(store: Store, manifest: Manifest) -> None:
    with writing(manifest_path(store)) as file, zipfile.ZipFile(file, "w") as archive:

        def plain(value: Any) -> Any:
            if not isinstance(value, np.ndarray):
                return vars(value) if is_dataclass(value) else repr(value)
            name, content = f"arrays/{len(archive.namelist())}.npy", io.BytesIO()
            np.save(content, value, allow_pickle=False)
            archive.writestr(name, content.getvalue(), zipfile.ZIP_DEFLATED)
            return name

        described = {name: getattr(manifest, name) for name in _PLAIN}
        described |= {**manifest.details, _COMPUTATIONS: manifest.computations}
        described["study"] = describe_study(manifest.study)
        archive.writestr("plan.json", json.dumps(described, default=plain, indent=1))
        for name, table in _tables(manifest).items():
            content = io.BytesIO()
            pq.write_table(table, content, compression="zstd")
            archive.writestr(f"{name}.parquet", content.getvalue())


def load_manifest(store: Store) -> Manifest:
    path = manifest_path(store)
    try:
        with _opened(store) as archive:
            described = _IN_OLDER_PLANS | json.loads(archive.read("plan.json"))
            return Manifest(
                cells=_table(archive, "cells"),
                responses=[Response(**row) for row in _table(archive, "responses").to_pylist()],
                members=_table(archive, "members"),
                extensions=_table(archive, "extensions") if _has_extensions(archive) else EXTENSIONS.empty_table(),
                study=_study(archive, described.pop("study")),
                computations=described.pop(_COMPUTATIONS, ()),
                details={name: value for name, value in described.items() if name not in _PLAIN},
                **{name: described[name] for name in _PLAIN},
            )
    except FileNotFoundError:
        raise InputError(f"{path} is missing. {_REMEDY}") from None
    except (OSError, zipfile.BadZipFile, AttributeError, KeyError, ValueError, TypeError):
        raise InputError(f"{path} is damaged. {_REMEDY}") from None


class Occupant(NamedTuple):
    """The request whose plan is in a folder. It is empty if there is none, or it can't be made out."""

    request: str = ""
    verb: str = ""
    command: str = ""
    is_whole: bool = False


def occupant(store: Store) -> Occupant:
    try:
        with _opened(store) as archive:
            plan = _IN_OLDER_PLANS | json.loads(archive.read("plan.json"))
        return Occupant(plan["request"], plan["settings"].get("command", "run"), plan["command"], plan["is_whole"])
    except (OSError, zipfile.BadZipFile, KeyError, ValueError):
        return Occupant()


def require_occupant(store: Store, manifest: Manifest) -> None:
    """A claim can be missed, where heartbeats fail or clocks differ. Then the later request has the folder."""
    if (found := occupant(store)).request not in ("", manifest.request):
        raise InputError(
            f"out={store.out} was taken over by another request ({found.command or 'from Python'}), so no tables are "
            "written for this one. Its finished tasks are stored: repeat it when the other has ended."
        )


def _opened(store: Store) -> zipfile.ZipFile:
    return zipfile.ZipFile(io.BytesIO(read_whole(manifest_path(store))))


def previous_plan(store: Store) -> tuple[dict[str, str], pa.Array]:
    """The inputs and task keys of the last sweep here. Both are empty if there was none, or it can't be read."""
    try:
        with _opened(store) as archive:
            return dict(json.loads(archive.read("plan.json"))["inputs"]), _table(archive, "members")["key"].unique()
    except (OSError, zipfile.BadZipFile, KeyError, ValueError):
        return {}, pa.array([], pa.string())


def was_extended(store: Store) -> bool:
    """Whether the last sweep here, if there was one, extended any chain."""
    try:
        with _opened(store) as archive:
            return _has_extensions(archive) and len(_table(archive, "extensions")["key"].drop_null()) > 0
    except (OSError, zipfile.BadZipFile, KeyError, ValueError):
        return False


def _has_extensions(archive: zipfile.ZipFile) -> bool:
    return "extensions.parquet" in archive.namelist()


def _table(archive: zipfile.ZipFile, name: str) -> pa.Table:
    return pq.ParquetFile(pa.BufferReader(archive.read(f"{name}.parquet"))).read()


def _study(archive: zipfile.ZipFile, described: dict[str, Any]) -> Study:
    human = _table(archive, "human").to_pandas() if "human.parquet" in archive.namelist() else None
    return restore_study(
        described, human, lambda name: name and np.load(io.BytesIO(archive.read(name)), allow_pickle=False)
    )


@cache
def _field_types(kind: type) -> dict[str, Any]:
    return get_type_hints(kind)


def _restore(kind: Any, value: Any) -> Any:
    """A value of the annotated type, from its JSON. A field that an older plan lacks takes its default."""
    origin, inner = get_origin(kind), get_args(kind)
    if value is None:
        return None
    if origin in (Union, UnionType):
        return _restore(next((option for option in inner if _may_be(option, value)), object), value)
    if isinstance(kind, type) and is_dataclass(kind):
        return kind(**{name: _restore(_field_types(kind)[name], part) for name, part in value.items()})
    if origin in (Mapping, dict):
        return {name: _restore(inner[1], part) for name, part in value.items()}
    if origin in (Sequence, tuple):
        return tuple(_restore(inner[0], part) for part in value)
    return value


def _may_be(kind: Any, value: Any) -> bool:
    if isinstance(value, dict):
        return is_dataclass(kind) or get_origin(kind) in (Mapping, dict)
    return get_origin(kind) in (Sequence, tuple) and isinstance(value, list)
