"""Taking and replacing parts: `[`, `[[`, `$` and names. R counts from 1, and a negative index leaves out."""

import keyword
from dataclasses import replace

from gxebridge.migrate.calls import Arguments, translates
from gxebridge.migrate.values import ARRAYS, Untranslatable, Value, call, common_element, either, infix, literal, quoted
from gxebridge.models.rsyntax import Call, Name, Node

_DRAWS = {"Sol": Value("Sol", "matrix", "number", complete=True, mcmc=True)}
_DRAWS["VCV"] = replace(_DRAWS["Sol"], code="VCV")
_MEMBERS = {
    "MCMCglmm": _DRAWS | {"DIC": Value("DIC", "scalar", "number")},
    "summary": {
        "solutions": Value('dropna(subset="pMCMC")', "matrix", "number"),
        "Gcovariances": Value(
            'loc[lambda x: x["pMCMC"].isna(), :"eff.samp"].filter(regex="^(?!cutpoint|.*units$)", axis=0)',
            "matrix",
            "number",
        ),
        "Rcovariances": Value(
            'loc[lambda x: x["pMCMC"].isna(), :"eff.samp"].filter(regex="units$", axis=0)', "matrix", "number"
        ),
    },
}


def _offset(index: Value) -> str:
    return str(int(index.constant) - 1) if index.constant else infix(index.code, "-", "1")


def _place(index: Value) -> str | None:
    """What `iloc` takes, if the index is known to hold positions."""
    if isinstance(index.constant, range):
        return f"{index.constant.start - 1 or ''}:{index.constant.stop - 1}"
    return _offset(index) if index.kind == "scalar" and index.counts else None


def _is_one(index: Value) -> bool:
    negative = index.element == "number" and (index.code.startswith("-") or index.constant == 0)
    return index.expect("scalar", "vector").kind == "scalar" and index.element != "flag" and not negative


def rows(x: Value, index: Value) -> Value:
    """Elements of a vector, or rows of a matrix or a table. One row of a table is a table."""
    one = _is_one(index) and x.kind != "table"
    if (place := _place(index)) and (one or index.kind == "vector"):
        code = f"{x.pandas}.iloc[{place}]"
    elif one and index.element == "text":
        code = f"{x.pandas}.loc[{index.code}]"
    elif index.kind == "vector" and index.element == "flag" and index.complete and index.rows is x.rows:
        code = f"{x.pandas}[{index.code}]"
    else:
        code = call("r_rows", x.pandas, index.code)
        code = call("r_one", code + ".T" * (x.kind == "matrix")) if one else code
    kind = {"vector": "scalar", "matrix": "vector"}[x.kind] if one else x.kind
    complete = x.complete and index.complete and (index.element == "flag" or not code.startswith("r_"))
    return Value(code, kind, x.element, complete=complete, filtered=x.kind == "table", fields=x.fields)


def columns(x: Value, index: Value, *, drop: bool = True) -> Value:
    one = _is_one(index) and drop
    if index.element == "text" and (one or index.kind == "scalar" or index.bare):
        code = f"{x.pandas}[{index.code if one else index.listed}]"
    elif (place := _place(index)) and (one or index.kind == "vector"):
        code = f"{x.pandas}.iloc[:, {place}]"
    else:
        code = call("r_columns", x.pandas, index.code)
        code = call("r_one", code) if one else code
    element = x.fields[index.constant].element if one and index.constant in x.fields else x.element
    return replace(x, code=code, kind="vector" if one else x.kind, element=element, bare=False, constant=None)


def flattened(x: Value) -> Value:
    if x.kind not in ("matrix", "table"):
        return x
    return Value(f'pd.Series(np.ravel({x.code}, "F"))', "vector", x.element, complete=x.complete)


@translates("[", "x i j ... drop")
def _part(given: Arguments) -> Value:
    x, drop = given["x"].expect(*ARRAYS), given.constant("drop", True)
    i, j = given.get("i"), given.get("j")
    if given.positions == 2 and i:
        if x.kind == "table":
            return columns(x, i, drop=False)
        return rows(flattened(x) if x.kind != "scalar" else Value(x.pandas, "vector", x.element), i)
    x = columns(x.expect("matrix", "table"), j, drop=drop) if j else x.expect("matrix", "table")
    if i and not drop and _is_one(i):
        i = Value(i.listed, "vector", i.element, bare=True, complete=i.complete)
    return rows(x, i) if i else x


def member(x: Value, index: Value) -> Value:
    key = index.expect("scalar").constant
    if x.kind == "table":
        return columns(x, index)
    if x.kind in ARRAYS and x.kind != "scalar":
        return rows(flattened(x), index)
    if x.kind == "list":
        return _element(x, index)
    if x.kind == "summary" and key == "DIC" and x.item:
        return member(x.item, index)
    if (found := _MEMBERS.get(x.kind, x.fields).get(key)) is None:
        x.expect(*(() if x.kind == "unknown" else (x.kind,)), "list")
        raise Untranslatable(f"the part {key!r} of a {x.kind} is not covered")
    return replace(
        found, code=x.atom + "." * (found.code[0] != "[") + found.code, rows=x.rows if found.mcmc else object()
    )


def _element(x: Value, index: Value) -> Value:
    found = x.fields.get(index.constant, x.item)
    if found is None or (
        x.fields and isinstance(index.constant, str) and index.constant not in x.fields and not x.item
    ):
        raise Untranslatable("it takes from a list something that the list is not known to hold")
    if x.element != "number" and index.counts:
        code = f"{x.atom if x.bare else x.listed}[{_offset(index)}]"
    elif not x.bare and index.element in (x.element, "any") and (x.element == "text" or index.counts):
        code = f"{x.atom}[{index.code}]"
    else:
        raise Untranslatable("its index may be a name or a position")
    return replace(found, code=code, constant=None, rows=object(), lost=0)


