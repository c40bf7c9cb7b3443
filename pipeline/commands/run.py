"""`thali run`: every cell of a grid."""

from pathlib import Path

from thali.pipeline.config.request import Request
from thali.pipeline.execution.session import Prepared
from thali.pipeline.store.folder import Store
from thali.pipeline.store.manifest import Manifest
from thali.pipeline.store.stored_run import Counts

prepare = Prepared.prepare


def perform(request: Request) -> tuple[Path, Counts]:
    prepared = prepare(request)
    return prepared.store.out, rebuild(prepared.store, prepared.run())


def rebuild(store: Store, manifest: Manifest) -> Counts:
    from thali.pipeline.commands import summarise as summary

    return summary.rebuild(store, manifest)
