"""The Numba type behind `struct_ref.by_reference`: a pointer to a named tuple, whose fields load as they are used."""

from typing import Any

from numba.core import cgutils, types
from numba.core.datamodel import models
from numba.core.imputils import impl_ret_borrowed
from numba.core.typing.templates import AttributeTemplate
from numba.extending import infer_getattr, intrinsic, lower_getattr_generic, register_model


class TuplePointer(types.Type):
    def __init__(self, target: Any) -> None:
        self.target = target
        super().__init__(f"TuplePointer({target})")


@register_model(TuplePointer)
class _PointerModel(models.PrimitiveModel):
    def __init__(self, manager: Any, reference: TuplePointer) -> None:
        super().__init__(manager, reference, manager.lookup(reference.target).get_value_type().as_pointer())


@infer_getattr
class _FieldTypes(AttributeTemplate):
    key = TuplePointer

    def generic_resolve(self, reference: TuplePointer, name: str) -> Any:  # type: ignore[override]
        field = dict(zip(reference.target.fields, reference.target.types, strict=True)).get(name)
        return TuplePointer(field) if isinstance(field, types.BaseNamedTuple) else field


@lower_getattr_generic(TuplePointer)
def _load_field(context: Any, builder: Any, reference: TuplePointer, pointer: Any, name: str) -> Any:
    index = reference.target.fields.index(name)
    address, field = cgutils.gep_inbounds(builder, pointer, 0, index), reference.target.types[index]
    if isinstance(field, types.BaseNamedTuple):
        return address
    value = builder.load(address)
    if isinstance(field, types.Array):  # the entry point's caller keeps the array alive, so it needs no counting
        array = context.make_array(field)(context, builder, value)
        array.meminfo = cgutils.get_null_value(array.meminfo.type)
        value = array._getvalue()
    return impl_ret_borrowed(context, builder, field, value)


@intrinsic
def _as_pointer(typing: Any, value: Any) -> Any:
    return TuplePointer(value)(value), lambda context, builder, _, args: cgutils.alloca_once_value(builder, args[0])


as_pointer: Any = _as_pointer
