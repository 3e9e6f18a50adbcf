"""Taking and replacing parts: `[`, `[[` and `$`. R counts from 1, and a negative index leaves out."""

import keyword
from dataclasses import replace

from gxebridge.scripts.translate.calls import Arguments, name_of, translates
from gxebridge.scripts.translate.python_code import call, infix
from gxebridge.scripts.translate.rules import lists
from gxebridge.scripts.translate.values import ARRAYS, Untranslatable, Value, common_element, literal, number

_VARIANCES = 'loc[lambda x: x["pMCMC"].isna(), :"eff.samp"]'
_MEMBERS = {
    "MCMCglmm": {
        "Sol": Value("Sol", "matrix", "number", complete=True, mcmc=True),
        "VCV": Value("VCV", "matrix", "number", complete=True, mcmc=True),
        "DIC": number("DIC"),
    },
    "summary": {
        "solutions": Value('dropna(subset="pMCMC")', "matrix", "number"),
        "Gcovariances": Value(f'{_VARIANCES}.filter(regex="^(?!cutpoint|.*units$)", axis=0)', "matrix", "number"),
        "Rcovariances": Value(f'{_VARIANCES}.filter(regex="units$", axis=0)', "matrix", "number"),
    },
}


def _place(index: Value) -> str | None:
    """What `iloc` takes, if the index is known to hold positions."""
    if isinstance(index.constant, range):
        return f"{index.constant.start - 1 or ''}:{index.constant.stop - 1}"
    if index.kind != "scalar" or not index.counts:
        return None
    return str(int(index.constant) - 1) if index.constant else infix(index.code, "-", "1")


def _is_one(index: Value) -> bool:
    leaves_out = index.element == "number" and (index.code.startswith("-") or index.constant == 0)
    return index.expect("scalar", "vector").kind == "scalar" and index.element != "flag" and not leaves_out


def _names_in(index: Value) -> tuple[str, ...] | None:
    """The names that an index is known to hold."""
    if index.element != "text" or index.known is None:
        return None
    return (index.known,) if index.kind == "scalar" else index.known


def rows(x: Value, index: Value) -> Value:
    """Elements of a vector, or rows of a matrix or a table. One row of a table is a table."""
    is_one = _is_one(index) and x.kind != "table"
    place = _place(index)
    if place and is_one and x.kind == "vector" and x.element == "any":  # it may be a factor
        code = call("r_element", x.pandas, place)
    elif place and (is_one or index.kind == "vector"):
        code = f"{x.pandas}.iloc[{place}]"
    elif is_one and index.element == "text" and x.element != "any":
        code = f"{x.pandas}.loc[{index.code}]"
    elif index.kind == "vector" and index.element == "flag" and index.complete and index.rows is x.rows:
        code = f"{x.pandas}[{index.code}]"
    else:
        code = call("r_table_rows" if x.kind == "table" else "r_rows", x.pandas, index.code)
        code = call("r_one", code + ".T" * (x.kind == "matrix")) if is_one else code
    return Value(
        code,
        {"vector": "scalar", "matrix": "vector"}[x.kind] if is_one else x.kind,
        x.element,
        complete=x.complete and index.complete and (index.element == "flag" or not code.startswith("r_")),
        filtered=x.kind == "table",
        groups=x.groups,
        fields=x.fields,
        lacks=x.lacks,
    )


def columns(x: Value, index: Value, *, drop: bool = True) -> Value:
    x.entire(_names_in(index))
    is_one = _is_one(index) and drop
    place = _place(index)
    if index.element == "text" and (is_one or index.kind == "scalar" or index.bare):
        code = f"{x.pandas}[{index.code if is_one else index.listed}]"
    elif place and (is_one or index.kind == "vector"):
        code = f"{x.pandas}.iloc[:, {place}]"
    else:
        code = call("r_columns", x.pandas, index.code)
        code = call("r_one", code) if is_one else code
    if not is_one:
        return x.changed(code, bare=False, lacks={})
    element = x.fields[index.known].element if index.known in x.fields else x.element
    return x.changed(code, kind="vector", element=element, bare=False, fields={}, lacks={}, groups=())


def flattened(x: Value) -> Value:
    if x.kind not in ("matrix", "table"):
        return x
    return Value(f'pd.Series(np.ravel({x.entire().code}, "F"))', "vector", x.element, complete=x.complete)


@translates("[", "x i j ... drop")
def _part(given: Arguments) -> Value:
    x = given.partial("x").expect(*ARRAYS, "list")
    drop = given.constant("drop", True)
    i = given.get("i")
    if given.positions == 2 and i:
        return _part_by_one_index(x, i)
    j = given.get("j")
    if x.kind == "vector" and j and j.constant == 1:  # in R it is a matrix of one column, as from scale()
        return rows(x, i) if i else x
    x = x.expect("matrix", "table")
    if i and j and x.kind == "table" and i.element in ("text", "any"):  # only a table's rows go by a name's start
        picked = columns(rows(x, i), j, drop=drop)
        is_one = picked.kind == "vector" and _is_one(i)
        return Value(call("r_one", picked.code), "scalar", picked.element) if is_one else picked
    if j:
        x = columns(x, j, drop=drop)
    if i and not drop and _is_one(i):
        i = Value(i.listed, "vector", i.element, bare=True, complete=i.complete)
    return rows(x, i) if i else x


