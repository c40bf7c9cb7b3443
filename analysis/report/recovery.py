"""The report of `thali recover`."""

from functools import partial

import pandas as pd
from matplotlib.colors import LinearSegmentedColormap, to_hex

from thali.analysis.fitting.findings import Findings
from thali.analysis.fitting.recovery import ONLY_PRIOR, POORLY, WELL
from thali.analysis.fitting.responses import Responses
from thali.analysis.fitting.search import Candidate, Search
from thali.analysis.report.canvas import COLOURS, GREY, Drawing, chart_style, embed, panels
from thali.analysis.report.fitting import Notes, Provenance, Tables, settings_section
from thali.analysis.report.fitting_charts import MOST_PEOPLE, bounded_axis
from thali.analysis.report.power import power_sections
from thali.analysis.report.sections import Card, Section, render_page
from thali.analysis.report.text import fixed, label, percent
from thali.analysis.report.twins import Square, shaded_table

CRITERIA = {"held_out": "Held-out likelihood", "aic": "AIC", "bic": "BIC"}
SHARES = LinearSegmentedColormap.from_list("shares", ["white", COLOURS[0]])


def render_recovery(record: Provenance, search: Search, blank: Responses, tables: Tables, findings: Findings) -> str:
    sections, cards = recovery_sections(record, search, tables, findings.notes), _cards(search, blank, tables)
    return render_page(record.study, sections, cards, findings.warnings, conclusion=findings.conclusion)


def recovery_sections(record: Provenance, search: Search, tables: Tables, notes: Notes) -> list[Section]:
    found, summary = tables["recovery"], tables["recovery_summary"]
    with chart_style():
        fits = [
            (own, summary[summary["model"] == own.name], _against_truth(own, found[found["model"] == own.name]))
            for own in search.candidates
            if (found["model"] == own.name).any()
        ]
    values = {
        "fits": fits,
        "search": search,
        "well": WELL,
        "poorly": POORLY,
        "only_prior": ONLY_PRIOR,
        "notes": notes,
    }
    sections = [Section("recovery", "Parameter recovery", values)] if fits else []
    names = [own.name for own in search.candidates]
    matrices = [
        _confusion(str(criterion), rows, names)
        for criterion, rows in tables["confusion"].dropna(subset="share").groupby("criterion", sort=False)
    ]
    if matrices:
        sections.append(Section("confusion", "Model recovery", {"matrices": matrices, "names": names}))
    return [*power_sections(search, tables), *sections, settings_section(record, search)]


def _confusion(criterion: str, rows: pd.DataFrame, names: list[str]) -> tuple[str, dict, Drawing]:
    title, shares = CRITERIA[criterion], rows.set_index(["simulated", "fitted"])["share"].to_dict()

    def square(share: float) -> Square:
        return Square(percent(share), to_hex(SHARES(0.05 + 0.95 * share)))

    squares = [[square(shares.get((simulated, fitted), 0)) for fitted in names] for simulated in names]
    make = partial(shaded_table, title, squares, ("simulated", names), ("fitted best", names))
    return title, shares, Drawing(("confusion", criterion), make)


def _cards(search: Search, blank: Responses, tables: Tables) -> list[Card]:
    found, summary, models = tables["recovery"], tables["recovery_summary"], len(search.candidates)
    each = len(blank.counted.row) / search.participants
    cards = [Card("Simulated participants", f"{search.participants * models:,}", f"{each:,.0f} responses each")]
    if len(informed := found[found["prior_share"] < ONLY_PRIOR]):
        covered = informed["true"].between(informed["low"], informed["high"]).mean()
        cards.append(Card("Coverage", percent(covered), f"of {len(informed):,} informed 95% intervals"))
    for best in summary[summary["verdict"] == "recovered"].sort_values("spearman_rho").tail(1).itertuples():
        cards.append(Card("Best recovered", f"ρ = {fixed(best.spearman_rho)}", best.parameter))
    return cards


def _against_truth(candidate: Candidate, found: pd.DataFrame) -> Drawing:
    figure, axes = panels(len(candidate.parameters), 3, 2.8, widest=3.4)
    for panel, (key, bounds) in zip(axes, candidate.parameters.items(), strict=True):
        own = found[found["parameter"] == key].head(MOST_PEOPLE)
        covered = own["true"].between(own["low"], own["high"])
        panel.vlines(own["true"], own["low"], own["high"], color=[GREY if hit else COLOURS[1] for hit in covered], lw=1)
        panel.plot(own["true"], own["estimate"], "o", color=COLOURS[0], ms=3.5)
        panel.plot(*[[bounds.low, bounds.high]] * 2, color="#8a939e", lw=0.8)
        for axis in "xy":
            bounded_axis(panel, axis, bounds)
        panel.set(title=label(key), xlabel="true")
    axes[0].set_ylabel("estimate")
    return embed(figure, "recovery", candidate.name)
