"""What each command makes of `extend.most_sweeps`."""

import pytest

import thali
from tests.support.fitting.studies import raters
from tests.support.lazy_coins import LazyCoins
from tests.support.pipeline.extending import counting, lazy
from tests.support.pipeline.helpers import prepare, run_tasks
from thali.pipeline.cli import main
from thali.pipeline.commands.plan import plan
from thali.pipeline.commands.sbatch import jobs_for
from thali.pipeline.config.request import Request

__all__ = ["lazy"]


def said(capsys):
    return "".join(capsys.readouterr())


@pytest.mark.slow
def test_a_run_says_what_it_extends_and_where_the_budget_was_spent(lazy, out, capsys):
    settings = {"study": lazy[0].removeprefix("study="), "sampler.sweeps": 300, "extend.most_sweeps": 1e3}
    results = thali.run(settings, model=LazyCoins, grid={"model.mixing": [1, 0.001]}, executor="local", out=out)
    printed, cells = said(capsys), results.table("cells")
    assert results.complete and thali.load(out).complete and results.tasks.done == 12
    assert cells["sweeps"].tolist() == [300, 900] and cells["budget_spent"].tolist() == [False, True]
    assert "Round 1: extending 4 chains to 900 sweeps, in cell 1." in printed
    for text in (printed, results.report.read_text("utf-8")):
        assert "1,000 sweeps without converging, in cell 1" in text and "extend.most_sweeps=2100" in text
    assert "from 300 to 900 sweeps each, and some spent the budget in 1 of the 2 cells" in results.methods()
    assert results.to_arviz(1, "a").posterior.sizes["draw"] == 600
    assert thali.status(out).total == 12 and "spent in cell 1" in said(capsys)
    run_tasks(*lazy)
    assert "The last run here extended its chains" in said(capsys)


@pytest.mark.slow
def test_a_failed_round_leaves_the_round_before_and_is_tried_again(lazy, out, tmp_path, capsys):
    command = ["run", *lazy, "executor=local", "extend.most_sweeps=150", "model.fails_after=40"]
    assert main(command) == 1
    printed, results = said(capsys), thali.load(out)
    assert "round=2" in printed and "the coin rolled away" in printed and "last finished round" in printed
    assert not results.complete and results.table("chains")["sweeps"].tolist() == [30, 30]
    assert "those of the round before" in results.methods() and not results.table("cells")["budget_spent"][0]
    (tmp_path / "mended").touch()
    assert main(command) == 0 and thali.load(out).table("chains")["sweeps"].tolist() == [150, 150]


@pytest.mark.slow
def test_a_report_after_shards_finds_their_rounds(lazy, out, capsys):
    command = ["run", *lazy, "executor=local", "extend.most_sweeps=70", "model.alpha=1,2"]
    assert main([*command, "shard=1/2"]) == 0
    assert not thali.report(out).complete and "last finished round" in said(capsys)
    assert main([*command, "shard=2/2"]) == 0 and thali.status(out).done == 12
    assert thali.report(out).complete and thali.load(out).table("cells")["sweeps"].tolist() == [70, 70]


@pytest.mark.slow
def test_a_sensitivity_analysis_extends_its_chains(lazy, out):
    design = ["sensitivity.parameters.model.alpha=log(1,2)", "sensitivity.samples=4"]
    assert main(["sensitivity", *lazy, *design, "executor=local", "extend.most_sweeps=30"]) == 0
    results = thali.load(out)
    assert set(results.table("cells")["sweeps"]) == {30} and "budget of 30 sweeps" in results.methods()


def test_a_plan_counts_the_rounds_that_are_due_and_bounds_the_rest(lazy, out):
    request = Request.from_arguments([*lazy, "extend.most_sweeps=70", "response.gamma=1,2"])
    fresh = plan(request)
    assert fresh.most_core_seconds == pytest.approx(7 * fresh.core_seconds) and not out.exists()
    run_tasks(*lazy)
    with counting() as made:
        later = plan(request)
    assert (later.tasks, later.done, made["sweep"]) == (4, 2, 0)
    assert later.most_core_seconds == pytest.approx(3 * later.core_seconds)


def test_an_array_has_no_more_jobs_than_there_are_groups_and_room_for_the_last_round(lazy, capsys):
    plain, extending = (
        jobs_for(prepare(*lazy, "model.alpha=1,2", *more)) for more in ([], ["extend.most_sweeps=50000000"])
    )
    assert "--array=1-4" in plain[0].options and "--array=1-2" in extending[0].options
    assert "slurm.mode=ray" in said(capsys) and extending[0].megabytes > plain[0].megabytes


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("extend.most_sweeps=29", "the first extension needs extend.most_sweeps=30"),
        ("extend.most_sweeps=30 sampler=particle,mcmc", "only Markov chains are extended"),
        ("extend.most_sweeps=30 sampler=particle", "no task here is a Markov chain"),
    ],
)
def test_what_cannot_be_extended_gets_a_note(lazy, words, message, capsys):
    settings = [word for word in lazy if "sweeps" not in word or "particle" not in words]
    assert not run_tasks(*settings, *words.split()).failed and message in said(capsys)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("run extend.most_sweeps=0", "extend.most_sweeps must be a whole number of at least 1"),
        ("run extend.most_sweeps=1e9", "extend.most_sweeps must be at most 100,000,000"),
        ("run extend.most_sweeps=30,70", "cannot be swept"),
        ("run extend.sweeps=30", "unknown key extend.sweeps"),
        ("run extend.ess=400", "extend.ess needs a budget"),
        ("run extend.most_sweeps=30 extend.ess=50", "extend.ess must be at least 100"),
        ("run extend.most_sweeps=30 extend.r_hat=1.1", "extend.r_hat must be at most 1.05"),
        ("run extend.most_sweeps=30 extend.r_hat=1", "extend.r_hat must be a number above 1"),
        ("fit extend.most_sweeps=30", "`thali fit` cannot extend chains"),
        ("plan extend.most_sweeps=30 recover.participants=3", "`thali recover` cannot extend chains"),
    ],
)
def test_bad_settings_are_refused_before_any_work(lazy, out, tmp_path, words, message, capsys):
    assert main([*words.split(), *lazy, f"study={raters(tmp_path / 'raters')}"]) == 2
    assert message in said(capsys) and not out.exists()
