"""A mypy plugin that checks `**changes: FieldsOf[SomeRecord]` against that record's fields.

mypy asks no plugin about a call on a value of type `Self`, and so refuses it. A method that calls
`self.replace` names its own class as its return type.
"""

from collections.abc import Callable

from mypy.nodes import ARG_NAMED_OPT, ARG_STAR2, CallExpr
from mypy.plugin import MethodSigContext, Plugin
from mypy.types import CallableType, Instance, TypeVarType, get_proper_type

_MARKER = "refundry.contracts.base.FieldsOf"


def _with_fields_as_keywords(context: MethodSigContext) -> CallableType:
    signature = context.default_signature
    marker = get_proper_type(signature.arg_types[-1]) if signature.is_kw_arg else None
    if not (isinstance(marker, Instance) and marker.type.fullname == _MARKER):
        return signature
    if isinstance(context.context, CallExpr) and ARG_STAR2 in context.context.arg_kinds:
        # Changes that were checked already may be passed on. Any other dictionary is refused.
        return signature
    given = get_proper_type(marker.args[0])
    record = get_proper_type(given.upper_bound) if isinstance(given, TypeVarType) else given
    assert isinstance(record, Instance)
    fields = {
        name: symbol.type
        for base in reversed(record.type.mro)
        for name, symbol in base.names.items()
        if name in base.metadata.get("pydantic-mypy-metadata", {}).get("fields", ()) and symbol.type
    }
    return signature.copy_modified(
        arg_names=[*signature.arg_names[:-1], *fields],
        arg_types=[*signature.arg_types[:-1], *fields.values()],
        arg_kinds=[*signature.arg_kinds[:-1], *[ARG_NAMED_OPT] * len(fields)],
    )


class FieldsPlugin(Plugin):
    def get_method_signature_hook(
        self, fullname: str
    ) -> Callable[[MethodSigContext], CallableType] | None:
        return _with_fields_as_keywords if fullname.startswith("refundry.") else None


def plugin(version: str) -> type[Plugin]:
    return FieldsPlugin