def _part_by_one_index(x: Value, index: Value) -> Value:
    if x.kind == "list":
        return lists.part(x, index)
    if index.kind == "matrix" and index.element == "flag":
        index = flattened(index)
    elif x.kind == "table":
        return columns(x, index, drop=False)
    if x.kind == "scalar":
        return rows(Value(x.pandas, "vector", x.element), index)
    return rows(flattened(x), index)


def member(x: Value, index: Value, *, by_start: bool = False) -> Value:
    key = index.expect("scalar").known
    if x.kind == "table":
        return columns(x, index)
    if x.kind in ("vector", "matrix"):
        return rows(flattened(x), index)
    if x.kind == "VarCorr":
        x = Value(x.code, "list", "text", item=Value("", "matrix", "number", complete=True))
    if x.kind == "list":
        return lists.element(x, index, by_start=by_start)
    if x.kind == "summary" and key == "DIC" and x.item:
        return member(x.item, index)
    if x.kind == "unknown":
        x.expect("list")
    part = _MEMBERS.get(x.kind, x.fields).get(key)
    if part is None:
        raise Untranslatable(f"the part {key!r} of a {x.kind} is not covered")
    code = x.atom + part.code if part.code.startswith("[") else f"{x.atom}.{part.code}"
    return part.changed(code, rows=x.rows if part.mcmc else object())


def _index_of(given: Arguments) -> Value:
    return literal(name_of(given.node("i"))) if given.function.startswith("$") else given["i"].expect("scalar")


@translates("$ [[", "x i")
def _member(given: Arguments) -> Value:
    return member(given.partial("x"), _index_of(given), by_start=given.function == "$")


def with_column(x: Value, name: Value, value: Value) -> Value:
    if name.element != "text":
        return _with_cells(x, None, name, value)
    fields = {key: column for key, column in x.fields.items() if name.known and key != name.known}
    lacks = {key: place for key, place in x.lacks.items() if key != name.known}
    if value.kind == "null":
        return x.changed(f'{x.atom}.drop(columns={name.code}, errors="ignore")', fields=fields, lacks=lacks)
    code = value.expect("scalar", "vector", "matrix").code
    if value.kind == "matrix":  # as from scale()
        code = f"r_one({value.pandas}).array"
    elif value.kind == "vector" and value.rows is not x.rows:
        code = f"r_rep({value.code}, length=len({x.code})).array" if value.bare else f"{value.atom}.array"
    text = name.constant or ""
    is_keyword = text.isidentifier() and text.isascii() and not keyword.iskeyword(text) and text != "self"
    assignment = f"{text}={code}" if is_keyword else f"**{{{name.code}: {code}}}"
    if name.known:
        fields[name.known] = value
    return x.changed(f"{x.atom}.assign({assignment})", fields=fields, element="any", complete=False, lacks=lacks)


@translates("$<- [[<-", "x i value")
def _set_member(given: Arguments) -> Value:
    """A new object each time: in R, no other variable sees the change."""
    x = given.partial("x").expect("table", "vector", "list", "null")
    index = _index_of(given)
    value = given["value"]
    if x.kind == "table":
        return with_column(x, index, value)
    if x.kind == "vector":
        return _with_elements(x, index, value)
    return lists.with_element(x, index, value)


def _with_elements(x: Value, index: Value, value: Value) -> Value:
    value = flattened(value.expect("scalar", "vector", "matrix"))
    code = call("r_replace", x.code, index.expect("scalar", "vector").code, value.code)
    return Value(code, "vector", common_element([x, value]), rows=x.rows)


@translates("[<-", "x i j ... value")
def _set_part(given: Arguments) -> Value:
    x = given.partial("x")
    value = given["value"]
    i = given.get("i")
    if given.positions > 2 or i is None:
        return _with_cells(x, i, given.get("j"), value)
    if x.kind == "list":
        return lists.with_part(x, i, value)
    if x.kind in ("scalar", "vector", "null"):
        return _with_elements(x, i, value)
    if i.kind == "matrix" and i.element == "flag":
        code = call("r_replace_where", x.expect("matrix", "table").entire().pandas, i.code, value.expect("scalar").code)
        return x.changed(code, bare=False, complete=False, element=common_element([x, value]), fields={})
    return _with_cells(x.expect("table"), None, i, value)


def _with_cells(x: Value, i: Value | None, j: Value | None, value: Value) -> Value:
    x.expect("matrix", "table").entire(_names_in(j) if j else None)
    if value.kind == "list":
        value = replace(value, code=f"tuple({value.listed})")
    elif value.expect(*ARRAYS).kind == "table":
        value = replace(value, code=f"tuple(r_values({value.code}))")
    indices = [index.expect("scalar", "vector").code if index else "None" for index in (i, j)]
    code = call("r_replace_cells", x.pandas, *indices, value.code)
    element = "any" if value.kind == "list" else common_element([x, value])
    return x.changed(code, bare=False, complete=False, element=element, fields={})
