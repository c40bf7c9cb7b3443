"""Sweep nonparametric Bayesian models of cognition and fit them to people.

results = thali.run(study="bars", model="tibp", grid={"model.theta": [0.1, 0.2]}, out="runs/mine")
results.table("fit")
"""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from thali._interface import (
        Counts,
        Estimate,
        InputError,
        Results,
        check,
        compact,
        export,
        fit,
        load,
        plan,
        recover,
        report,
        run,
        sensitivity,
        status,
    )

__all__ = [
    "Counts",
    "Estimate",
    "InputError",
    "Results",
    "check",
    "compact",
    "export",
    "fit",
    "load",
    "plan",
    "recover",
    "report",
    "run",
    "sensitivity",
    "status",
]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        """Imported on first use, so that `thali --help` and Ray's workers don't wait for pandas and Hydra."""
        from importlib import import_module, metadata

        if name == "__version__":
            return metadata.version("thali")
        if name in __all__:
            return getattr(import_module("thali._interface"), name)
        raise AttributeError(f"module 'thali' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
