"""`thali report`: write the tables and the report again, as the command that filled the folder would."""

from dataclasses import replace
from pathlib import Path

from thali.pipeline.commands.export import refresh_export
from thali.pipeline.commands.registry import load_command
from thali.pipeline.execution.notices import show_warnings
from thali.pipeline.execution.round_notices import closing_warnings
from thali.pipeline.execution.rounds import up_to_date
from thali.pipeline.fitting.own_likelihood import AbsentLikelihood
from thali.pipeline.paths import patiently, write_text
from thali.pipeline.store.claims import claim, turn_at_the_summary
from thali.pipeline.store.contents import scan, scan_and_warn
from thali.pipeline.store.damage import read_whole
from thali.pipeline.store.folder import Store
from thali.pipeline.store.manifest import Manifest, load_manifest, occupant, require_occupant, save_manifest
from thali.pipeline.store.stored_run import Counts, StoredRun
from thali.pipeline.store.summaries import report_path
from thali.pipeline.terminal import warn

CUT_SHORT = "The search has not ended, so these results are rough. Repeat the command that began it, and it goes on."


def report(out: Path) -> Counts:
    store = Store(out).require()
    while True:
        manifest = load_manifest(store)
        with claim(store, manifest.request or "unknown"):
            if occupant(store).request == manifest.request:  # no other came and went before the claim
                scan_and_warn(store)
                try:
                    return write_results(store, manifest, retrace=True)
                except AbsentLikelihood as absence:
                    if not report_path(out).exists():
                        raise
                    warn(str(absence))
                    return StoredRun(store, manifest, scan(store)).counts


def write_results(store: Store, manifest: Manifest, retrace: bool = False) -> Counts:
    """The study's warnings come last, where they are seen. `retrace` first looks for rounds that no job recorded."""
    with turn_at_the_summary(store):
        require_occupant(store, manifest)
        if retrace and (current := up_to_date(store, manifest)) is not manifest:
            patiently(lambda: save_manifest(store, current))
            manifest = current
        more = closing_warnings(manifest) if manifest.extends else [] if manifest.is_whole else [CUT_SHORT]
        manifest = replace(manifest, study=replace(manifest.study, warnings=(*manifest.study.warnings, *more)))
        counts = load_command(manifest.verb).rebuild(store, manifest)
        _add_methods(store.out, manifest)
        refresh_export(store.out)
    show_warnings(manifest.study)
    return counts


def _add_methods(out: Path, manifest: Manifest) -> None:
    from thali.analysis.report.sections import with_methods
    from thali.pipeline.commands.methods import methods_of
    from thali.pipeline.commands.summarised import Summarised

    paragraph, page = methods_of(Summarised(out, manifest)), read_whole(report_path(out)).decode()
    write_text(report_path(out), with_methods(page, paragraph.text, list(map(str, paragraph.references.values()))))
