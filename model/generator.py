"""A NumPy generator's state as a plain array, so that it can be part of a sampler's state."""

import numpy as np

_LOW = 2**64 - 1


def own_generator(rng: np.random.Generator) -> np.ndarray:
    """The state of a new generator seeded from this one, which moves on, so that the two share no numbers."""
    return save_generator(np.random.Generator(np.random.PCG64(rng.integers(2**63, size=4))))


def save_generator(rng: np.random.Generator) -> np.ndarray:
    state = rng.bit_generator.state
    position, increment = state["state"]["state"], state["state"]["inc"]
    words = [position >> 64, position & _LOW, increment >> 64, increment & _LOW, state["has_uint32"], state["uinteger"]]
    return np.array(words, np.uint64)


def load_generator(saved: np.ndarray) -> np.random.Generator:
    words = saved.tolist()
    bits = np.random.PCG64(0)
    bits.state = {
        "bit_generator": "PCG64",
        "state": {"state": words[0] << 64 | words[1], "inc": words[2] << 64 | words[3]},
        "has_uint32": words[4],
        "uinteger": words[5],
    }
    return np.random.Generator(bits)
