"""Lists, made and filled by name or by position."""

from functools import reduce

from gxebridge.scripts.translate.calls import Arguments, translates
from gxebridge.scripts.translate.python_code import call, infix, listed, quoted
from gxebridge.scripts.translate.values import Untranslatable, Value, either

Named = list[tuple[str | None, Value]]


def mapping(pairs: Named) -> str:
    """A dict, in which the position stands for a name that is missing or repeated."""
    entries: dict[str, str] = {}
    for position, (name, value) in enumerate(pairs, 1):
        key = quoted(name) if name and quoted(name) not in entries else str(position)
        entries[key] = value.code
    return "{" + ", ".join(f"{key}: {code}" for key, code in entries.items()) + "}"


def list_of(pairs: Named) -> Value:
    fields: dict[str | int, Value] = {}
    for position, (name, value) in enumerate(pairs, 1):
        fields[name if name and name not in fields else position] = value
    item = reduce(either, fields.values(), None)
    if not any(name for name, _ in pairs):
        return Value(listed([value.code for _, value in pairs]), "list", bare=True, fields=fields, item=item)
    is_named = all(isinstance(key, str) for key in fields)
    return Value(mapping(pairs), "list", "text" if is_named else "any", fields=fields, item=item)


def _storable(value: Value) -> Value:
    if value.kind == "function" or value.code.startswith(("raise ", "assert ")):
        raise Untranslatable("it puts a function or a stop into a list")
    return Value(value.code, "unknown", "data") if value.kind == "effect" else value


@translates("list", "...")
def _list(given: Arguments) -> Value:
    pairs = [(name, _storable(value)) for name, value in given.dots()]
    names = [name for name, _ in pairs if name]
    if len(set(names)) < len(names):
        given.context.remark("the list has a name twice. The second element keeps its position, but not its name.")
    return list_of(pairs)


def element(x: Value, index: Value, *, by_start: bool = False) -> Value:
    held = x.fields.get(index.known) or x.item
    if held is None:
        raise Untranslatable("it takes from a list something that the list is not known to hold")
    if index.element == "text" and index.known in x.fields:
        code = f"{x.atom}[{index.code}]"
    elif x.bare and index.counts:
        code = f"{x.atom}[{int(index.constant) - 1 if index.constant else infix(index.code, '-', '1')}]"
    else:
        code = call("r_item", x.code, index.code, named={"partial": "True"} if by_start else {})
    return held.changed(code, rows=object())


def part(x: Value, index: Value) -> Value:
    return Value(call("r_items", x.code, index.expect("scalar", "vector").code), "list", item=x.item)


def with_element(x: Value, index: Value, value: Value) -> Value:
    value = _storable(value)
    code = call("r_with_item", x.code, index.code, value.code)
    if value.kind == "null":
        return Value(code, "list", bare=x.bare, item=x.item)
    # A position is among the fields only if its element has no name, so no two fields are one element.
    if isinstance(index.known, str) or index.known in x.fields or (x.bare and index.known):
        fields = {**x.fields, index.known: value}
    else:
        fields = {key: either(held, value) or value for key, held in x.fields.items()}
    is_named = x.element == index.element == "text"
    is_bare = x.bare and index.element == "number"
    return Value(code, "list", "text" if is_named else "any", bare=is_bare, fields=fields, item=either(x.item, value))


def with_part(x: Value, index: Value, value: Value) -> Value:
    """x[i] <- list(a) is x[[i]] <- a, and so is x[i] <- a for one number or text."""
    if value.kind == "list" and value.item:
        value = value.item.changed(f"{value.listed}[0]")
    else:
        value.expect("scalar", "null")
    return with_element(x, index.expect("scalar"), value)


def joined(pairs: Named) -> Value:
    """c() of lists."""
    if any(name and value.kind == "list" for name, value in pairs):
        raise Untranslatable("c() is not covered where it names a list")
    parts = [
        value if value.kind in ("list", "null") else list_of([(name, value.expect("scalar"))]) for name, value in pairs
    ]
    item = reduce(either, (value.item for value in parts), None)
    return Value(call("r_list", " + ".join(f"r_pairs({value.code})" for value in parts)), "list", item=item)


@translates("unlist", "x ... use.names")
def _unlist(given: Arguments) -> Value:
    x = given["x"].expect("list", "vector", "table")
    names = "" if given.constant("use.names", True) else ".reset_index(drop=True)"
    if x.kind == "vector":
        return x.changed(x.pandas + names, bare=False, rows=object())
    element = x.item.expect("scalar", "vector", "matrix", "unknown").element if x.item else "any"
    return Value(f"r_simplify({x.code}){names}", "vector", element)
