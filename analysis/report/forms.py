"""The section on structural forms: their probabilities, and the best graph of each."""

from typing import Any

from thali.analysis.inputs import Run
from thali.analysis.report.canvas import embed
from thali.analysis.report.focus import Focus, shown_conditions
from thali.analysis.report.graphs import CAPTIONS, draw_graph


def forms(run: Run, cell: Focus) -> list[dict[str, Any]]:
    """For each condition that has forms, with the most probable first."""
    found = []
    for condition in shown_conditions(run):
        table = cell.rows("forms", condition).sort_values(["behind", "form"], kind="stable")
        graphs = {row["form"]: row for row in cell.rows("graphs", condition).to_dict("records")}
        names, charts = run.study.conditions[condition].train.names, []
        for form in dict.fromkeys([*(form for form in table["form"] if form in graphs), *graphs]):
            picture = embed(draw_graph(graphs[form], names), "graph", form, cell.name, condition)
            charts.append({"form": form, "picture": picture, "caption": CAPTIONS.get(form, "")})
        if len(table) or charts:
            found.append({"condition": condition, "rows": table.to_dict("records"), "charts": charts})
    return found
