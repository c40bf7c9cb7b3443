"""`thali run`: every cell of a grid."""

from pathlib import Path

from thali.pipeline.config.request import Request
from thali.pipeline.manifest import Manifest
from thali.pipeline.prepared import Prepared
from thali.pipeline.store.folder import Store
from thali.pipeline.stored_run import Counts

prepare = Prepared.prepare


def perform(request: Request) -> tuple[Path, Counts]:
    prepared = prepare(request)
    return prepared.store.out, rebuild(prepared.store, prepared.run())


def rebuild(store: Store, manifest: Manifest) -> Counts:
    from thali.pipeline import summary

    return summary.rebuild(store, manifest)
