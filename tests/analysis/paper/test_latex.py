import numpy as np
import pandas as pd
import pytest

from thali.analysis.fitting.tables import FIT_TABLES, RECOVERY_TABLES, gather
from thali.analysis.paper import tabular
from thali.analysis.paper.tables import latex_of_fit, latex_of_recovery
from thali.analysis.paper.tabular import as_latex, estimate, layout, names, words

INTERVAL = {"low": -0.5123, "high": 0.1234}


def rows(latex):
    return [line.removesuffix(r" \\").split(" & ") for line in latex.splitlines() if line.endswith(r" \\")]


def row_of(columns, **values):
    return rows(as_latex("one", pd.DataFrame([values]), layout("", columns)))[1]


@pytest.mark.parametrize(
    ("values", "printed"),
    [
        ((-0.2345, -0.5123, 0.1234), ["$-0.23$", "{[$-0.51$, $0.12$]}"]),
        ((0.99912, 0.99901, 0.99933), ["$0.99912$", "{[$0.99901$, $0.99933$]}"]),
        ((0.0512, 0.0021, 8.1), ["$0.051$", "{[$0.002$, $8.100$]}"]),
        ((12345.6, 12000, 13000), ["$12{,}346$", "{[$12{,}000$, $13{,}000$]}"]),
        ((-1e-8, -1, 1), ["$0.000$", "{[$-1.000$, $1.000$]}"]),
        ((2e-12, 1e-12, 3e-12), [r"$2.00 \times 10^{-12}$", r"{[$1.00 \times 10^{-12}$, $3.00 \times 10^{-12}$]}"]),
        ((-np.inf, -np.inf, 2), [r"$-\infty$", r"{[$-\infty$, $2.00$]}"]),
        ((1.234, None, None), ["$1.23$"]),
    ],
)
def test_the_digits_suit_the_interval(values, printed):
    assert row_of(estimate(), **dict(zip(["estimate", "low", "high"], values, strict=True))) == printed


@pytest.mark.parametrize(
    ("name", "printed"),
    [
        (r"\input{x}", r"\textbackslash{}input\{x\}"),
        ("5% & $1 #a_b", r"5\% \& \$1 \#a\_b"),
        ("[0]*^^M~", r"{[}0{]}{*}\textasciicircum{}\textasciicircum{}M\textasciitilde{}"),
        ("a\n\nb\x02--c", "a b -{}-c"),
        ("α<Ω, e\u0301", r"$\alpha$\textless{}$\Omega$, é"),
        (-1.5, "$-$1.5"),
    ],
)
def test_users_text_stays_text(name, printed):
    assert row_of(words("model"), model=name) == [printed]


def test_a_long_table_goes_on_over_pages_and_says_where_it_stops():
    table = pd.DataFrame({"model": "m", "parameter": [f"p{n}" for n in range(tabular.MOST_ROWS + 5)]})
    latex = as_latex("long", table, layout("Long.", names("model", "parameter")))
    pages = tabular.MOST_ROWS // tabular.ROWS_A_PAGE
    assert latex.count(r"\begin{table}") == [row[0] for row in rows(latex)].count("m") == pages
    assert latex.count(r"\label") == 1 and f"the first {tabular.MOST_ROWS} of {len(table)} rows" in latex


def test_tables_of_groups_and_power_appear_when_present():
    about, tables = {"model": "m", "parameter": "model.rate", **INTERVAL}, gather(FIT_TABLES, [])
    assert latex_of_fit(tables) == {}
    tables["coefficients"] = pd.DataFrame([about | {"term": "age", "estimate": -0.2}])
    tables["parameter_contrasts"] = pd.DataFrame([about | {"contrast": "a − b", "estimate": -0.2}])
    tables["model_frequencies"] = pd.DataFrame(
        [about | {"frequency": 0.1, "exceedance": 1, "protected_exceedance": 0.9}]
    )
    power = pd.DataFrame([about | {"term": "age", "effect": 0.5, "participants": 40, "experiments": 200, "power": 0.1}])
    found = latex_of_fit(tables) | latex_of_recovery(gather(RECOVERY_TABLES, []) | {"power": power})
    ends = "{[$-0.51$, $0.12$]}"
    assert {name: rows(latex)[1] for name, latex in found.items()} == {
        "coefficients": ["m", "model.rate", "age", "$-0.20$", ends],
        "parameter_contrasts": ["m", "model.rate", "a $-$ b", "$-0.20$", ends],
        "model_frequencies": ["m", "$0.10$", ends, "$1.000$", "$0.900$"],
        "power": ["m", "model.rate", "age", "0.5", "$40$", "$200$", "$0.10$", ends],
    }
