"""What `self` is in a compiled learner: the address of a struct, which has a field for each attribute.

Between calls from Python, each run's struct lies in a row of an array, its *slot*. A loop moves it to the stack, where
the compiler can hold its fields in registers, and moves it back afterwards.

Counting references to arrays would cost more than a small learner's arithmetic. An array that only `start` assigns
lives as long as its run, so on trials it is lent out uncounted.
"""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.imputils import impl_ret_borrowed
from numba.core.typing.templates import AbstractTemplate, AttributeTemplate
from numba.extending import (
    infer_getattr,
    intrinsic,
    lower_builtin,
    lower_getattr_generic,
    lower_setattr_generic,
    models,
    register_model,
)


@dataclass(eq=False)
class StateLayout:
    name: str  # a hash of all the rest
    fields: Mapping[str, Any]  # each attribute's type
    lent: Collection[str]
    methods: dict[str, Any] = field(default_factory=dict)  # compiled functions, by the kind of member that they are
    functions: dict[str, Any] = field(default_factory=dict)
    properties: dict[str, Any] = field(default_factory=dict)
    wider: dict[str, Any] = field(default_factory=dict)  # the types that compiling found some fields to need

    def struct(self, context: Any) -> Any:
        return ir.LiteralStructType([context.get_value_type(kind) for kind in self.fields.values()])


class StateType(types.Type):
    def __init__(self, layout: StateLayout, on_trials: bool) -> None:
        self.layout, self.lent = layout, layout.lent if on_trials else ()
        super().__init__(f"Learner_{layout.name}_{int(on_trials)}")

    @property
    def key(self) -> tuple[str, StateLayout]:
        return self.name, self.layout

    def address(self, context: Any, builder: Any, state: Any, name: str) -> Any:
        struct = builder.bitcast(state, self.layout.struct(context).as_pointer())
        return cgutils.gep_inbounds(builder, struct, 0, list(self.layout.fields).index(name))


register_model(StateType)(models.OpaqueModel)


def _signature(function: Any, typing: Any, args: Any, kws: Any) -> Any:
    return types.Dispatcher(function).get_call_type(typing, args, kws)


@infer_getattr
class _Attributes(AttributeTemplate):
    key = StateType

    def generic_resolve(self, state: StateType, name: str) -> Any:  # type: ignore[override]
        layout = state.layout
        if name in layout.fields:
            return layout.fields[name]
        if name in layout.functions:
            return types.Dispatcher(layout.functions[name])
        if name in layout.properties:
            return _signature(layout.properties[name], self.context, (state,), {}).return_type
        return types.BoundFunction(_method_template(name, state), state) if name in layout.methods else None


def _method_template(name: str, state: StateType) -> type:
    class Method(AbstractTemplate):
        key = _method_key(name)

        def generic(self, args: Any, kws: Any) -> Any:
            arguments = (state, *map(types.unliteral, args))
            return _signature(state.layout.methods[name], self.context, arguments, kws).as_method()

    return Method


@cache
def _method_key(name: str) -> tuple[type, str]:
    @lower_builtin((StateType, name), StateType, types.VarArg(types.Any))
    def call(context: Any, builder: Any, sig: Any, args: Any) -> Any:
        return context.get_function(types.Dispatcher(sig.args[0].layout.methods[name]), sig)(builder, args)

    return StateType, name


def _uncounted(context: Any, builder: Any, kind: Any, value: Any) -> Any:
    array = context.make_array(kind)(context, builder, value)
    array.meminfo, array.parent = (cgutils.get_null_value(part.type) for part in (array.meminfo, array.parent))
    return array._getvalue()


@lower_getattr_generic(StateType)
def _get(context: Any, builder: Any, state: StateType, value: Any, name: str) -> Any:
    if name in state.layout.functions:
        return context.get_dummy_value()
    if name in state.layout.properties:
        getter = types.Dispatcher(state.layout.properties[name])
        return context.get_function(getter, getter.get_call_type(context.typing_context, (state,), {}))(
            builder, [value]
        )
    kind, held = state.layout.fields[name], builder.load(state.address(context, builder, value, name))
    if name in state.lent and isinstance(kind, types.Array):
        return _uncounted(context, builder, kind, held)
    return impl_ret_borrowed(context, builder, kind, held)


@lower_setattr_generic(StateType)
def _set(context: Any, builder: Any, sig: Any, args: Any, name: str) -> None:
    state, kind = sig.args
    address = state.address(context, builder, args[0], name)
    old = builder.load(address)
    context.nrt.incref(builder, kind, args[1])
    builder.store(args[1], address)
    context.nrt.decref(builder, kind, old)


def _lend(typing: Any, array: Any) -> Any:
    """The array without a count of references, for one that outlives every use."""
    return array(array), lambda context, builder, sig, args: _uncounted(context, builder, array, args[0])


lend: Any = intrinsic(_lend)


def slot_operations(layout: StateLayout) -> dict[str, Any]:
    """The functions with which compiled loops handle this layout's slots."""

    def slot(context: Any, builder: Any, kind: Any, slots: Any, run: Any) -> Any:
        array = context.make_array(kind)(context, builder, slots)
        first = cgutils.get_item_pointer(context, builder, kind, array, [run, context.get_constant(types.intp, 0)])
        return builder.bitcast(first, layout.struct(context).as_pointer())

    def count_references(context: Any, builder: Any, struct: Any, change: Callable[..., None]) -> None:
        for place, kind in enumerate(layout.fields.values()):
            change(builder, kind, builder.extract_value(struct, place))

    def taking(on_trials: bool, shares: bool) -> Any:
        def generate(context: Any, builder: Any, sig: Any, args: Any) -> Any:
            source = slot(context, builder, sig.args[0], *args)
            struct = builder.load(source)
            if shares:
                count_references(context, builder, struct, context.nrt.incref)
            else:  # should the learner raise an error, its slot must not be left with arrays that it has freed
                builder.store(cgutils.get_null_value(struct.type), source)
            return builder.bitcast(cgutils.alloca_once_value(builder, struct), cgutils.voidptr_t)

        return intrinsic(lambda typing, slots, run: (StateType(layout, on_trials)(slots, types.intp), generate))

    def put(context: Any, builder: Any, sig: Any, args: Any) -> None:
        target = slot(context, builder, sig.args[1], *args[1:])
        builder.store(builder.load(builder.bitcast(args[0], target.type)), target)

    def free(context: Any, builder: Any, sig: Any, args: Any) -> None:
        struct = builder.load(builder.bitcast(args[0], layout.struct(context).as_pointer()))
        count_references(context, builder, struct, context.nrt.decref)

    def words(context: Any, builder: Any, sig: Any, args: Any) -> Any:
        return context.get_constant(types.intp, context.get_abi_sizeof(layout.struct(context)) // 8 + 1)

    return {
        "take": taking(on_trials=False, shares=False),
        "take_for_trials": taking(on_trials=True, shares=False),
        "share": taking(on_trials=False, shares=True),
        "put": intrinsic(lambda typing, state, slots, run: (types.none(state, slots, types.intp), put)),
        "free": intrinsic(lambda typing, state: (types.none(state), free)),
        "slot_words": intrinsic(lambda typing: (types.intp(), words)),
    }
