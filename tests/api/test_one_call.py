"""`thali.fit(data=frame, ...)` with a learner from a cell. The people are simulated."""

import html
import json
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import thali
from tests.support.notebooks import DELTA, RATES, forecasts, planned, run_cell, simulated_people, study_of, task_keys
from tests.support.pipeline import helpers
from thali._request import request_for
from thali.core.study import BETWEEN, WITHIN
from thali.pipeline.commands.submit import submit
from thali.pipeline.config.request import Request

PEOPLE = simulated_people()
DESIGN = {"data": PEOPLE, "cues": ["light"], "outcome": "rain", "trial": "trial"}
CALL = DESIGN | {"parameters": {"rate": (0.05, 0.9), "gamma": 1, "lapse": 0}}
QUICK = {"fit.draws": 100, "fit.group": False}
FUNCTION = """
def steady(cues, outcomes, chance=0.5):
    return np.full(len(cues), chance)
"""
LIKELIHOOD = """
from thali.analysis.fitting.likelihoods import ChoiceLikelihood

class Coin(ChoiceLikelihood):
    def chances(self, signals, offered, values):
        return np.full(signals.shape, 0.5)
"""


def assert_maxima(results, start=0.5):
    found = results.table("comparison").query("model == 'Delta'").set_index("participant")["log_likelihood"]
    for name, own in PEOPLE.groupby("participant"):
        chances = np.array([forecasts(own["light"], own["rain"], rate, start) for rate in np.linspace(0.05, 0.9, 86)])
        logs = np.log(np.where(own["response"], chances, 1 - chances)).sum(1)
        assert found[name] == pytest.approx(logs.max(), abs=0.02)


def contents(out):
    for path in (path for path in out.rglob("*") if path.is_file()):
        if path.suffix == ".zip":
            with zipfile.ZipFile(path) as archive:
                for name in archive.namelist():
                    yield pd.read_parquet(archive.open(name)).to_csv() if "parquet" in name else str(archive.read(name))
        else:
            yield pd.read_parquet(path).to_csv() if path.suffix == ".parquet" else str(path.read_bytes())


def test_a_fit_from_a_cell_is_right_is_shown_and_stands_by_itself(capsys):
    cell = run_cell(DELTA + FUNCTION)
    shuffled = PEOPLE.sample(frac=1, random_state=0)
    results = thali.fit(QUICK, **CALL | {"data": shuffled}, model=[cell["Delta"], cell["steady"]], executor="local")
    assert_maxima(results)
    assert results.out.parent.name == "runs" and results.out.name.startswith("fit-Delta-steady-")
    assert not [text for text in contents(results.out) if "secret" in text or "moved" in text]

    shown = results._repr_html_()
    conclusion = capsys.readouterr().out.split("\n\n")[-2]
    assert "nats" in conclusion and html.escape(conclusion) in shown and "<td>steady</td>" in shown
    assert "<code>estimates</code>" in shown and html.escape(str(results.report)) in shown

    script = "import sys, thali\nout = sys.argv[1]\nthali.status(out)\n"
    script += "assert thali.report(out).complete and len(thali.load(out).table('comparison')) == 6"
    results.report.unlink()
    subprocess.run([sys.executable, "-c", script, results.out], check=True)
    assert results.report.exists()


def test_users_text_stays_text_and_a_replaced_folder_is_noticed(capsys):
    name, delta = "<i>mine", run_cell(DELTA)["Delta"]
    first = thali.fit(QUICK, **CALL, models={name: delta}, executor="local", out="run")
    assert name not in first._repr_html_() and html.escape(name) in first._repr_html_()
    assert "a later call" not in capsys.readouterr().err
    thali.fit(QUICK, **CALL, model=delta, executor="local", out="run")
    assert len(helpers.stored_keys(first.out)) == len(RATES)
    first.table("models")
    assert "a later call has used" in capsys.readouterr().err


