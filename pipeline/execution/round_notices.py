"""What a user is told about extending chains: before a run, at each round, and when the run has ended."""

from collections.abc import Iterator

import pyarrow as pa
import pyarrow.compute as pc

from thali.analysis.summary.variants import serves_control
from thali.analysis.wording import first_few
from thali.conf.schema import Extend
from thali.pipeline.planning.extension import total_sweeps
from thali.pipeline.store.contents import Contents
from thali.pipeline.store.folder import Store
from thali.pipeline.store.manifest import Manifest, was_extended
from thali.pipeline.store.stored_run import Counts
from thali.pipeline.terminal import counted, say, warn

UNFINISHED = (
    "Some chains have a round that failed or has not run, so the results for each condition are those of its last "
    "finished round. Repeat the command that began the run, and it goes on."
)


def announce_budget(store: Store, extend: Extend, members: pa.Table) -> None:
    budget, first = extend.most_sweeps, members["sweeps"]
    if budget is None:
        if was_extended(store):
            say(
                "The last run here extended its chains. Without extend.most_sweeps, the summary and report will "
                "describe only their first round. The later rounds stay stored."
            )
        return
    if first.null_count == len(first):
        say("Note: extend.most_sweeps has no effect, since no task here is a Markov chain that can be extended.")
        return
    if first.filter(pc.invert(serves_control(members))).null_count:
        say("Note: only Markov chains are extended. The other tasks here run as they would without extend.most_sweeps.")
    if (needed := total_sweeps(pc.min(first).as_py(), 1)) > budget:
        warn(
            f"extend.most_sweeps={budget} leaves no room to extend a chain. The budget counts all rounds, and each is "
            f"twice as long as the last, so the first extension needs extend.most_sweeps={needed}"
        )


def announce_round(manifest: Manifest, rows: pa.Table) -> None:
    chains = counted(len(pc.unique(rows["key"])), "chain")
    say(f"Round {rows['round'][0]}: extending {chains} to {span(rows['sweeps'])} sweeps, {_where(manifest, rows)}.")


def describe_rounds(manifest: Manifest, contents: Contents) -> Iterator[str]:
    """A line for each later round that is planned, and one for the chains that may have no more."""
    allowed = manifest.extensions.filter(pc.field("key").is_valid())
    for number in pc.unique(allowed["round"]).to_pylist():
        rows = allowed.filter(pc.field("round") == number)
        counts = Counts.of(contents, rows["key"])
        yield f"Round {number}, to {span(rows['sweeps'])} sweeps {_where(manifest, rows)}: {counts}"
    if (refused := manifest.extensions.filter(pc.field("key").is_null())).num_rows:
        yield f"Budget of {manifest.extend.most_sweeps:,} sweeps: spent {_where(manifest, refused)}"


def closing_warnings(manifest: Manifest) -> list[str]:
    warnings = [] if manifest.is_whole else [UNFINISHED]
    if (refused := manifest.extensions.filter(pc.field("key").is_null())).num_rows:
        extend, where = manifest.extend, _where(manifest, refused)
        targets = [f"`extend.{name}`" for name in ("r_hat", "ess") if getattr(extend, name) is not None]
        goal = (
            f"converging as far as {' and '.join(targets)} ask{'s' * (len(targets) == 1)}" if targets else "converging"
        )
        warnings.append(
            f"Chains spent their budget of {extend.most_sweeps:,} sweeps without {goal}, {where}. To carry them on "
            f"for another round, repeat the run with `extend.most_sweeps={pc.max(refused['sweeps'])}`."
        )
    return warnings


def span(numbers: pa.ChunkedArray) -> str:
    low, high = pc.min(numbers).as_py(), pc.max(numbers).as_py()
    return f"{low:,}" if low == high else f"between {low:,} and {high:,}"


def _where(manifest: Manifest, rows: pa.Table) -> str:
    members = manifest.members.take(rows["member"])
    cells, conditions = sorted(pc.unique(members["cell"]).to_pylist()), pc.unique(members["condition"]).to_pylist()
    place = _named("condition", conditions, len(manifest.study.conditions))
    if manifest.cells.num_rows > 1:
        cell = _named("cell", cells, manifest.cells.num_rows)
        place = cell + (f", {place}" if len(conditions) < len(manifest.study.conditions) else "")
    return f"in {place}" + (", for effects only" if pc.all(pc.not_equal(members["variant"], "")).as_py() else "")


def _named(noun: str, names: list, total: int) -> str:
    if len(names) == 1:
        return f"{noun} {names[0]}"
    if len(names) == total:
        return f"all {counted(total, noun)}"
    return f"{len(names):,} of {counted(total, noun)} ({first_few(names)})"
