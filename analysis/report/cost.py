"""Accuracy against cost, over cells that differ only in how they sample."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

from thali.analysis.inputs import Run
from thali.analysis.report.canvas import COLOURS, MARKERS, Drawing, add_legend, embed, finite, panels
from thali.analysis.report.text import as_typed, is_unknown, label, setting, settings_of

MOST_CELLS = 48
MOST_LABELLED = 12  # more labels run into each other
NARROWEST_COST_RATIO = 6
TRUST = {"exact": 3, "converged": 2, "replicates": 1}
MEASURES = {
    "log_evidence": "Log evidence",
    "log_joint": "Mean log joint",
    "distance": "Distance from the reference (nats)",
    "pearson_r": "Fit to people (Pearson r)",
}


def accuracy_and_cost(run: Run, cells: pd.DataFrame, anchor: int) -> dict[str, Any]:
    """Only the same model on the same data has the same right answer, so other keys are held at the anchor's."""
    cells = cells.set_index("cell")
    varied = [key for key in run.axes if key.split(".")[0] in ("sampler", "anneal")]
    held = [key for key in run.axes if key not in varied]
    if not varied:
        return {}
    typed = as_typed(cells, held)
    alike = cells[(typed == typed.loc[anchor]).all(axis=1) & cells["complete"]]
    if len(alike) < 2:
        return {}
    shown = alike.iloc[np.unique(np.linspace(0, len(alike) - 1, MOST_CELLS).round().astype(int))]
    shown, reference = _measure(run, shown)
    measures = {name: title for name, title in MEASURES.items() if np.isfinite(shown[name]).sum() > 1}
    if not measures:
        return {}
    return {
        "chart": _chart(shown, varied, measures),
        "keys": varied,
        "measures": measures,
        "rows": shown.reset_index().to_dict("records"),
        "left_out": len(alike) - len(shown),
        "held": settings_of(cells.loc[anchor], held),
        "reference": reference,
        "reference_settings": settings_of(shown.loc[reference], varied),
        "reference_verdict": shown["verdict"][reference],
    }


def _measure(run: Run, cells: pd.DataFrame) -> tuple[pd.DataFrame, int]:
    posterior, predictions, fit = (
        run.table(name, cells.index.tolist()) for name in ("posterior", "predictions", "fit")
    )
    cells = cells.join(fit.set_index("cell")[["pearson_r", "pearson_r_mcse"]].astype(float))
    for name in ("log_evidence", "log_joint"):
        own = posterior[posterior["quantity"] == name].set_index("cell")
        cells[name] = own["mean"].groupby("cell").sum(min_count=1)
        cells[f"{name}_mcse"] = np.sqrt((own["mcse"] ** 2).groupby("cell").sum(min_count=1))
    # Of two chains, the one in the better mode; of two filters, the one that worked harder.
    merit = cells["log_joint"].mask(cells["verdict"] == "replicates", cells["sampling_seconds"])
    order = pd.DataFrame({"trust": cells["verdict"].map(TRUST).fillna(0), "merit": merit})
    reference = order.sort_values(["trust", "merit"], ascending=False, kind="stable").index[0]
    logs = predictions.pivot(index="cell", columns=["condition", "item"], values="log_predictive").reindex(cells.index)
    distance = np.sqrt(((logs - logs.loc[reference]) ** 2).mean(axis=1).astype(float))
    return cells.assign(distance=distance, distance_mcse=np.nan), reference


def _chart(cells: pd.DataFrame, keys: list[str], measures: dict[str, str]) -> Drawing:
    """A line follows the numeric key that has the most values."""
    numeric = cells[keys].select_dtypes("number").nunique()
    along = numeric.idxmax() if len(numeric) else None
    labelled = along is not None and len(cells) <= MOST_LABELLED
    others = [key for key in keys if key != along]
    lines = cells.groupby(np.array([settings_of(row, others) for row in cells.to_dict("records")]), sort=False)
    figure, axes = panels(len(measures), 3 if len(measures) == 3 else 2, 2.9, sharex=True)
    for panel, (name, title) in zip(axes, measures.items(), strict=True):
        for place, (line, own) in enumerate(lines):
            own = own.sort_values(along) if along else own
            seconds, values = np.maximum(own["sampling_seconds"], 1e-6), finite(own[name])
            colour, marker = COLOURS[place % len(COLOURS)], MARKERS[(place + place // len(COLOURS)) % len(MARKERS)]
            style: dict[str, Any] = {"color": colour, "marker": marker, "ms": 4.5, "lw": 1, "label": label(line, 70)}
            panel.errorbar(seconds, values, finite(own[f"{name}_mcse"]), **style)
            for x, y, value in zip(seconds, values, own[along] if labelled else [], strict=False):
                if not is_unknown(value) and np.isfinite(y):
                    panel.annotate(setting(value), (x, y), (4, 4), textcoords="offset points", size=7.5, color=colour)
        panel.set(title=title, xscale="log", xlabel="CPU seconds a task")
        panel.margins(0.1)
        # Neither axis is narrow enough to make noise look like a difference.
        (low, high), (bottom, top) = panel.get_xlim(), panel.get_ylim()
        stretch = max(1, NARROWEST_COST_RATIO * low / high) ** 0.5
        room = max(0, (0.05 if name == "pearson_r" else 1) - (top - bottom)) / 2
        panel.set_xlim(low / stretch, high * stretch, auto=True)
        panel.set_ylim(bottom - room, top + room)
        steps = (1,) if high / low > 100 else (1, 2, 5)
        panel.xaxis.set(major_locator=LogLocator(subs=steps), minor_formatter=NullFormatter())
        panel.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
        panel.tick_params(labelbottom=True)
    if labelled:
        figure.suptitle(f"Points are labelled with {along}", size=9)
    add_legend(figure, 3 if len(others) < 2 else 2)
    return embed(figure, "accuracy_and_cost")
