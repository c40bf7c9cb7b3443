"""Whose a row is: by a column of ids, or else by the file or sheet that it is in."""

import os
import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from thali.pipeline.errors import listing
from thali.pipeline.study.slips import Slip
from thali.pipeline.study.tables.files import stem
from thali.pipeline.study.tables.values import fold, is_missing

_BIDS = re.compile(r"(?:^|_)(sub|ses|task)-([A-Za-z0-9]+)(?=_|$)")
# What is left where a platform did not fill in an id: ${e://Field/id}, {{%PROLIFIC_PID%}} or %SURVEY_CODE%.
_PLACEHOLDER = re.compile(r"\$?\{.*\}|%\w+%|\[object object\]")


def file_labels(files: Sequence[Path]) -> tuple[dict[Path, str], str]:
    """The participant that each file would stand for, and a sentence that says how."""
    entities = {path: dict(_BIDS.findall(stem(path))) for path in files}
    if all("sub" in own for own in entities.values()) and len({own["sub"] for own in entities.values()}) < len(files):
        how = "There is no column of participants, so files with the same sub- in their names are one participant"
        if len({tuple(own.items()) for own in entities.values()}) > len({own["sub"] for own in entities.values()}):
            how = Slip(f"{how}, also across ses- and task-. To tell those apart, derive a column from file.name.")
        else:
            how = f"{how}, read in order of name."
        return {path: own["sub"] for path, own in entities.items()}, how
    how = "There is no column of participants, so each file is one participant."
    if len(set(map(stem, files))) == len(files):
        return {path: stem(path) for path in files}, how
    shared = len(Path(os.path.commonpath(files)).parts)  # names repeat, as in */ratings.csv
    return {path: "/".join([*path.parent.parts[shared:], stem(path)]) for path in files}, how


def doubtful_ids(people: Collection[str]) -> Iterator[Slip]:
    if unknown := [name for name in people if is_missing(name) or _PLACEHOLDER.fullmatch(fold(name))]:
        yield Slip(
            f"The id {listing(unknown, 5)} usually means that there is none, and may stand for several people. "
            "Leave it out with human.drop, or, where each file is one person, set human.columns.participant=file.name."
        )
    plain = {name: re.sub(r"(?<![0-9])0+(?=[0-9])", "", fold(name)) for name in people}
    counts = Counter(plain.values())
    if alike := sorted((name for name in people if counts[plain[name]] > 1), key=plain.__getitem__):
        yield Slip(
            "Ids that differ only in case, spacing or leading zeros were kept as different participants: "
            f"{listing(alike, 6)}. If they are the same, derive one id from them."
        )
