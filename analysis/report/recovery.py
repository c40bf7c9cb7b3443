"""The report of `thali recover`."""

import pandas as pd

from thali.analysis.fitting.findings import Findings
from thali.analysis.fitting.recovery import ONLY_PRIOR, POORLY, WELL
from thali.analysis.fitting.responses import Responses
from thali.analysis.fitting.search import Candidate, Search
from thali.analysis.report.canvas import COLOURS, GREY, chart_style, embed, panels
from thali.analysis.report.fitting import Provenance, Tables, settings_section
from thali.analysis.report.fitting_charts import MOST_PEOPLE, bounded_axis
from thali.analysis.report.pictures import Picture
from thali.analysis.report.sections import Card, Section, render_page
from thali.analysis.report.text import fixed, label, percent

CRITERIA = {"held_out": "Held-out likelihood", "aic": "AIC", "bic": "BIC"}


def render_recovery(record: Provenance, search: Search, blank: Responses, tables: Tables, findings: Findings) -> str:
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
        "notes": findings.notes,
    }
    sections = [Section("recovery", "Parameter recovery", values)] if fits else []
    names = [own.name for own in search.candidates]
    matrices = {
        CRITERIA[str(criterion)]: rows.set_index(["simulated", "fitted"])["share"].to_dict()
        for criterion, rows in tables["confusion"].dropna(subset="share").groupby("criterion", sort=False)
    }
    if matrices:
        sections.append(Section("confusion", "Model recovery", {"matrices": matrices, "names": names}))
    each = len(blank.counted.row) / search.participants
    cards = [Card("Simulated participants", f"{search.participants * len(names):,}", f"{each:,.0f} responses each")]
    if len(informed := found[found["prior_share"] < ONLY_PRIOR]):
        covered = informed["true"].between(informed["low"], informed["high"]).mean()
        cards.append(Card("Coverage", percent(covered), f"of {len(informed):,} informed 95% intervals"))
    for best in summary[summary["verdict"] == "recovered"].sort_values("spearman_rho").tail(1).itertuples():
        cards.append(Card("Best recovered", f"ρ = {fixed(best.spearman_rho)}", best.parameter))
    return render_page(
        record.study,
        [*sections, settings_section(record, search)],
        cards,
        findings.warnings,
        conclusion=findings.conclusion,
    )


def _against_truth(candidate: Candidate, found: pd.DataFrame) -> Picture:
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
    return embed(figure)
