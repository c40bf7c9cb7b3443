"""The few cells that the report draws in full."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from thali.analysis.inputs import Batch, Run
from thali.analysis.report.text import settings_of
from thali.analysis.schemas import SCHEMAS
from thali.analysis.stats.verdicts import SOUND
from thali.analysis.summary.variants import without_control

MOST_CONDITIONS = 6
MOST_MODELS = 5


@dataclass(frozen=True, eq=False)
class Focus:
    cell: int
    title: str
    settings: str
    tables: dict[str, pd.DataFrame]  # this cell's rows of every summary table
    batch: Batch

    def first(self, name: str) -> dict[str, Any]:
        return next(iter(self.tables[name].to_dict("records")), {})

    def rows(self, name: str, condition: str) -> pd.DataFrame:
        return self.tables[name][self.tables[name]["condition"] == condition]

    @property
    def name(self) -> str:
        return f"cell {self.cell}"

    @property
    def shifts(self) -> str:
        return next(filter(None, self.batch.tasks["feature_shifts"].to_pylist()), "none")


def shown_conditions(run: Run) -> list[str]:
    """Of a condition's folds or replicates, which are much alike, only the first."""
    firsts: dict[str, str] = {}
    for name, stimuli in run.study.conditions.items():
        firsts.setdefault(stimuli.fold_of or stimuli.replicate_of or name, name)
    return list(firsts.values())[:MOST_CONDITIONS]


def choose_focus(run: Run, cells: pd.DataFrame, ranked: pd.DataFrame, effects: pd.DataFrame) -> list[Focus]:
    """The best cell and the published one. With no fit, a sound cell in which the most effects hold."""
    started = cells[cells["n_done"] > 0]
    published = run.published_cell if run.published_cell in set(started["cell"]) else None
    titles: dict[int, str] = {}
    if len(cells) == 1:
        titles = dict.fromkeys(started["cell"], "The model")
    elif len(ranked):
        titles = {ranked["cell"].iloc[0]: "Best cell"}
    elif len(started):
        first = _by_merit(run, cells, ranked, effects).iloc[0]
        titles = {first["cell"]: "Cell with most effects" if first["held"] else "Example cell"}
    if published is not None:
        titles[published] = "Best and published cell" if titles.get(published) == "Best cell" else "Published cell"
    return _load(run, titles)


def _by_merit(run: Run, cells: pd.DataFrame, ranked: pd.DataFrame, effects: pd.DataFrame) -> pd.DataFrame:
    started = cells[cells["n_done"] > 0]
    merits = started.assign(
        fit=started["cell"].map(pd.Series(-ranked.index, ranked["cell"])),
        held=started["cell"].map(effects[effects["holds"].eq(True)].groupby("cell").size()).fillna(0),
        published=started["cell"] == run.published_cell,
        sound=started["verdict"].isin(SOUND),
    )
    return merits.sort_values(["complete", "fit", "held", "published", "sound"], ascending=False, kind="stable")


def choose_other_models(
    run: Run, cells: pd.DataFrame, ranked: pd.DataFrame, effects: pd.DataFrame, focus: list[Focus]
) -> list[Focus]:
    """Where models are swept, the best cell of each one that is not in focus."""
    if "model" not in run.axes:
        return []
    best = _by_merit(run, cells, ranked, effects).drop_duplicates("model")
    others = best[~best["model"].isin([cell.first("cells")["model"] for cell in focus])]
    return _load(run, {row.cell: f"The model {row.model}" for row in others.head(MOST_MODELS).itertuples()})


def choose_filter(run: Run, cells: pd.DataFrame, focus: list[Focus]) -> list[Focus]:
    """The costliest particle filter, if the run has some and none is in focus."""
    filters = cells[cells["verdict"] == "replicates"].set_index("cell")["sampling_seconds"].dropna()
    if not len(filters) or any(cell.cell in filters for cell in focus):
        return []
    return _load(run, {filters.idxmax(): "Costliest filter"})


def _load(run: Run, titles: dict[int, str]) -> list[Focus]:
    if not titles:
        return []
    tables = {name: run.table(name, [int(cell) for cell in titles]) for name in SCHEMAS}
    chosen = []
    for cell, title in titles.items():
        own = {name: table[table["cell"] == cell] for name, table in tables.items()}
        settings = settings_of(own["cells"].to_dict("records")[0], run.axes)
        chosen.append(Focus(int(cell), title, settings, own, without_control(run.batch([int(cell)]))))
    return chosen
