"""The grid last asked for, with its study, in one file.

With it `thali report` and `thali status` need no config, study file or model, and describe the run as it was planned
whatever has been edited since.
"""

import io
import json
import platform
import zipfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from importlib import metadata
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from thali.analysis.inputs import Contrast, Response, Stimuli, StudyView, Term
from thali.pipeline.errors import InputError
from thali.pipeline.files import writing
from thali.pipeline.store.folder import Store

_LIBRARIES = ("thali", "numpy", "numba", "scipy", "pandas", "pyarrow", "arviz-stats", "hydra-core", "ray")
_PLAIN = ("inputs", "settings", "published_cell", "versions", "command")


@dataclass(frozen=True, eq=False)
class Manifest:
    cells: pa.Table  # `cell`, counting from 0, and the swept keys
    responses: Sequence[Response]
    members: pa.Table
    study: StudyView
    inputs: Mapping[str, str]
    settings: Mapping[str, Any]
    published_cell: int | None
    versions: Mapping[str, str]
    command: str


def installed_versions() -> dict[str, str]:
    return {name: metadata.version(name) for name in _LIBRARIES} | {"python": platform.python_version()}


def manifest_path(store: Store) -> Path:
    return store.out / "plan.zip"


def save_manifest(store: Store, manifest: Manifest) -> None:
    study = manifest.study
    tables = {"cells": manifest.cells, "members": manifest.members}
    tables["responses"] = pa.Table.from_pylist([vars(response) for response in manifest.responses])
    if study.human is not None:
        tables["human"] = pa.Table.from_pandas(study.human, preserve_index=False)
    with writing(manifest_path(store)) as file, zipfile.ZipFile(file, "w") as archive:

        def plain(value: Any) -> Any:
            if not isinstance(value, np.ndarray):
                return vars(value) if isinstance(value, Stimuli | Contrast | Term) else repr(value)
            name, content = f"arrays/{len(archive.namelist())}.npy", io.BytesIO()
            np.save(content, value, allow_pickle=False)
            archive.writestr(name, content.getvalue(), zipfile.ZIP_DEFLATED)
            return name

        described = {name: getattr(manifest, name) for name in _PLAIN}
        described["study"] = {
            field.name: getattr(study, field.name) for field in fields(study) if field.name != "human"
        }
        archive.writestr("plan.json", json.dumps(described, default=plain, indent=1))
        for name, table in tables.items():
            content = io.BytesIO()
            pq.write_table(table, content, compression="zstd")
            archive.writestr(f"{name}.parquet", content.getvalue())


def load_manifest(store: Store) -> Manifest:
    path = manifest_path(store)
    try:
        with zipfile.ZipFile(path) as archive:
            described = json.loads(archive.read("plan.json"))
            return Manifest(
                cells=_table(archive, "cells"),
                responses=[Response(**row) for row in _table(archive, "responses").to_pylist()],
                members=_table(archive, "members"),
                study=_study(archive, described["study"]),
                **{name: described[name] for name in _PLAIN},
            )
    except (OSError, zipfile.BadZipFile, KeyError, ValueError, TypeError):
        state = "damaged" if path.exists() else "missing"
        raise InputError(f"{path} is {state}. Repeat the run's command: it redoes no finished task.") from None


def previous_plan(store: Store) -> tuple[dict[str, str], pa.Array]:
    """The inputs and task keys of the last sweep here. Both are empty if there was none, or it can't be read."""
    try:
        with zipfile.ZipFile(manifest_path(store)) as archive:
            return dict(json.loads(archive.read("plan.json"))["inputs"]), _table(archive, "members")["key"].unique()
    except (OSError, zipfile.BadZipFile, KeyError, ValueError):
        return {}, pa.array([], pa.string())


def _table(archive: zipfile.ZipFile, name: str) -> pa.Table:
    return pq.ParquetFile(pa.BufferReader(archive.read(f"{name}.parquet"))).read()


def _study(archive: zipfile.ZipFile, described: dict[str, Any]) -> StudyView:
    def stimuli(given: dict[str, Any]) -> Stimuli:
        def restore(value: Any) -> Any:
            if isinstance(value, str):
                return np.load(io.BytesIO(archive.read(value)), allow_pickle=False)
            return tuple(value) if isinstance(value, list) else value

        return Stimuli(**{name: restore(value) for name, value in given.items()})

    def contrast(given: dict[str, Any]) -> Contrast:
        return Contrast(Term(**given["greater"]), Term(**given["than"]), given["description"])

    restored: dict[str, Any] = {
        "conditions": {name: stimuli(given) for name, given in described["conditions"].items()},
        "effects": {name: contrast(given) for name, given in described["effects"].items()},
        "notes": tuple(described["notes"]),
        "human": _table(archive, "human").to_pandas() if "human.parquet" in archive.namelist() else None,
    }
    return StudyView(**(described | restored))
