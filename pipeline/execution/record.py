"""Writing down what a run is: `plan.zip` for Thali to read, and `config.yaml` for people."""

from collections.abc import Mapping, Sequence
from typing import Any

import yaml

from thali.pipeline.config.experiment import OPERATIONAL, Experiment
from thali.pipeline.paths import patiently, write_text
from thali.pipeline.planning.plan import Plan
from thali.pipeline.planning.views import cell_table, default_burn_in, published_cell, varied_keys
from thali.pipeline.store.claims import turn_at_the_summary
from thali.pipeline.store.folder import Store
from thali.pipeline.store.manifest import (
    Manifest,
    Occupant,
    installed_versions,
    occupant,
    require_occupant,
    save_manifest,
)
from thali.pipeline.store.summaries import remove_summary, table_names
from thali.pipeline.study import Study
from thali.pipeline.study.held import Held
from thali.pipeline.terminal import warn


def manifest_of(
    experiment: Experiment,
    study: Study,
    plan: Plan,
    computations: Sequence[str],
    details: Mapping[str, Any],
) -> Manifest:
    keys = varied_keys(experiment, plan)
    settings = _fixed_settings(experiment, keys)
    shown = settings | default_burn_in(plan, settings, keys)
    return Manifest(
        cells=cell_table(plan.cells, keys),
        responses=plan.responses,
        members=plan.members,
        study=study,
        inputs=plan.inputs,
        settings={key: value for key, value in shown.items() if key.partition(".")[0] not in OPERATIONAL},
        published_cell=published_cell(experiment, study, plan.cells),
        versions=installed_versions(),
        command=experiment.request.command_line(experiment.verb),
        computations=computations,
        details=dict(details),
    )


def record(store: Store, experiment: Experiment, manifest: Manifest, is_first: bool) -> None:
    """Make this the plan that the folder's summary describes. Tables that describe another are removed first."""
    with turn_at_the_summary(store):
        if not is_first:
            require_occupant(store, manifest)
        last = occupant(store)
        is_same = last.request == manifest.request
        if is_same and last.is_whole and not manifest.is_whole:
            return  # a finished search is being retraced
        if not (is_same and last.is_whole):
            _make_way(store, last, manifest.verb)
        patiently(lambda: save_manifest(store, manifest))
        _describe(store, experiment, manifest)


def _make_way(store: Store, last: Occupant, verb: str) -> None:
    if last.verb not in ("", verb) and table_names(store.out):
        again = f"this writes them again: {last.command}" if last.command else "repeating that call writes them again."
        warn(
            f"{store.out} held the tables and report of `thali {last.verb}`. They are removed, since a folder "
            f"describes one request. Its finished tasks stay stored, so {again}"
        )
    remove_summary(store.out)


def _describe(store: Store, experiment: Experiment, manifest: Manifest) -> None:
    described = {
        "command": manifest.command,
        "settings": _fixed_settings(experiment, manifest.cells.column_names[1:]),
        "by_choice": experiment.settings_by_choice(),
        "grid": {key: list(sweep) for key, sweep in experiment.grid.sweeps.items()},
        "zip": experiment.grid.zipped,
        "inputs": dict(manifest.inputs),
        "versions": manifest.versions,
    }
    text = yaml.dump(described, Dumper=_Dumper, sort_keys=False, allow_unicode=True)
    patiently(lambda: write_text(store.out / "config.yaml", text))


def _fixed_settings(experiment: Experiment, varied: Sequence[str]) -> dict[str, Any]:
    settings = experiment.shared_settings() | {"command": experiment.verb}
    return {key: value for key, value in settings.items() if key not in varied}


class _Dumper(yaml.SafeDumper):
    """A constructor's default may be any object."""

    def ignore_aliases(self, data: object) -> bool:
        return True


_Dumper.add_representer(Held, lambda dumper, held: dumper.represent_str(str(held)))
_Dumper.add_multi_representer(object, lambda dumper, value: dumper.represent_str(repr(value)))
