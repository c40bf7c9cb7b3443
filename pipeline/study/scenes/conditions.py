"""The conditions of a study whose scenes are generated. Each replicate of one is a condition of its own."""

import hashlib
import math
from collections.abc import Mapping

import numpy as np

from thali.core.objects import Objects
from thali.core.study import Condition
from thali.pipeline.study.fields import Field
from thali.pipeline.study.naming import by_name
from thali.pipeline.study.scenes.displays import Displays
from thali.pipeline.study.scenes.inventory import Inventory
from thali.pipeline.study.scenes.shapes import Shapes, render
from thali.pipeline.study.stimuli.design import Built, ConditionSpec
from thali.pipeline.study.stimuli.image_sets import MAX_STUDY_PIXELS
from thali.pipeline.study.stimuli.pictures import require_image_size
from thali.pipeline.study.tables.records import Sources

MOST_REPLICATES = 1000
RUN_KEYS = ("replicates", "seed")  # those of `scenes` that a run may replace
_REQUIRED = ("grid", "chunks", "train")
_FOR_FILES = ("test", "patterns", "data", "choices")


def has_inventories(given: Mapping[str, Field]) -> bool:
    conditions = given["conditions"].mapping().values() if "conditions" in given else ()
    return "scenes" in given or any(isinstance(own.value, dict) and "chunks" in own.value for own in conditions)


def generate_conditions(
    given: Mapping[str, Field], overrides: Field, seed: int, image_settings: Field, sources: Sources
) -> list[Built]:
    """`given` is the top level of the study. `seed` serves where neither it nor `overrides` has one."""
    for key in (key for key in _FOR_FILES if key in given):
        raise given[key].error("cannot be at the top of a study whose scenes are generated from `chunks`")
    settings = given["scenes"].keys((*RUN_KEYS, "shapes", "tile")) if "scenes" in given else {}
    settings |= overrides.keys(RUN_KEYS)
    replicates = settings["replicates"].count(1) if "replicates" in settings else 1
    if replicates > MOST_REPLICATES:
        raise settings["replicates"].error(f"must be at most {MOST_REPLICATES:,}")
    seed = settings["seed"].count(0) if "seed" in settings else seed
    shapes, built, pixels = Shapes(settings, image_settings, sources), [], 0
    tile = shapes.size[0] if shapes.size[0] == shapes.size[1] else None
    for name, field in by_name(given["conditions"]).items():
        own = field.keys((*_REQUIRED, "touching", "displays", "choices"), _REQUIRED)
        inventory = Inventory(own)
        displays = Displays(inventory, own)
        size = [places * side for places, side in zip(inventory.grid, shapes.size, strict=True)]
        require_image_size(sources.study, *size)
        for number in range(1, replicates + 1):
            rng = _generator(seed, name, number)
            pictures = shapes.assign(inventory.letters, rng)
            items, choices = displays.draw(rng)
            if (pixels := pixels + (inventory.count_of_scenes + len(items)) * math.prod(size)) > MAX_STUDY_PIXELS:
                raise field.error(f"the study's images are past the limit of {MAX_STUDY_PIXELS:,} pixels")
            scenes, (rows, columns) = inventory.draw_scenes(rng), inventory.grid
            centred = [one.at((rows - one.size[0]) // 2, (columns - one.size[1]) // 2) for one in items.values()]
            train = Objects(render(scenes, pictures, inventory.grid), tuple(map(str, range(len(scenes)))), tile=tile)
            test = Objects(render(centred, pictures, inventory.grid), tuple(items), tile=tile)
            design = ConditionSpec(f"{name}_{number}" if replicates > 1 else name, field)
            built.append(Built(design, Condition(train, test, choices=choices, replicate_of=name)))
    sources.notes.append(
        f"The scenes were generated with the seed {seed}, from shapes of {shapes.size[0]} × {shapes.size[1]} pixels."
        + f" Each of a condition's {replicates:,} replicates has shapes and scenes of its own." * (replicates > 1)
    )
    return built


def _generator(seed: int, condition: str, replicate: int) -> np.random.RandomState:
    """A replicate stays the same when others are added. The legacy generator's stream outlasts a NumPy upgrade."""
    digest = hashlib.sha256(f"{seed} {replicate} {condition}".encode(errors="replace")).digest()
    return np.random.RandomState(np.frombuffer(digest, "<u4"))
