"""Random numbers for compiled code: xoshiro256++ (Blackman & Vigna), whose whole state is an array of four words."""

import math

import numpy as np

from thali.model.jit.decorators import allocating, inlined, kernel

# An option this many nats behind another cannot be drawn with a 53-bit uniform, nor change a sum of doubles.
HOPELESS = 40.0
_LOGIT_STEPS = 512
_LOGITS = np.array([-np.inf, *(math.log(i / (_LOGIT_STEPS - i)) for i in range(1, _LOGIT_STEPS)), np.inf])


def new_stream(rng: np.random.Generator) -> np.ndarray:
    return rng.integers(1, 2**64, size=4, dtype=np.uint64)


@inlined
def uniform(rng: np.ndarray) -> float:
    """Strictly between 0 and 1."""
    a, b, c, d = rng[0], rng[1], rng[2], rng[3]
    word = ((a + d) << 23 | (a + d) >> 41) + a
    c ^= a
    d ^= b
    rng[0], rng[1], rng[2], rng[3] = a ^ d, b ^ c, c ^ (b << 17), d << 45 | d >> 19
    return (np.int64(word >> 12) + 0.5) * 2.0**-52


@inlined
def below(rng: np.ndarray, n: int) -> int:
    return int(uniform(rng) * n)


@inlined
def logit_bounds(u: float) -> tuple[float, float]:
    """log(u / (1 − u)) lies between these. They mostly settle a comparison, and need no logarithm."""
    step = np.uint64(u * _LOGIT_STEPS)
    return _LOGITS[step], _LOGITS[step + np.uint64(1)]


@inlined
def chance(rng: np.ndarray, log_odds: float) -> bool:
    """True with probability 1 / (1 + exp(−log_odds))."""
    if not log_odds > -HOPELESS:
        return False
    u = uniform(rng)
    low, high = logit_bounds(u)
    return log_odds > low and (log_odds > high or u * (1 + math.exp(-log_odds)) < 1)


@kernel
def gamma(rng: np.ndarray, shape: float) -> float:
    """With rate 1, by Marsaglia & Tsang's (2000) method."""
    d = shape + (shape < 1) - 1 / 3
    while True:
        normal = math.sqrt(-2 * math.log(uniform(rng))) * math.cos(2 * math.pi * uniform(rng))
        root = 1 + normal / math.sqrt(9 * d)
        cube = root * root * root
        if root > 0 and math.log(uniform(rng)) < normal * normal / 2 + d * (1 - cube + math.log(cube)):
            return d * cube * (math.exp(math.log(uniform(rng)) / shape) if shape < 1 else 1.0)


@inlined
def log_add(a: float, b: float) -> float:
    high, low = (a, b) if a > b else (b, a)
    return high + math.log1p(math.exp(low - high)) if low > high - HOPELESS else high


@kernel
def log_sum(logs: np.ndarray) -> float:
    if len(logs) == 1:
        return logs[0]
    top, total = -np.inf, 0.0
    for i in range(len(logs)):
        top = logs[i] if logs[i] > top else top
    for i in range(len(logs)):
        if logs[i] > top - HOPELESS:
            total += math.exp(logs[i] - top)
    return top + math.log(total)


@kernel
def pick(rng: np.ndarray, logs: np.ndarray, log_total: float) -> int:
    """An index i with probability exp(logs[i] − log_total)."""
    if len(logs) == 1:
        return 0
    left, chosen = uniform(rng), 0
    for i in range(len(logs)):
        if logs[i] > log_total - HOPELESS:
            chosen = i
            left -= math.exp(logs[i] - log_total)
            if left < 0:
                break
    return chosen


@kernel
def shuffle_into(rng: np.ndarray, order: np.ndarray, n: int) -> None:
    """Fill the first n places with a random permutation."""
    for i in range(n):
        j = below(rng, i + 1)
        order[i] = order[j]
        order[j] = i


@allocating
def sample(rng: np.ndarray, n: int, size: int) -> np.ndarray:
    """`size` different numbers below n, in random order."""
    order = np.empty(n, np.int64)
    shuffle_into(rng, order, n)
    return order[:size]
