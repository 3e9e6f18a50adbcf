"""The names of elements, rows and columns."""

from gxebridge.models.rsyntax import Call
from gxebridge.scripts.translate.calls import Arguments, translates
from gxebridge.scripts.translate.python_code import call, quoted
from gxebridge.scripts.translate.values import Untranslatable, Value, texts


def _axis(function: str, x: Value) -> str:
    if function.startswith(("names", "setNames")):
        return "columns" if x.expect("scalar", "vector", "table").kind == "table" else "index"
    x.expect("matrix", "table")
    return "columns" if function.startswith(("colnames", "varnames")) else "index"


@translates("names colnames varnames rownames row.names")
def _names(given: Arguments) -> Value:
    inner = given.unread.get("x")
    if isinstance(inner, Call) and inner.function in ("which.min", "which.max", "which") and inner.arguments:
        given.node("x")  # the positions have lost their names, which the vector still has
        return given.context.value(Call("[", (Call(given.function, inner.arguments[:1]), inner)))
    x = given.partial("x")
    if x.kind == "list":
        return texts(f"r_names({x.code})")
    labels = f"{x.pandas}.{_axis(given.function, x)}"
    return texts(f"[str(r_name) for r_name in {labels}]" if x.kind == "table" else f"r_labels_of({labels})")


def _with_names(x: Value, names: Value, axis: str) -> Value:
    if names.kind == "null" and axis == "index":
        code = f"{x.pandas}.reset_index(drop=True).rename(lambda i: i + 1)"
    elif names.kind == "null":
        code = f"{x.pandas}.T.reset_index(drop=True).T"
    else:
        is_text = names.expect("scalar", "vector").element == "text" and (names.bare or names.kind == "scalar")
        labels = names.listed if is_text else f"list(map(r_text, {names.listed}))"
        code = f"{x.pandas}.set_axis({labels}, axis={quoted(axis)})"
    kind = "vector" if x.kind == "scalar" else x.kind
    if axis == "columns" and x.groups:
        raise Untranslatable("it renames the columns of a table that is still grouped")
    if axis == "columns":
        return x.entire().changed(code, kind=kind, bare=False, fields={})
    return x.changed(code, kind=kind, bare=False, rows=object())


@translates("names<- colnames<- rownames<- row.names<- setNames", "x value")
def _set_names(given: Arguments) -> Value:
    x = given.partial("x")
    names = given["value"]
    if x.kind != "list":
        return _with_names(x, names, _axis(given.function, x))
    if names.kind == "null":
        return Value(x.listed, "list", bare=True, item=x.item)
    pairs = f"zip(map(r_text, {names.expect('scalar', 'vector').listed}), {x.listed}, strict=True)"
    return Value(call("r_list", pairs), "list", item=x.item)


@translates("dimnames<-", "x value")
def _set_both_names(given: Arguments) -> Value:
    return with_both_names(given["x"].expect("matrix", "table"), given)


def with_both_names(x: Value, given: Arguments, argument: str = "value") -> Value:
    names = given.node(argument)
    if not isinstance(names, Call) or names.function != "list" or len(names.arguments) != 2:
        raise Untranslatable("dimnames are covered only as list(rows, columns)")
    for axis, node in zip(("index", "columns"), names.arguments, strict=True):
        x = _with_names(x, given.context.value(node), axis)
    return x
