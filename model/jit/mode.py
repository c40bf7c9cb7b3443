"""The three ways in which kernels can run. They give the same draws, and a process uses one of them throughout."""

import warnings
from contextlib import suppress
from enum import StrEnum

import numba

from thali.model.jit.cache import installation_folder


class JitMode(StrEnum):
    TUNED = "tuned"  # the usual way, through Numba's private parts
    PLAIN = "plain"  # by `numba.njit` alone, where those parts are absent or differ; slower to compile and to run
    INTERPRETED = "interpreted"  # as Python, under NUMBA_DISABLE_JIT=1


def _tuning_works() -> bool:
    """The private parts are tried once for each installation, and a file records that they worked."""
    folder = installation_folder()
    try:
        from thali.model.jit.tuned import works

        if folder and (folder / JitMode.TUNED).exists():
            return True
        if not works():
            return False
    except Exception:  # there is no telling how another version will fail
        return False
    if folder:
        with suppress(OSError):
            folder.mkdir(exist_ok=True)
            (folder / JitMode.TUNED).touch()
    return True


def _choose() -> JitMode:
    if numba.config.DISABLE_JIT:  # type: ignore[attr-defined]
        return JitMode.INTERPRETED
    if _tuning_works():
        return JitMode.TUNED
    warnings.warn(
        f"Thali cannot tune its kernels with Numba {numba.__version__}. The results are the same, but they take "
        "longer. Numba 0.68 is known to work.",
        stacklevel=1,
    )
    return JitMode.PLAIN


MODE = _choose()
