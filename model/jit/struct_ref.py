"""Named tuples passed by pointer between compiled functions.

Numba passes a named tuple of arrays as some hundred separate words, and counts references to each array. That makes
calls slow and compiling slower. An entry point calls `by_reference` once; its callees use the result like the tuple.
"""

from typing import Any

from numba.core import cgutils, types
from numba.core.datamodel import models
from numba.core.imputils import impl_ret_borrowed
from numba.core.typing.templates import AttributeTemplate
from numba.extending import infer_getattr, intrinsic, lower_getattr_generic, register_model


class Reference(types.Type):
    def __init__(self, target: Any) -> None:
        self.target = target
        super().__init__(f"Reference({target})")


@register_model(Reference)
class _Pointer(models.PrimitiveModel):
    def __init__(self, manager: Any, reference: Reference) -> None:
        super().__init__(manager, reference, manager.lookup(reference.target).get_value_type().as_pointer())


@infer_getattr
class _FieldTypes(AttributeTemplate):
    key = Reference

    def generic_resolve(self, reference: Reference, name: str) -> Any:  # type: ignore[override]
        return dict(zip(reference.target.fields, reference.target.types, strict=True)).get(name)


@lower_getattr_generic(Reference)
def _load_field(context: Any, builder: Any, reference: Reference, pointer: Any, name: str) -> Any:
    index = reference.target.fields.index(name)
    value = builder.load(cgutils.gep_inbounds(builder, pointer, 0, index))
    field = reference.target.types[index]
    if isinstance(field, types.Array):  # the entry point's caller keeps the array alive, so it needs no counting
        array = context.make_array(field)(context, builder, value)
        array.meminfo = cgutils.get_null_value(array.meminfo.type)
        value = array._getvalue()
    return impl_ret_borrowed(context, builder, field, value)


@intrinsic
def _by_reference(typing: Any, value: Any) -> Any:
    return Reference(value)(value), lambda context, builder, _, args: cgutils.alloca_once_value(builder, args[0])


# For an entry point's own arguments only: the reference is good until that function returns.
by_reference: Any = _by_reference
