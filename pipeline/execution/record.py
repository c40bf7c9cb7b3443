"""Writing down what a run is: `plan.zip` for Thali to read, and `config.yaml` for people."""

from collections.abc import Mapping, Sequence
from typing import Any

import yaml

from thali.pipeline.config.experiment import OPERATIONAL, Experiment
from thali.pipeline.paths import write_text
from thali.pipeline.planning.plan import Plan
from thali.pipeline.planning.views import cell_table, default_burn_in, published_cell, varied_keys
from thali.pipeline.store.folder import Store
from thali.pipeline.store.manifest import Manifest, installed_versions, save_manifest
from thali.pipeline.study import Study


def record(
    store: Store,
    experiment: Experiment,
    study: Study,
    plan: Plan,
    computations: Sequence[str],
    details: Mapping[str, Any],
) -> Manifest:
    """Make this the plan that the folder's summary describes."""
    keys = varied_keys(experiment, plan)
    settings = experiment.shared_settings() | {"command": experiment.verb}
    settings = {key: value for key, value in settings.items() if key not in keys}
    shown = settings | default_burn_in(plan, settings, keys)
    manifest = Manifest(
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
    store.create()
    save_manifest(store, manifest)
    described = {
        "command": manifest.command,
        "settings": settings,
        "by_choice": experiment.settings_by_choice(),
        "grid": {key: list(sweep) for key, sweep in experiment.grid.sweeps.items()},
        "zip": experiment.grid.zipped,
        "inputs": dict(plan.inputs),
        "versions": manifest.versions,
    }
    write_text(store.out / "config.yaml", yaml.dump(described, Dumper=_Dumper, sort_keys=False, allow_unicode=True))
    return manifest


class _Dumper(yaml.SafeDumper):
    """A constructor's default may be any object."""

    def ignore_aliases(self, data: object) -> bool:
        return True


_Dumper.add_multi_representer(object, lambda dumper, value: dumper.represent_str(repr(value)))
