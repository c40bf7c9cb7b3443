"""The results that commands print when they end."""

from collections.abc import Sequence

import pandas as pd

from thali.analysis.inputs import Run
from thali.pipeline.terminal import counted, say

MOST_PRINTED = 8


def print_fit(run: Run, left_out: pd.DataFrame | None) -> None:
    from thali.analysis.summary.arguments import judges_only_arguments
    from thali.analysis.summary.findings import best_cells
    from thali.analysis.summary.leave_one_out import scores

    if judges_only_arguments(run.study):
        _print_argument_fit(run)
        return
    best = best_cells(run)
    if len(best):
        chosen = f"Best {len(best)} cells, chosen on the same data that score them:"
        say(f"\n{chosen if len(best) > 1 else 'Fit to people:'}")
        say(formatted(best, run.axes))
        say("The rmse is about a line that was fitted from the model's responses to people's.")
    if run.published_cell is not None and len(fit := run.table("fit", [run.published_cell])):
        row = fit.iloc[0]
        figures = f"Spearman {row['spearman_rho']:.3f}, Pearson {row['pearson_r']:.3f}"
        say(f"The published parameters are cell {run.published_cell}: {figures}.")
    if left_out is not None:
        r = scores(left_out)["pearson_r"]
        found = "the line is flat, so there is no correlation" if pd.isna(r) else f"Pearson {r:.3f}"
        say(f"With each item left out of choosing the cell and the line: {found}.")


def _print_argument_fit(run: Run) -> None:
    from thali.analysis.summary.arguments import fits_by_set, leading
    from thali.analysis.summary.findings import rank_cells

    best = leading(rank_cells(run), 2 * MOST_PRINTED)
    sets = list(fits_by_set(run).items())[:MOST_PRINTED]
    if len(best) and sets:
        chosen = ". The cells are ranked on the same data that score them" * (len(best) > 1)
        say(f"\nPearson r with people, for each kind of argument{chosen}:")
        scores = {title: best["cell"].map(rows["pearson_r"]) for title, rows in sets}
        say(formatted(best[["cell", *run.axes]].assign(**scores, verdict=best["verdict"]), run.axes))


def describe_effects(effects: pd.DataFrame) -> list[str]:
    """In how many cells all hold, then a line for each."""
    holds, names = effects["holds"].eq(True).fillna(False), effects["effect"]
    measured = set(names[effects["value"].notna()])
    by_cell = (holds | (~names.isin(measured) & bool(measured))).groupby(effects["cell"]).all()
    details = [f"    {name}: {_describe_effect(rows)}" for name, rows in effects.groupby("effect", sort=False)]
    details += [f"    The control is {name}." for name in effects["control"].dropna().unique()]
    every = "every effect that has a value" if 0 < len(measured) < names.nunique() else "every effect"
    return [f"{every} holds in {by_cell.sum():,} of {counted(len(by_cell), 'cell')}", *details]


def _describe_effect(rows: pd.DataFrame) -> str:
    from thali.analysis.summary.effects import is_too_small

    if rows["value"].isna().all():
        return "no value"
    parts = [f"{rows['holds'].eq(True).sum():,} of {len(rows):,}"]
    if small := is_too_small(rows).sum():
        parts.append(f"not above its least size of {rows['least_size'].iloc[0]:g} in {small:,}")
    if len(reasons := rows["reason"].value_counts()):
        each = ", ".join(f"{count:,} " * (len(reasons) > 1) + str(reason) for reason, count in reasons.items())
        parts.append(f"not judged in {reasons.sum():,} ({each})")
    if rows["by_construction"].notna().any():
        parts.append("true by construction")
    if rows["control"].notna().any():
        parts.append(f"the control {_describe_control(rows)}")
    return "; ".join(parts)


def _describe_control(rows: pd.DataFrame) -> str:
    from thali.analysis.summary.control import FAILED, UNTRIED

    if rows["control_holds"].isna().all():
        reason = rows["control_reason"].iloc[0]
        if reason.startswith(FAILED):
            return "failed"  # a warning gives the error
        return reason if reason.startswith(UNTRIED) else f"is not judged ({reason})"
    held = rows["control_holds"].eq(True).sum()
    return "shows it" if held == len(rows) else f"shows it in {held:,}" if held else "does not show it"


def print_held_out(run: Run, table: pd.DataFrame) -> None:
    columns = ["cell", *run.axes, "log_probability", "gain", "gain_se", "behind", "behind_se", "auc"]
    for condition, rows in list(table.dropna(subset="log_probability").groupby("condition", sort=False))[:MOST_PRINTED]:
        count, baseline = rows["n_held_out"].iloc[0], rows["baseline"].iloc[0]
        say(f"\nOn {count:,} held-out observations of {condition}, where the baseline has {baseline:.3f} nats each:")
        say(formatted(rows.sort_values("behind", kind="stable")[columns].head(MOST_PRINTED), run.axes))


def print_evidence(run: Run, table: pd.DataFrame) -> None:
    columns = ["cell", *run.axes, "log_evidence", "mcse", "behind", "behind_mcse"]
    for condition, rows in list(table.groupby("condition", sort=False))[:MOST_PRINTED]:
        folds = rows["n_folds"].iloc[0]
        say(
            f"\nThe log evidence of {condition}"
            + f", as the mean of {folds} folds' training data" * int(folds > 1)
            + ":"
        )
        say(formatted(rows.sort_values("behind", kind="stable")[columns].head(MOST_PRINTED), run.axes))


def print_forms(run: Run) -> None:
    table = run.table("forms", None)
    columns = ["form", "probability", "probability_mcse", "log_evidence", "mcse", "behind", "behind_mcse"]
    groups = table.groupby(["cell", "condition"], sort=False)
    if groups.ngroups == 1:
        say(f"\nThe form of {table['condition'].iloc[0]}:")
        say(formatted(table.sort_values("behind", kind="stable")[columns]))
    elif groups.ngroups:
        best = table.loc[groups["probability"].idxmax()]
        say("\nThe most probable form" + f", in the first {MOST_PRINTED} cases" * (len(best) > MOST_PRINTED) + ":")
        say(formatted(best[["cell", *run.axes, "condition", *columns[:3]]].head(MOST_PRINTED), run.axes))


def formatted(table: pd.DataFrame, axes: Sequence[str] = (), any_scale: Sequence[str] = ()) -> str:
    """Numbers have three decimals. In the columns of `any_scale`, small ones have three significant digits."""

    def shown(name: str, value: object) -> str:
        if pd.isna(value):
            return "-"
        if name in any_scale and isinstance(value, float) and 0 < abs(value) < 0.1:
            return f"{value:#.3g}"
        return format(value, "g" if name in axes else ".3f") if isinstance(value, float) else str(value)

    columns = [[name, *(shown(name, value) for value in table[name].tolist())] for name in table.columns]
    padded = [[text.rjust(max(map(len, column))) for text in column] for column in columns]
    return "\n".join("  ".join(row) for row in zip(*padded, strict=True))
