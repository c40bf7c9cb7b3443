"""Numba's compiler, with two checks that it lacks. Without them a learner could run on and give wrong numbers."""

from collections.abc import Callable
from typing import Any

from numba import types
from numba.core import ir
from numba.core.compiler import CompilerBase, DefaultPassBuilder
from numba.core.compiler_machinery import AnalysisPass, FunctionPass, register_pass
from numba.core.errors import TypingError
from numba.core.ir_utils import build_definitions
from numba.core.typed_passes import NopythonTypeInference
from numba.core.untyped_passes import IRProcessing
from numba.extending import overload

from thali.model.inference.state_type import StateType


def _require_fit(target: Any, operand: Any) -> None:
    raise NotImplementedError


@overload(_require_fit, jit_options={"forceinline": True}, strict=False)
def _fit_checker(target: Any, operand: Any) -> Callable[..., None]:
    def check(target: Any, operand: Any) -> None:
        for axis in range(1, operand.ndim + 1):
            if axis > target.ndim or operand.shape[-axis] not in (1, target.shape[-axis]):
                raise ValueError("an array was changed in place by one of another shape")

    kinds = (getattr(kind, "type", kind) for kind in (target, operand))
    return check if all(isinstance(kind, types.Array) and kind.ndim for kind in kinds) else lambda target, operand: None


@register_pass(mutates_CFG=False, analysis_only=False)
class _CheckShapes(FunctionPass):
    """In `a += b` Numba would read beyond the end of a `b` that is too short, even where it checks bounds."""

    _name = "thali_check_shapes"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        for block in state.func_ir.blocks.values():
            for position, step in reversed(list(enumerate(block.body))):
                if getattr(change := getattr(step, "value", None), "op", "") == "inplace_binop":
                    block.body[position:position] = _call(_require_fit, change, block.scope)
        state.func_ir._definitions = build_definitions(state.func_ir.blocks)
        return True


def _call(function: Callable[..., None], operation: Any, scope: Any) -> list[Any]:
    """The statements that call a function on both sides of an operation."""
    place = operation.loc
    callee, result = scope.redefine("$check", place), scope.redefine("$checked", place)
    return [
        ir.Assign(ir.Global(function.__name__, function, place), callee, place),
        ir.Assign(ir.Expr.call(callee, [operation.lhs, operation.rhs], (), place), result, place),
    ]


@register_pass(mutates_CFG=False, analysis_only=True)
class _CheckAssignments(AnalysisPass):
    """Numba would cut a fraction down to fit a field of whole numbers. This notes the type that the field needs."""

    _name = "thali_check_assignments"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        for step in (step for block in state.func_ir.blocks.values() for step in block.find_insts(ir.SetAttr)):
            if isinstance(target := state.typemap[step.target.name], StateType):
                name, held, given = step.attr, state.calltypes[step].args[1], state.typemap[step.value.name]
                both = state.typingctx.unify_pairs(held, types.unliteral(given))
                if both is not None and both != held:
                    target.layout.wider[name] = both
                if both != held or name in target.lent:
                    raise TypingError(f"self.{name} holds {held}, so it cannot be given {given}", step.loc)
        return False


class StrictCompiler(CompilerBase):
    def define_pipelines(self) -> list[Any]:
        passes = DefaultPassBuilder.define_nopython_pipeline(self.state)
        passes.add_pass_after(_CheckShapes, IRProcessing)
        passes.add_pass_after(_CheckAssignments, NopythonTypeInference)
        passes.finalize()
        return [passes]
