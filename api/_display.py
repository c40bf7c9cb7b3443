"""Results as a notebook shows them. All that came from a user's files is escaped."""

from collections.abc import Iterator
from html import escape
from pathlib import Path

import pandas as pd

from thali.pipeline.store.summaries import read_table, report_path, table_names

MOST_ROWS, MOST_WARNINGS = 12, 5
# The tables that are shown if they are there, each with its title and its columns. With none listed, all are shown.
MAIN_TABLES = {
    "models": ("Models", ("model", "method", "held_out_log_likelihood", "held_out_error", "aic", "bic", "n_best")),
    "model_frequencies": ("How common each model is", ("model", "frequency", "low", "high", "protected_exceedance")),
    "group_estimates": ("The group's parameters", ("model", "parameter", "estimate", "low", "high", "verdict")),
    "coefficients": ("Coefficients", ("model", "parameter", "term", "estimate", "low", "high")),
    "recovery_summary": ("Recovery", ("model", "parameter", "bias", "spearman_rho", "coverage", "verdict")),
    "power": ("Power", ("model", "parameter", "term", "participants", "effect", "power", "low", "high")),
    "sensitivity": ("Sensitivity", ("output", "parameter", "first_order", "total", "mu_star")),
    "argument_fit": ("Fit to people, for each kind of argument", ()),
    "fit": ("Fit to people", ()),
    "effects": ("Effects", ()),
    "held_out": ("Held-out entries", ()),
    "evidence": ("Evidence", ()),
    "forms": ("Forms", ()),
}
_OTHERWISE = {"predictions": ("Predictions", ()), "forecasts": ("Forecasts", ()), "posterior": ("Posterior", ())}


def as_html(out: Path, state: str) -> str:
    names = table_names(out)
    parts = [f"<p><b>{escape(state)}</b></p>"] if state else []
    parts += _from_report(report_path(out))
    parts += list(_tables(out, names, MAIN_TABLES)) or list(_tables(out, names, _OTHERWISE))[:1]
    if names:
        listed = ", ".join(f"<code>{escape(name)}</code>" for name in names)
        parts.append(f"<p>For a DataFrame, call <code>.table(NAME)</code> with one of {listed}.</p>")
    if report_path(out).exists():
        parts.append(f"<p>The report, with its figures, is <code>{escape(str(report_path(out)))}</code></p>")
    # Without these classes, Jupyter would take text between two dollar signs for mathematics.
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


def _from_report(path: Path) -> Iterator[str]:
    """Its conclusion and its warnings, of which only the text is taken."""
    from bs4 import BeautifulSoup

    if not path.exists():
        return
    header = BeautifulSoup(path.read_text("utf-8").partition("</header>")[0], "html.parser")
    yield from (f"<p>{escape(found.get_text())}</p>" for found in header.select("#conclusion"))
    if warnings := [found.get_text() for found in header.select("#warnings li")]:
        more = [f"The report has {len(warnings) - MOST_WARNINGS} more."] * (len(warnings) > MOST_WARNINGS)
        items = "".join(f"<li>{escape(text)}</li>" for text in (*warnings[:MOST_WARNINGS], *more))
        yield f"<p><b>Read with care</b></p><ul>{items}</ul>"


def _tables(out: Path, names: list[str], wanted: dict) -> Iterator[str]:
    for name in (name for name in wanted if name in names):
        title, columns = wanted[name]
        table = read_table(out, name)
        table = table[[column for column in columns or table.columns if column in table]]
        table = table.dropna(axis="columns", how="all")
        if len(table) and len(table.columns.difference(["cell"])):
            count = f", the first {MOST_ROWS} of {len(table):,} rows" if len(table) > MOST_ROWS else ""
            yield f"<p><b>{escape(title)}</b> (<code>{name}</code>{count})</p>{_html(table.head(MOST_ROWS))}"


def _html(table: pd.DataFrame) -> str:
    return table.to_html(index=False, na_rep="", float_format="{:.4g}".format, border=0, escape=True)
