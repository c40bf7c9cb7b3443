"""What is too large is refused at once, what is slow shows signs of life, and what can't be had is skipped."""

import time

import pytest

import thali
from tests.support.pipeline.helpers import COINS, wait_until, write_files, write_study
from tests.support.toys import Coins
from thali.pipeline.cli import main
from thali.pipeline.commands import trial
from thali.pipeline.execution import progress

BOMB = "".join(f"  k{n}: &k{n} [{', '.join([f'*k{n - 1}' if n else '1'] * 9)}]\n" for n in range(12))


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (["sampler=particle", "sampler.particles=1e9"], "sampler.particles must be at most 10,000,000"),
        (["sampler.sweeps=1e12"], "raise sampler.thin"),
        (["chains=1e9"], "the limit is 10,000,000"),
    ],
)
def test_a_size_that_cannot_be_held_is_refused(toy, out, capsys, words, said):
    assert main(["run", *toy[:2], f"out={out}", *words]) == 2
    assert said in capsys.readouterr().err and not out.exists()


@pytest.mark.parametrize("text", [f"grid:\n{BOMB}", "grid: &a [*a]\n"])
@pytest.mark.parametrize("through_another", [False, True])
def test_nested_aliases_are_refused_and_a_few_are_not(toy, tmp_path, capsys, text, through_another):
    files = {
        "bomb": text,
        "outer": "defaults: [bomb]\n",
        "fine": "grid: {model.alpha: &a [1, 2], response.gamma: *a}\n",
    }
    write_files(tmp_path / "conf" / "experiment", {f"{name}.yaml": own for name, own in files.items()})
    assert main(["check", "--config-dir=conf", *toy, f"experiment={'outer' if through_another else 'bomb'}"]) == 2
    assert "bomb.yaml: its aliases stand for more than" in capsys.readouterr().err
    assert main(["check", "--config-dir=conf", *toy, "experiment=fine"]) == 0


def test_a_plan_gives_an_estimate_though_a_start_takes_long(toy, monkeypatch, capsys):
    def infer(model, train, inference, infer=Coins.infer):
        sampler = infer(model, train, inference)
        if inference.sampler.init == "search":
            sampler.init = lambda _: time.sleep(3600)
        return sampler

    monkeypatch.setattr(Coins, "infer", infer)
    monkeypatch.setattr(trial, "PATIENCE_SECONDS", 1.0)
    monkeypatch.setattr(trial, "PACE_SECONDS", 0.05)
    estimate = thali.plan(dict(word.split("=") for word in toy[:2]), **{"model.pause": 0.01}, chains=2)
    assert estimate.core_seconds >= 2 * 1000 * 0.01 and "Time: more than" in capsys.readouterr().out


def test_progress_is_shown_while_nothing_comes_back(monkeypatch):
    lines = []
    monkeypatch.setattr(progress, "LINE_SECONDS", (0, 0))
    monkeypatch.setattr(progress, "note", lines.append)
    with progress.Progress(4):
        wait_until(lambda: lines)
    assert lines[0].startswith("0/4 tasks (0%), in the first steps for ")


@pytest.mark.parametrize(("seconds", "partly", "left"), [(30, 0.001, None), (30, 0.5, 210), (600, 0.01, 239_400)])
def test_the_first_step_alone_does_not_set_the_pace(monkeypatch, seconds, partly, left):
    shown = progress.Progress(4)
    monkeypatch.setattr(shown, "elapsed", lambda: seconds)
    shown.update(0, 0, partly)
    assert shown.seconds_left() == (left and pytest.approx(left))


@pytest.mark.parametrize("key", ["model.lam", "model.my_own_rate", "sampler.particles"])
def test_an_effect_that_a_model_cannot_have_is_skipped_with_a_note(toy, out, tmp_path, capsys, key):
    side = {"condition": "a", "item": "0"}
    write_study(tmp_path / "study", effects={"lesion": {"greater": side, "than": side | {"with": {key: 1}}}})
    assert main(["run", *toy, COINS, "executor=local"]) == 0
    printed, warned = capsys.readouterr()
    assert f"Note: The effect 'lesion' is skipped for Coins: it sets {key}" in printed and "lesion" not in warned
    assert thali.load(out).table("effects")[["value", "holds"]].isna().all(axis=None)


@pytest.mark.slow
def test_in_a_sweep_over_models_it_is_skipped_only_for_those(out):
    grid = {"model": ["latent_cause", "rescorla_wagner"]}
    effects = thali.run(study="renewal", sampler="particle", grid=grid, executor="local", out=out).table("effects")
    assert effects[effects["value"].isna()][["model", "effect"]].to_numpy().tolist() == [
        ["rescorla_wagner", "no_renewal_after_a_lesion"]
    ]