def test_an_edit_gives_new_tasks_to_that_model_alone():
    def keys(text):
        cell = run_cell(text + FUNCTION)
        return set(task_keys("fit", QUICK, **CALL, model=[cell["Delta"], cell["steady"]]))

    before = keys(DELTA)
    assert keys(f"\n\n{DELTA}") == before and len(keys(DELTA.replace("0.5", "0.4")) & before) == len(RATES)


def test_one_call_plans_what_its_study_file_does(tmp_path):
    frame = PEOPLE.rename(columns={"participant": "subj", "response": "key"}).assign(day=lambda own: own["trial"] > 20)
    frame = frame.assign(rain=frame["rain"] + 1, key=frame["key"] * 50)
    frame.to_csv("people.csv", index=False)
    columns = {"participant": "subj", "response": "key", "session": "day", "trial": "trial"}
    table = {"columns": {"light": "binary", "rain": [1, 2]}, "target": "rain"}
    human = {"path": "people.csv", "trials": "ratings", "columns": columns}
    (tmp_path / "study.yaml").write_text(json.dumps({"kind": "table", "table": table, "human": human}))
    typed = ["model=exemplar", "fit.scale=[0,100]", "fit.parameters.model.specificity=log(0.1,5)"]
    typed += ["fit.parameters.response.noise=linear(1,30)", "study=study.yaml"]
    wanted = [task.key for task in helpers.prepare(*typed, verb="fit").tasks]
    call = {"cues": "light", "scale": (0, 100), "parameters": {"specificity": (0.1, 5, "log"), "noise": (1, 30)}}
    assert task_keys("fit", data=frame, outcome="rain", model="exemplar", **call, **columns) == wanted
    assert task_keys("fit", data="people.csv", outcome={"rain": [1, 2]}, model="exemplar", **call, **columns) == wanted


def test_models_of_one_name_keep_their_own_code_and_parameters():
    first, second = (run_cell(DELTA.replace("0.5", start))["Delta"] for start in ("0.5", "0.2"))
    models = {"a": {"model": first, "rate": (0.1, 0.2)}, "b": second, "c": {"model": "exemplar", "specificity": 2}}
    tasks = {task.candidate.name: task for task in planned("fit", QUICK, **CALL, models=models).computations}
    assert [tasks[name].candidate.simulated["model.rate"].high for name in "ab"] == [0.2, 0.9]
    assert [tasks[name].spec.source.load().start.__globals__["START"] for name in "ab"] == [0.5, 0.2]
    assert tasks["c"].spec.parameters["specificity"] == 2


def test_a_grid_takes_classes_among_names():
    grid = {"model": [run_cell(DELTA)["Delta"], "rescorla_wagner"], "model.rate": (0.1, 0.2)}
    session = planned("run", **DESIGN, grid=grid)
    cells = [(cell["model"], cell.get("model.rate")) for cell in session.plan.cells]
    assert cells == [("Delta", 0.1), ("Delta", 0.2), ("rescorla_wagner", None)]
    assert {task.spec.source.name for task in session.tasks} == {"Delta", "RescorlaWagner"}
    assert {task.candidate.name for task in planned("fit", **DESIGN, grid=grid).tasks} == {"Delta", "rescorla_wagner"}


def test_the_command_line_takes_a_function_in_a_file(tmp_path):
    (tmp_path / "my_rules.py").write_text(f"import numpy as np\n{FUNCTION}")
    session = helpers.prepare("study=renewal", "model._target_=my_rules.steady", "model.chance=0.25")
    spec = session.tasks[0].spec
    run = spec.model().infer(spec.train, spec.inference)
    posterior = run.collect(run.advance(run.init(np.random.default_rng(0)), run.steps))
    np.testing.assert_allclose(np.exp(posterior.forecasts[:, 1]), 0.25)


