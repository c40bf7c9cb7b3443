"""`thali sensitivity`: a design over bounded parameters, run as the cells of a sweep, then analysed."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from thali.analysis.inputs import Run
from thali.analysis.sensitivity.design import METHODS, Design
from thali.analysis.sensitivity.indices import FEWEST_GROUPS
from thali.analysis.summary.arguments import warned_of_pooling
from thali.core.validate import SettingError, require_choice, require_count
from thali.pipeline.commands.printing import formatted
from thali.pipeline.commands.summarise import write_summary
from thali.pipeline.config.choice import Cell
from thali.pipeline.config.experiment import RUN_WIDE, Experiment
from thali.pipeline.config.grid import refuse_above_limit
from thali.pipeline.config.section import build_section
from thali.pipeline.errors import InputError
from thali.pipeline.execution.session import Session
from thali.pipeline.fitting.bounds import parse_bounds, refuse_if_inferred
from thali.pipeline.paths import write_text
from thali.pipeline.store.folder import Store
from thali.pipeline.store.manifest import Manifest
from thali.pipeline.store.stored_run import Counts
from thali.pipeline.store.summaries import report_path, write_table
from thali.pipeline.terminal import say, warn

SECTION = "sensitivity"
MOST_PRINTED = 10


@dataclass(frozen=True)
class SensitivitySettings:
    parameters: dict[str, Any] = field(default_factory=dict)  # config key -> its bounds, or null to leave it out
    method: list[str] = field(default_factory=lambda: ["sobol"])
    samples: int = 64
    trajectories: int = 16
    outputs: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        for method in self.method or [""]:
            require_choice("sensitivity.method", method, METHODS)
        require_count("sensitivity.samples", self.samples, FEWEST_GROUPS)
        require_count("sensitivity.trajectories", self.trajectories, FEWEST_GROUPS)
        if self.samples & (self.samples - 1):
            raise SettingError(f"sensitivity.samples must be a power of 2, such as 32, 64 or 128, not {self.samples}")

    def design(self, whole: Mapping[str, bool]) -> Design:
        """`whole` says of each parameter that is varied whether it takes whole numbers only."""
        bounds = {key: parse_bounds(f"{SECTION}.parameters.{key}", self.parameters[key], whole[key]) for key in whole}
        return Design(bounds, self.method, self.samples, self.trajectories)

    @property
    def varied(self) -> list[str]:
        """Sorted, so that the design doesn't depend on the order in which they were written."""
        return sorted(key for key, bounds in self.parameters.items() if bounds not in (None, "null"))


def prepare(session: Session) -> None:
    experiment, session.study = session.experiment, warned_of_pooling(session.study)
    _unset_bounds_of_typed_keys(experiment)
    settings = build_section(SensitivitySettings, SECTION, experiment.section(SECTION))
    if not settings.varied:
        raise InputError(
            "say which parameters to vary, as in 'sensitivity.parameters.model.alpha=log(0.1,10)', "
            "or try experiment=bars_sensitivity"
        )
    if "seed" in experiment.grid.keys:
        raise InputError("seed cannot be swept here: thali sensitivity varies it itself, to measure sampling noise")
    design = settings.design({key: _takes_whole_numbers(experiment, settings, key) for key in settings.varied})
    grid = _grid_without(experiment, design)
    lowest, highest = ({key: bounds.setting(end) for key, bounds in design.parameters.items()} for end in (0, 1))
    setups = [experiment.setup({**cell, **end}) for cell in grid for end in (lowest, highest)]
    for setup in setups:
        for key in design.parameters:
            refuse_if_inferred(f"{SECTION}.parameters.{key}", key, setup.parameters)
    first = setups[0]
    refuse_above_limit(len(grid) * design.size * first.chains)
    points = design.cells(first.seed)
    session.add([{**cell, **point} for cell in grid for point in points])


def perform(session: Session) -> None:
    prepare(session)
    session.run()


