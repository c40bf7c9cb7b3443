"""Charts of how the samplers behaved."""

from typing import Any

import numpy as np
from matplotlib.ticker import MaxNLocator

from thali.analysis.inputs import Run
from thali.analysis.report.canvas import COLOURS, Drawing, add_legend, embed, finite, panels
from thali.analysis.report.focus import Focus, shown_conditions
from thali.analysis.report.text import label
from thali.analysis.summary.layout import chain_draws

MOST_TRACES = 12
MOST_POINTS = 500


def traces(run: Run, cell: Focus) -> Drawing | None:
    if "chain" not in cell.batch.tasks["method"].to_pylist() or cell.first("cells")["verdict"] in (
        "replicates",
        "exact",
    ):
        return None
    found = []
    for condition in shown_conditions(run):
        chains, draws = chain_draws(cell.batch, cell.cell, condition)
        found += [(condition, quantity, chains, values) for quantity, values in sorted(draws.items())]
    if not found:
        return None
    figure, axes = panels(min(len(found), MOST_TRACES), 2, 1.7)
    for panel, (condition, quantity, chains, values) in zip(axes, found, strict=False):
        kept = np.arange(0, values.shape[1], -(-values.shape[1] // MOST_POINTS))
        for chain, trace, colour in zip(chains, values, COLOURS, strict=False):
            style: dict[str, Any] = {
                "lw": 0.7,
                "alpha": 0.75,
                "marker": "." if len(kept) < 20 else "",
                "label": f"chain {chain}",
            }
            panel.plot(kept + 1, finite(trace[kept]), color=colour, **style)
        panel.set_title(f"{label(condition)}: {label(quantity)}")
        panel.xaxis.set_major_locator(MaxNLocator(5, integer=True))
        if (values == values.round()).all():
            panel.yaxis.set_major_locator(MaxNLocator(4, integer=True, min_n_ticks=1))
    for panel in axes[-2:]:
        panel.set_xlabel("kept draw")
    add_legend(figure, 4 * min(len(axes), 2))
    return embed(figure, "traces", cell.name)


def filter_steps(run: Run, cell: Focus) -> Drawing | None:
    steps = {c: rows for c in shown_conditions(run) if len(rows := cell.rows("steps", c))}
    if not steps:
        return None
    figure, axes = panels(len(steps), 2, 2.2, sharey=True)
    for panel, (condition, rows) in zip(axes, steps.items(), strict=True):
        for (_, own), colour in zip(rows.groupby("chain"), COLOURS, strict=False):
            seen, resampled = np.arange(1, len(own) + 1), own["resampled"].to_numpy(bool)
            panel.plot(seen, own["ess"], color=colour, lw=0.9)
            panel.plot(seen[resampled], own["ess"][resampled], ".", color=colour)
        panel.set(title=label(condition), xlabel="objects seen", ylabel="effective particles")
        panel.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    axes[0].set_ylim(bottom=0)
    return embed(figure, "effective_particles", cell.name)
