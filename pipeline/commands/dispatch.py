"""From a request to a session, and to the command that fills it."""

from pathlib import Path

import pyarrow as pa

from thali.pipeline.commands.registry import ADAPTIVE, load_command
from thali.pipeline.commands.report import write_results
from thali.pipeline.config.experiment import Experiment
from thali.pipeline.config.request import Request
from thali.pipeline.errors import InputError
from thali.pipeline.execution.session import Session
from thali.pipeline.store.contents import scan
from thali.pipeline.store.stored_run import Counts
from thali.pipeline.terminal import command_line, counted, say


def perform(request: Request) -> tuple[Path, Counts]:
    """Carry out `run`, `fit`, `recover` or `sensitivity`. Returns the run's folder, and how its tasks stand."""
    with _new_session(request) as session:
        experiment = session.experiment
        if experiment.verb == "run" and experiment.command != "run":
            subject = f"experiment={experiment.name} is" if experiment.name else "these settings are"
            advice = "To run only the grid, without that analysis, add command=run."
            raise InputError(f"{subject} for `thali {experiment.command}`. {advice}")
        if experiment.shard:
            return _run_shard(session)
        if experiment.follows_shards:
            _require_first_round(request)
        load_command(experiment.verb).perform(session)
        session.dismiss_workers()
        if session.is_adaptive and not session.manifest.is_whole:
            session.record(is_last=True)
        return session.store.out, write_results(session.store, session.manifest)


def prepare(request: Request) -> Session:
    """A session that holds the first round, and has neither run nor written anything."""
    session = _new_session(request)
    load_command(session.experiment.verb).prepare(session)
    return session


def _new_session(request: Request) -> Session:
    experiment = Experiment(request)
    return Session(experiment, experiment.verb in ADAPTIVE)


def _require_first_round(request: Request) -> None:
    """Shards that were cancelled must not leave all their work to the one job that follows them."""
    session = prepare(request)
    counts = _counts(session, [task.key for task in session.tasks])
    if counts.missing:
        raise InputError(
            f"the shards did not finish: of {counted(counts.total, 'task')}, {counts}. They may have been cancelled, "
            "or have run out of time. Submit again, and only the missing tasks are run."
        )


def _counts(session: Session, keys: list[str]) -> Counts:
    return Counts.of(scan(session.store), pa.array(keys, pa.string()), session.plan.members)


def _run_shard(session: Session) -> tuple[Path, Counts]:
    """A shard runs and counts only its own part of the first round, with the extensions of those chains."""
    load_command(session.experiment.verb).prepare(session)
    session.run()
    store = session.store
    last = command_line("report", f"out={store.out}")
    if session.is_adaptive:
        last = session.manifest.command or "the same call without `shard`"
    say(f"When all shards have ended: {last}")
    return store.out, _counts(session, list(session.attempted))
