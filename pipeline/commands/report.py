"""`thali report`: write the tables and the report again, as the command that filled the folder would."""

from pathlib import Path

from thali.pipeline.commands.export import refresh_export
from thali.pipeline.commands.registry import load_command
from thali.pipeline.store.contents import scan_and_warn
from thali.pipeline.store.folder import Store
from thali.pipeline.store.manifest import load_manifest
from thali.pipeline.store.stored_run import Counts


def report(out: Path) -> Counts:
    store = Store(out).require()
    manifest = load_manifest(store)
    scan_and_warn(store)
    counts = load_command(manifest.verb).rebuild(store, manifest)
    refresh_export(out)
    return counts
