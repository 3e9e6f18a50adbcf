"""Vectors: made, measured, converted, compared as sets and rearranged."""

from dataclasses import replace

from gxebridge.scripts.translate.calls import Arguments, translates
from gxebridge.scripts.translate.python_code import call, infix, listed
from gxebridge.scripts.translate.rules import lists
from gxebridge.scripts.translate.rules.indexing import flattened
from gxebridge.scripts.translate.rules.operators import logical, numeric
from gxebridge.scripts.translate.values import (
    ARRAYS,
    NULL,
    Untranslatable,
    Value,
    common_element,
    count,
    flag,
    number,
    positions,
)

_BLANKS = {"numeric": "0.0", "double": "0.0", "integer": "0.0", "logical": "False", "character": '""', "list": "None"}


def parts(pairs: lists.Named) -> list[str]:
    """Arguments for r_c and its kin, which take names in a dict."""
    if pairs and all(name for name, _ in pairs) and len(dict(pairs)) == len(pairs):
        return [lists.mapping(pairs)]
    return [lists.mapping([(name, value)]) if name else value.code for name, value in pairs]


@translates("c", "...")
def _combine(given: Arguments) -> Value:
    return _combined(given.dots())


@translates("append", "x values")
def _append(given: Arguments) -> Value:
    return _combined([(None, given["x"]), (None, given["values"])])


def _combined(pairs: lists.Named) -> Value:
    values = [value.expect("scalar", "vector", "matrix", "null", "list") for _, value in pairs]
    if not values:
        return NULL
    if any(value.kind == "list" for value in values):
        return lists.joined(pairs)
    vector = Value("", "vector", common_element(values), complete=all(value.complete for value in values))
    if vector.element == "any" or any(name or value.kind != "scalar" for name, value in pairs):
        return vector.changed(call("r_c", *parts(pairs)))
    if len(values) == 1:
        return values[0]
    known = tuple(value.known for value in values)
    return replace(
        vector,
        code=listed([value.code for value in values]),
        bare=True,
        counts=all(value.counts for value in values),
        known=None if None in known else known,
    )


@translates("numeric double integer logical character", "length")
@translates("vector", "mode length")
def _blank(given: Arguments) -> Value:
    mode = given.constant("mode", "logical") if given.function == "vector" else given.function
    if mode not in _BLANKS:
        raise Untranslatable(f"vector() is not covered with the mode {mode!r}")
    code = infix(f"[{_BLANKS[mode]}]", "*", given["length"].whole) if "length" in given else "[]"
    if mode == "list":
        return Value(code, "list", bare=True)
    if code == "[]":  # what is put into it decides its type
        return Value("pd.Series([], dtype=float)", "vector", "text" if mode == "character" else "number", complete=True)
    element = {"character": "text", "logical": "any"}.get(mode, "number")
    return Value(code, "vector", element, bare=True, complete=True)


@translates("rep", "x times ... each length.out")
def _rep(given: Arguments) -> Value:
    x = given["x"].expect("scalar", "vector")
    counts = given.given("times", "each", "length.out")
    if x.kind == "scalar" and list(counts) == ["times"] and counts["times"].kind == "scalar":
        return Value(infix(x.listed, "*", counts["times"].whole), "vector", x.element, bare=True, complete=x.complete)
    named = {name.removesuffix(".out"): value.expect("scalar", "vector").code for name, value in counts.items()}
    code = call("r_rep", x.listed, named=named)
    is_plain = x.element != "any" and (x.bare or x.kind == "scalar")
    return Value(code + ".tolist()" * is_plain, "vector", x.element, bare=is_plain, complete=x.complete)


@translates("seq_len seq_along")
def _from_one(given: Arguments) -> Value:
    x = given.partial("x")
    size = x.expect("scalar") if given.function == "seq_len" else _size(x)
    return positions(f"range(1, {infix(size.whole, '+', '1')})")


@translates("seq", "from to by length.out")
def _seq(given: Arguments) -> Value:
    first = given["from"].expect("scalar").code
    last = given["to"].expect("scalar").code
    if "length.out" in given:
        code = call("np.linspace", first, last, given["length.out"].whole)
    elif "by" in given:
        step = given["by"].expect("scalar").code
        steps = call("r_colon", "0", infix(infix(last, "-", first), "/", step))
        code = infix(first, "+", infix(steps, "*", step))
    else:
        code = call("r_colon", first, last)
    return Value(code, "vector", "number", bare=True, complete=True)


def _size(x: Value) -> Value:
    sizes = {"scalar": "1", "matrix": f"np.size({x.code})", "table": f"{x.atom}.shape[1]"}
    return count(sizes.get(x.expect(*ARRAYS, "list").kind, f"len({x.code})"))


@translates("length")
def _length(given: Arguments) -> Value:
    return _size(given.partial("x"))


