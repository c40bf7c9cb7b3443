"""Compiling through Numba's private parts: less work for the compiler, and no reference counting in inner loops.

Only `mode` decides whether this module is used. It may fail to import, or fail `works`, with another version of Numba.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numba
import numpy as np
from numba.core import compiler, types

from thali.model.jit.pointers import as_pointer

OPTIONS: dict[str, Any] = {"error_model": "numpy", "no_cfunc_wrapper": True}


def _widened(argument: Any) -> Any:
    argument = types.unliteral(argument)
    return types.int64 if argument == types.int32 else argument


def _optimize_defined(codegen: Any, module: Any) -> None:
    """As Numba does, except that it also sets up its passes for each function that is merely declared."""
    module.data_layout = codegen._data_layout
    for function in module.functions:
        if not function.is_declaration:
            passes, builder = codegen._function_pass_manager()
            passes.run(function, builder)


class _LinkOnly(compiler.Compiler):
    """Leaves optimisation and machine code to the entry point that links the function in.

    Numba would do both for every function together with all that it calls, which takes three times as long.
    """

    def compile_extra(self, function: Any) -> Any:
        state: Any = self.state
        state.flags.no_compile = True
        state.library = library = state.targetctx.codegen().create_library(function.__qualname__)
        library._optimize_final_module = lambda: None
        library._finalize_final_module = lambda: setattr(library, "_finalized", True)
        library._optimize_functions = partial(_optimize_defined, library._codegen)
        result = super().compile_extra(function)

        def refuse(*arguments: Any) -> None:
            raise TypeError(f"{function.__name__} can only be called from compiled code")

        state.targetctx.insert_user_function(refuse, result.fndesc, [library])
        return result._replace(entry_point=refuse)


def callee(function: Callable[..., Any], allocates: bool, inline: bool) -> Any:
    """A function that only compiled code can call."""
    options = {"_nrt": allocates, "forceinline": inline, "no_cpython_wrapper": True, "pipeline_class": _LinkOnly}
    dispatcher: Any = numba.njit(**options, **OPTIONS)(function)  # type: ignore[call-overload]
    # Left alone, Numba compiles a function again for each constant that it is called with.
    resolve = dispatcher.get_call_template
    dispatcher.get_call_template = lambda args, kws: resolve(tuple(map(_widened, args)), kws)
    dispatcher._insert = lambda *overload: None  # there is nothing for Python to dispatch to
    return dispatcher


class _Probe(NamedTuple):
    step: int
    values: np.ndarray


def works() -> bool:
    """Compile and run a small program that uses every private part."""

    def add(probe: _Probe, i: int) -> None:
        probe.values[i] += probe.step

    def first_two(probe: _Probe) -> np.ndarray:
        compiled_add(probe, 1)
        found = np.empty(2, np.int64)
        found[0], found[1] = probe.values[0], probe.values[1]
        return found

    def run(probe: _Probe) -> np.ndarray:
        return compiled_first_two(as_pointer(probe))

    compiled_add, compiled_first_two = callee(add, False, True), callee(first_two, True, False)
    probe = _Probe(5, np.array([1, 2, 3], np.int64))
    return numba.njit(**OPTIONS)(run)(probe).tolist() == [1, 7] and probe.values.tolist() == [1, 7, 3]
