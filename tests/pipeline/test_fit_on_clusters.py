"""`plan`, `submit`, shards and `status`, for a command whose later tasks depend on its first."""

import numpy as np
import pytest

import thali
from tests.pipeline.helpers import write_study
from thali.pipeline.cli import main


@pytest.mark.slow
def test_shards_run_a_fits_first_round_and_one_job_the_rest(toy, out, tmp_path, capsys):
    study = write_study(tmp_path / "rated", human="ratings.csv")
    ratings = np.random.default_rng(0).uniform(0, 6, (4, 3))
    rows = [f"p{person},a,{item},{rating:.2f}" for (person, item), rating in np.ndenumerate(ratings)]
    (tmp_path / "rated" / "ratings.csv").write_text("\n".join(["participant,condition,item,response", *rows]))
    words = [*toy, study, "fit.parameters.model.alpha=log(0.5,4)", "executor=local"]

    assert main(["plan", *words]) == main(["submit", "--dry-run", *words]) == 0
    printed = capsys.readouterr().out
    assert "first round of `thali fit`" in printed and printed.count("-m thali fit") == 2 and not out.exists()

    assert main(["fit", *words, "shard=1/2"]) == 0
    assert thali.status(out).missing and "To go on: thali fit" in capsys.readouterr().out
    assert main(["fit", *words, "shard=2/2"]) == 0
    first = thali.status(out)
    printed = capsys.readouterr().out
    assert not first.missing and "When all shards have ended: thali fit" in printed
    assert "its search may add tasks. To go on: thali fit" in printed

    assert main(["fit", *words]) == 0
    assert f"{first.done} already done" in capsys.readouterr().out
    assert thali.status(out).done > first.done and "not written yet" not in capsys.readouterr().out
    assert len(thali.load(out).table("estimates"))
