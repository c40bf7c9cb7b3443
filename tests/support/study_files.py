"""Small studies written to disk. All responses in these tests are made up."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from thali.core.objects import Objects
from thali.pipeline.errors import InputError
from thali.pipeline.study import Condition, HumanSource, load_study
from thali.pipeline.study.human.responses import read_human

IMAGES = (np.random.default_rng(0).random((3, 5, 7)) < 0.3).astype(np.uint8)
TRIALS = pd.DataFrame(
    [
        ("007", "first", "sun", 1.5),
        ("007", "first", "moon", 2.0),
        ("Zoë", "second", "sun", 4.25),
        ("Zoë", "second", "moon", -1.0),
    ],
    columns=["participant", "condition", "item", "response"],
)
CSV = TRIALS.to_csv(index=False, lineterminator="\n")
ONE_CONDITION = "conditions:\n  only: {train: train.npy}\n"


def write(path: Path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def load(folder, text=ONE_CONDITION, human=None):
    if not (folder / "train.npy").exists():
        np.save(folder / "train.npy", IMAGES)
    return load_study(str(write(folder / "study.yaml", text)), human and HumanSource.parse(human))


def load_train(folder, source, images="{}"):
    study = load(folder, f"conditions:\n  only: {{train: {source}}}\nimages: {images}\n")
    return study.conditions["only"].train, " ".join(study.notes)


def read(path, *, conditions=("first", "second"), items=("sun", "moon"), **options):
    """The rows of a human data file, and the notes on reading it."""
    objects = Objects(np.zeros((len(items), 1, 1)), tuple(items))
    source = HumanSource.parse({"path": str(path), **options})
    notes = []
    frame = read_human(source, Path(), dict.fromkeys(conditions, Condition(objects, objects)), notes)
    return frame, " ".join(notes)


def assert_trials(frame, expected=TRIALS):
    assert list(frame.columns) == list(expected.columns)
    assert frame.to_numpy().tolist() == expected.to_numpy().tolist()


def refusal(function, *args, **kwargs):
    with pytest.raises(InputError) as caught:
        function(*args, **kwargs)
    assert "\n" not in str(caught.value)
    return str(caught.value)