def test_recover_and_check_take_the_same_keywords(capsys):
    session = planned("recover", QUICK, **CALL, model=run_cell(DELTA)["Delta"], participants=5)
    assert len(session.computations) == 5
    assert thali.check(**CALL, model=run_cell(DELTA)["Delta"]) == thali.check(**DESIGN) == []
    assert "90 responses by 3 participants, from the DataFrame `data`" in capsys.readouterr().out


@pytest.mark.slow
def test_a_likelihood_from_a_cell_is_used_and_its_folder_still_opens():
    cell = run_cell(DELTA + LIKELIHOOD)
    results = thali.fit(QUICK, **DESIGN, model=cell["Delta"], likelihood=cell["Coin"], executor="local", out="run")
    assert results.table("comparison")["log_likelihood"].tolist() == pytest.approx([30 * np.log(0.5)] * 3)
    script = "import thali\nthali.export('run')\nassert len(thali.report('run').table('comparison')) == 3"
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.returncode == 0 and "Coin, was defined in a notebook" in done.stderr, done.stderr


def test_slurm_refuses_what_is_in_memory():
    request = Request.from_python({"study": "renewal", "model": run_cell(DELTA)["Delta"]})
    with pytest.raises(thali.InputError, match=r"Slurm's jobs can't reach __main__\.Delta"):
        submit(request, dry_run=True)


def test_a_table_of_participants_is_joined_by_id():
    people = pd.DataFrame({"arm": ["drug", "placebo", "drug"]}, index=pd.Index(list(RATES), name="participant"))
    frame = PEOPLE.rename(columns={"participant": "subj"})
    human = study_of(**DESIGN | {"data": frame}, participant="subj", participants=people[::-1], group="arm").human
    assert dict(zip(human["participant"], human["group"], strict=True)) == people["arm"].to_dict()


def test_predictors_name_their_columns_and_the_frame_tells_within_from_between():
    frame = PEOPLE.assign(half=np.where(PEOPLE["trial"] > 15, "late", "early"), age=PEOPLE.index // 30 * 7.5 + 20)
    people = pd.DataFrame({"participant": list(RATES), "arm": ["drug", "placebo", "drug"], "phone": "secret"})
    call = CALL | {"data": frame, "participants": people, "model": run_cell(DELTA)["Delta"]}
    call |= {"predictors": {"rate": ["arm * age", "half"]}, "covariates": {"arm": ["placebo", "drug"]}}
    assert request_for("fit", None, None, call).overrides["fit.predictors.model.rate"] == ["arm * age", "half"]
    human = study_of(**call).human
    assert {name for name in human if "." in name} == {f"{BETWEEN}arm", f"{BETWEEN}age", f"{WITHIN}half"}
    assert list(human[f"{BETWEEN}arm"].cat.categories) == ["placebo", "drug"] and "secret" not in human.to_csv()


def test_a_categoricals_first_level_is_the_reference():
    arm = pd.Categorical(["drug", "placebo", "drug"], ["placebo", "drug"])
    people = pd.DataFrame({"participant": list(RATES), "arm": arm})
    for given in ({"participants": people}, {"data": PEOPLE.merge(people)}):
        human = study_of(**DESIGN | given, covariates="arm").human
        assert list(human[f"{BETWEEN}arm"].cat.categories) == ["placebo", "drug"]


def assert_workers_run_the_cell(executor):
    cell = run_cell(DELTA.replace("0.5", "0.3").replace("def moved", "import numba\n@numba.njit\ndef moved"))
    settings = QUICK | {"executor.workers": 1}
    assert_maxima(thali.fit(settings, **CALL, model=cell["Delta"], executor=executor, out="run"), start=0.3)


@pytest.mark.slow
def test_a_cell_reaches_other_processes():
    assert_workers_run_the_cell("processes")
    assert helpers.thali("export", "out=run", cwd=".").returncode == 0 and Path("run/csv/estimates.csv").exists()


@pytest.mark.slow
@pytest.mark.isolated
def test_a_cell_reaches_rays_workers(capsys):
    assert_workers_run_the_cell("ray")
    assert "as with executor=processes" not in capsys.readouterr().out