@translates("nrow ncol dim")
def _shape(given: Arguments) -> Value:
    x = given.partial("x").expect("matrix", "table")
    if given.function == "dim":
        return positions(f"list({x.atom}.shape)")
    return count(f"len({x.code})" if given.function == "nrow" else f"{x.atom}.shape[1]")


@translates("is.null")
def _is_null(given: Arguments) -> Value:
    x = given.partial("x")
    return flag(f"r_is_null({x.code})" if x.kind == "vector" else f"{x.atom} is None")


@translates("unname unclass")
def _unlabelled(given: Arguments) -> Value:
    x = given["x"].expect("scalar", "vector", "matrix")
    if given.function == "unclass" and x.element == "any":
        return x.changed(f"r_codes({x.expect('vector').pandas})", bare=False)
    if given.function == "unname" and x.kind == "vector":
        return x.changed(f"{x.pandas}.reset_index(drop=True)", bare=False, mcmc=False, rows=object())
    return replace(x, mcmc=False)


@translates("as.numeric as.double as.integer as.vector")
def _as_numbers(given: Arguments) -> Value:
    x = given["x"].expect(*ARRAYS)
    if x.kind == "table" and given.function != "as.vector":  # one of its rows
        x = Value(f"r_simplify({x.code})", "vector")
    x = flattened(x.expect("scalar", "vector", "matrix"))
    if given.function == "as.vector":
        return x.changed(x.code if x.element != "any" or x.kind == "scalar" else f"r_labels({x.pandas})", mcmc=False)
    if x.kind == "scalar" and x.element == "any":
        raise Untranslatable("it may turn a factor's level into its position")
    if x.element != "number":
        x = replace(x.derived(f"float({x.code})" if x.kind == "scalar" else f"r_numeric({x.pandas})"), complete=False)
    return x.derived(f"np.trunc({x.operand})") if given.function == "as.integer" else replace(x, mcmc=False)


@translates("any all")
def _any(given: Arguments) -> Value:
    x = flattened(logical(given["x"]))
    return Value(f"{x.pandas}.{given.function}(skipna=False)", "scalar", "flag")


@translates("which")
def _which(given: Arguments) -> Value:
    return positions(f"np.flatnonzero({flattened(logical(given['x'])).pandas}.fillna(False)) + 1")


@translates("which.min which.max")
def _which_extreme(given: Arguments) -> Value:
    return count(f"{numeric(given['x']).expect('vector').pandas}.arg{given.function.removeprefix('which.')}() + 1")


@translates("order", "... decreasing")
def _order(given: Arguments) -> Value:
    keys = [value.expect("vector").operand for value in given.unnamed_dots()]
    return positions(call("r_order", *keys, named=given.codes("decreasing")))


@translates("sort", "x decreasing")
@translates("unique rev")
def _rearranged(given: Arguments) -> Value:
    x = given["x"].expect("vector", *(("table",) if given.function == "unique" else ()))
    if given.function == "sort":
        code = call("r_sort", x.pandas, named=given.codes("decreasing"))
    else:
        code = f"{x.pandas}.drop_duplicates()" if given.function == "unique" else f"{x.pandas}.iloc[::-1]"
    return Value(code, x.kind, x.element, complete=x.complete, filtered=x.filtered, groups=x.groups)


@translates("duplicated")
def _duplicated(given: Arguments) -> Value:
    x = given["x"].expect("vector", "table")
    return Value(f"{x.pandas}.duplicated()", "vector", "flag", complete=True, rows=x.rows)


@translates("intersect union setdiff", "x y")
def _set(given: Arguments) -> Value:
    x, y = (given[name].expect("scalar", "vector") for name in "xy")
    helper = "r_distinct" if given.function == "union" else f"r_{given.function}"
    return Value(call(helper, x.listed, y.listed), "vector", common_element([x, y]), complete=x.complete and y.complete)


@translates("setequal", "x y")
def _equal_sets(given: Arguments) -> Value:
    x, y = (given[name].expect("scalar", "vector").listed for name in "xy")
    return flag(f"set(map(r_text, {x})) == set(map(r_text, {y}))")


@translates("match", "x table")
def _match(given: Arguments) -> Value:
    x = given["x"].expect("scalar", "vector")
    code = call("r_match", x.pandas, given["table"].expect("scalar", "vector").listed)
    return number(f"{code}.item()") if x.kind == "scalar" else Value(code, "vector", "number", rows=x.rows)


@translates("ifelse if_else", "test yes no")
def _ifelse(given: Arguments) -> Value:
    test = logical(given["test"])
    yes, no = (given[name].expect("scalar", "vector") for name in ("yes", "no"))
    if test.kind == "scalar":
        code = f"{yes.expect('scalar').atom} if {test.atom} else {no.expect('scalar').atom}"
        code = code if test.complete else f"np.nan if pd.isna({test.code}) else {code}"
    else:
        code = call("r_ifelse", test.expect("vector").pandas, yes.code, no.code)
    return Value(code, test.kind, common_element([yes, no]), rows=test.rows)