def name_of(node: Node) -> str:
    if not isinstance(node, Name | str):
        raise Untranslatable("it has a computed name")
    return node if isinstance(node, str) else node.text


@translates("$ [[", "x i")
def _member(given: Arguments) -> Value:
    return member(given["x"], literal(name_of(given.node("i"))) if given.function == "$" else given["i"])


def with_column(x: Value, name: Value, value: Value) -> Value:
    if name.element != "text":
        raise Untranslatable("it sets a column that is not given by name")
    if value.kind == "null":
        return replace(x, code=f"{x.atom}.drop(columns={name.code})")
    code = value.code
    if value.kind == "matrix":  # as from scale()
        code = f"r_one({value.pandas}).array"
    elif value.expect("scalar", "vector").kind == "vector" and value.rows is not x.rows:
        code = f"r_cbind({x.code}, {value.code}).iloc[:, -1].array" if value.bare else f"{value.atom}.array"
    plain = isinstance(name.constant, str) and name.constant.isidentifier() and name.constant.isascii()
    plain = plain and not keyword.iskeyword(name.constant)
    assignment = f"{name.constant}={code}" if plain else f"**{{{name.code}: {code}}}"
    fields = {**x.fields, name.constant: value} if name.constant else {}
    return replace(x, code=f"{x.atom}.assign({assignment})", fields=fields, element="any", complete=False)


@translates("$<- [[<-", "x i value")
def _set_member(given: Arguments) -> Value:
    """A new object each time: in R, no other variable sees the change."""
    x, value = given["x"], given["value"]
    index = literal(name_of(given.node("i"))) if given.function == "$<-" else given["i"].expect("scalar")
    if x.kind == "table":
        return with_column(x, index, value)
    if x.kind == "vector":
        return _with_elements(x, index, value)
    keys = "number" if index.counts else index.element
    if (
        x.expect("list").bare
        or keys not in ("number", "text")
        or x.element not in (keys, "any")
        or value.kind == "null"
    ):
        raise Untranslatable("only a list that is filled wholly by name, or wholly by position, is covered")
    fields = {**x.fields, index.constant: value} if isinstance(index.constant, str) else {}
    code = infix(x.code, "|", f"{{{index.code}: {value.code}}}")
    return Value(code, "list", keys, fields=fields, item=either(x.item, value))


def _with_elements(x: Value, index: Value, value: Value) -> Value:
    element = common_element([x, value.expect("scalar", "vector")])
    return Value(
        call("r_replace", x.code, index.expect("scalar", "vector").code, value.code), "vector", element, rows=x.rows
    )


@translates("[<-", "x i j ... value")
def _set_part(given: Arguments) -> Value:
    x, value = given["x"], given["value"]
    i, j = (given[name].expect("scalar", "vector") if name in given else None for name in "ij")
    if given.positions == 2 and i and x.kind in ("vector", "null"):
        return _with_elements(x, i, value)
    if given.positions == 2:
        x, i, j = x.expect("table"), None, i
    if value.kind == "list" and i:
        raise Untranslatable("it puts a list into some rows")
    if value.kind == "list" or (value.kind == "table" and not i):
        value = replace(value, code=f"dict(enumerate({value.code}))" if value.bare else f"dict({value.code})")
    else:
        value.expect("scalar", "vector", "matrix")
    code = call(
        "r_replace_cells", x.expect("matrix", "table").pandas, *(v.code if v else "None" for v in (i, j)), value.code
    )
    return replace(x, code=code, bare=False, complete=False, element=common_element([x, value]), fields={})


def _axis(function: str, x: Value) -> str:
    wide = function.startswith("colnames") or (function.startswith("names") and x.kind == "table")
    x.expect(*(("vector", "table") if function.startswith("names") else ("matrix", "table")))
    return "columns" if wide else "index"


def texts(code: str) -> Value:
    return Value(code, "vector", "text", bare=True, complete=True)


@translates("names colnames rownames row.names")
def _names(given: Arguments) -> Value:
    if isinstance(inner := given.unread.get("x"), Call) and inner.function in ("which.min", "which.max"):
        vector = Call(given.function, inner.arguments)  # the position has lost its name
        given.unread["x"] = Call("[", (vector, inner))
        return given["x"]
    if (x := given["x"]).kind == "list" and x.element == "text":
        return texts(f"list({x.code})")
    axis = _axis(given.function, x)
    return texts(f"list({x.pandas}.{axis}{'.map(str)' * (axis == 'index')})")


@translates("names<- colnames<- rownames<- row.names<- setNames", "x value")
def _set_names(given: Arguments) -> Value:
    x, value = given["x"], given["value"]
    if value.kind == "null" and x.kind != "list" and _axis(given.function, x) == "index":
        return replace(
            x,
            code=f"{x.pandas}.rename_axis(None).reset_index(drop=True).rename(lambda i: i + 1)",
            bare=False,
            rows=object(),
        )
    names = value.listed if value.expect("scalar", "vector").element == "text" else f"map(r_text, {value.listed})"
    if x.kind == "list":
        return Value(f"dict(zip({names}, {x.listed}, strict=True))", "list", "text", item=x.item)
    axis = _axis(given.function.replace("setNames", "names"), x)
    names = names if names.startswith(("[", "list(")) else f"list({names})"
    code = f"{x.pandas}.set_axis({names}, axis={quoted(axis)})"
    return replace(x, code=code, bare=False, constant=None, fields={}, rows=x.rows if axis == "columns" else object())