def rebuild(store: Store, manifest: Manifest) -> Counts:
    return write_summary(store, manifest, partial(_conclude, *stored_design(manifest)))


def stored_design(manifest: Manifest) -> tuple[Design, list[str]]:
    """With the patterns that choose its outputs."""
    start = f"{SECTION}."
    given = {key.removeprefix(start): value for key, value in manifest.settings.items() if key.startswith(start)}
    settings = build_section(SensitivitySettings, SECTION, given)
    design = settings.design({key: manifest.cells[key].type == "int64" for key in settings.varied})
    return design, [str(name) for name in settings.outputs or ()]


def _unset_bounds_of_typed_keys(experiment: Experiment) -> None:
    """A value on the command line replaces an experiment's bounds, as it does an axis of its grid."""
    typed = experiment.request.overrides
    for key in (key for key in experiment.section(f"{SECTION}.parameters") if key in typed):
        place = f"{SECTION}.parameters.{key}"
        if typed.get(place) not in (None, "null"):
            raise InputError(f"{key} is given both a value and bounds, in {place}. Leave one out.")
        experiment.unset(place)


def _takes_whole_numbers(experiment: Experiment, settings: SensitivitySettings, key: str) -> bool:
    """Refuses a key that cannot be varied."""
    place = f"{SECTION}.parameters.{key}"
    low = parse_bounds(place, settings.parameters[key]).low
    if key == "seed" or key.partition(".")[0] in RUN_WIDE:
        raise InputError(f"{place}: {key} is not a parameter that can be varied")
    try:
        for _, choice in experiment.grid.branches:
            if key in choice.groups:
                raise InputError(f"{key} is a choice, not a number. Sweep it, for an analysis of each: {key}=A,B")
            if not choice.has(key):
                raise InputError(experiment.unknown_key(key, [choice]))
            whole = type(choice.coerce(key, low)) is int
    except InputError as error:
        raise InputError(f"{place}: {error}") from None
    return whole


def _grid_without(experiment: Experiment, design: Design) -> list[Cell]:
    """Bounds replace an axis of the grid. Each cell of the axes that remain gets an analysis of its own."""
    cells = ({k: v for k, v in cell.items() if k not in design.parameters} for cell in experiment.grid.cells(1))
    return list({repr(cell): cell for cell in cells}.values())


def _conclude(design: Design, patterns: list[str], out: Path, run: Run) -> None:
    from thali.analysis.report.sensitivity import render_sensitivity
    from thali.analysis.report.text import percent, settings_of
    from thali.analysis.sensitivity.tables import analyse, tables_of
    from thali.analysis.summary.findings import list_warnings

    analyses, warnings = analyse(run, design, patterns)
    warnings += list_warnings(run)
    for name, table in tables_of(analyses).items():
        write_table(out, name, table)
    write_text(report_path(out), render_sensitivity(run, design, analyses, warnings))
    for analysis in analyses:
        say(f"\n{settings_of(analysis.settings.iloc[0].to_dict(), list(analysis.settings))}".rstrip())
        _print_indices(design, analysis.sensitivity)
        for row in analysis.regions[analysis.regions["parameter"].isna()].dropna(subset="share").itertuples():
            share = f"{percent(row.share)} of the space ({percent(row.low)} to {percent(row.high)})"
            say(f"{row.effect} holds in {share}, by the {row.n_points:,} independent points that could be judged.")
    say()
    for warning in warnings:
        warn(warning)


def _print_indices(design: Design, table: pd.DataFrame) -> None:
    if not len(table):
        return
    column, title = ("total", "Total Sobol indices, without noise") if "sobol" in design.methods else ("mu_star", "μ*")
    wide = table.pivot(index="output", columns="parameter", values=column)[list(design.parameters)]
    wide["noise_share"] = table.groupby("output")["noise_share"].first()
    shown = wide.loc[table["output"].unique()[:MOST_PRINTED]]
    say(f"{title}, for {len(shown):,} of {len(wide):,} outputs:\n{formatted(shown.reset_index())}")
