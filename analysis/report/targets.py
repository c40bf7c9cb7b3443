"""Charts of a predicted target: over the trials of training, or over a function's input."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from thali.analysis.report.canvas import COLOURS, DARK, ReportFigure, add_legend, finite, panels
from thali.analysis.report.matrices import MatrixAxis, column_names, draw_matrix, shades
from thali.analysis.report.text import label
from thali.core.objects import Objects
from thali.core.study import Condition

MOST_CUES = 12
MOST_POINTS = 2000
MOST_ITEMS = 30


def _in_order_of_appearance(clusters: np.ndarray) -> np.ndarray:
    return pd.factorize(clusters)[0]


def outcomes(train: Objects) -> np.ndarray | None:
    """Each training object's first target, or its label."""
    return train.values[:, train.targets[0]] if train.targets else train.labels


def over_trials(train: Objects, forecasts: pd.DataFrame, clusters: np.ndarray | None) -> ReportFigure:
    """From the top: what each trial showed, the cause that it was put down to, and what was expected of it."""
    cues = [place for place in range(len(train.columns)) if place not in train.targets][:MOST_CUES]
    causes = None if clusters is None else _in_order_of_appearance(clusters) + 1
    heights = [0.15 + 0.16 * len(cues)] * bool(cues)
    heights += [] if causes is None else [min(0.4 + 0.12 * causes.max(), 1.6)]
    figure = ReportFigure((8, sum(heights) + 2.4), layout="constrained")
    axes = list(figure.subplots(len(heights) + 1, squeeze=False, sharex=True, height_ratios=[*heights, 1.5])[:, 0])
    if cues:
        names = MatrixAxis([column_names(train)[place] for place in cues])
        draw_matrix(axes[0], shades(train)[:, cues].T, names, MatrixAxis([""] * len(train)))
    if causes is not None:
        axes[-2].scatter(range(len(causes)), causes, 16, DARK, marker="s", linewidths=0)
        axes[-2].set(ylabel="cluster", ylim=(causes.max() + 0.6, 0.4))
        axes[-2].yaxis.set_major_locator(MaxNLocator(5, integer=True, min_n_ticks=1))
    _draw_forecasts(axes[-1], train, forecasts)
    add_legend(figure)
    return figure


def _draw_forecasts(panel: Axes, train: Objects, forecasts: pd.DataFrame) -> None:
    names = train.target_levels
    observed = outcomes(train)
    target = f"{train.columns[train.targets[0]].name} = " if train.targets else ""
    levels = forecasts["level"].unique()
    for level, colour in zip(levels[-1:] if len(levels) == 2 else levels, COLOURS, strict=False):
        own = forecasts[forecasts["level"] == level]
        value, error = finite(own["probability"]), finite(own["mcse"])
        name = label(target + (names[level] if level < len(names) else str(level)))
        panel.plot(own["trial"], value, ".-", color=colour, ms=4, lw=1, label=f"forecast of {name}")
        panel.fill_between(own["trial"], value - error, value + error, color=colour, alpha=0.2, lw=0)
        if observed is not None:
            trials = np.flatnonzero(observed == level)
            panel.plot(trials, np.full(len(trials), 1.08), "v", color=colour, ms=4, label=f"trials with {name}")
    panel.set(xlabel="trial", ylabel="probability", ylim=(-0.03, 1.15), xlim=(-0.5, len(train) - 0.5))
    panel.xaxis.set_major_locator(MaxNLocator(integer=True))
    panel.xaxis.set_major_formatter("{x:.0f}")


def is_curve(train: Objects) -> bool:
    """Whether a continuous target depends on one continuous input."""
    return train.targets == (1,) and [column.type for column in train.columns] == ["continuous"] * 2


def curve(
    stimuli: Condition, expectations: pd.DataFrame | None = None, clusters: np.ndarray | None = None
) -> ReportFigure:
    figure, (panel,) = panels(1, 1, 2.8, widest=4.8)
    if expectations is not None and stimuli.test is not None:
        own = (
            expectations.set_index("item")
            .loc[list(stimuli.test_names)]
            .assign(x=stimuli.test.values[:, 0])
            .sort_values("x")
        )
        panel.plot(own["x"], own["mean"], color=COLOURS[0], marker="." if len(own) < 3 else "", label="model")
        panel.fill_between(own["x"], own["mean"] - 2 * own["sd"], own["mean"] + 2 * own["sd"], alpha=0.18, lw=0)
    if stimuli.test is not None and np.isfinite(stimuli.test.values[:, 1]).any():
        panel.plot(
            *stimuli.test.values[:MOST_POINTS].T, "o", color="#8a939e", mfc="none", ms=3.5, mew=0.7, label="test"
        )
    kept = slice(None, None, -(-len(stimuli.train) // MOST_POINTS))
    colours = DARK if clusters is None else np.take(COLOURS[1:], _in_order_of_appearance(clusters), mode="wrap")[kept]
    x, y = stimuli.train.values[kept].T
    panel.scatter(x, y, s=12, c=colours, linewidths=0, zorder=3, label="training")
    panel.set(xlabel=label(stimuli.train.columns[0].name), ylabel=label(stimuli.train.columns[1].name))
    add_legend(figure)
    return figure


def intervals(expectations: pd.DataFrame) -> ReportFigure:
    own = expectations.head(MOST_ITEMS)
    figure, (panel,) = panels(1, 1, 0.7 + 0.22 * len(own))
    panel.errorbar(own["mean"], range(len(own)), xerr=2 * own["sd"], fmt="o", ms=4, lw=1)
    panel.set_yticks(range(len(own)), map(label, own["item"]))
    panel.set(ylim=(len(own) - 0.4, -0.6), xlabel="predicted value")
    if len(own) < len(expectations):
        panel.set_title(f"The first {len(own)} of {len(expectations):,} items")
    return figure
