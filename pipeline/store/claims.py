"""A run's folder describes one request. Jobs may share it only if they were asked for the same, as shards are."""

import random
import time
from collections.abc import Iterator
from contextlib import contextmanager

from thali.pipeline.errors import InputError
from thali.pipeline.store.folder import Store
from thali.pipeline.store.heartbeats import SILENT_SECONDS, Heartbeat, locked, running_jobs

ATTEMPTS = 4


@contextmanager
def claim(store: Store, request: str) -> Iterator[Heartbeat]:
    """Each job announces itself and then looks for others. Two that meet both step back, and one comes again first."""
    for _ in range(ATTEMPTS):
        with Heartbeat(store, request) as heartbeat:
            rivals = [job for job in running_jobs(store).values() if job.request not in ("", request)]
            if not rivals:
                yield heartbeat
                return
        time.sleep(random.SystemRandom().uniform(0.05, 0.4))
    raise InputError(
        f"out={store.out} is in use by another request (process {rivals[0].pid} on {rivals[0].host}), and a folder "
        "describes one. Wait for it to end, or name another folder. A job that was killed on another machine holds "
        f"the folder for {SILENT_SECONDS} s more."
    )


@contextmanager
def turn_at_the_summary(store: Store) -> Iterator[None]:
    """One job at a time writes the tables, the report and the exports, so that they are all of one moment."""
    with locked(store.path / "running" / "summary.lock"):
        yield
