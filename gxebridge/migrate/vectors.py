"""Vectors, matrices and lists, and statistics on them."""

from dataclasses import replace
from functools import reduce

from gxebridge.migrate.calls import Arguments, translates
from gxebridge.migrate.indexing import flattened, texts
from gxebridge.migrate.operators import logical, numeric
from gxebridge.migrate.values import ARRAYS, Untranslatable, Value, call, common_element, either, infix, number, quoted

_ELEMENTWISE = {"ceiling": "ceil", "asin": "arcsin", "atanh": "arctanh"}
_STATISTICS = {"sd": "std", "Means": "mean", "Sums": "sum"}


def parts(pairs: list[tuple[str | None, Value]]) -> list[str]:
    """Arguments for r_c and its kin, which take names in a dict."""
    if all(key for key, _ in pairs) and len(dict(pairs)) == len(pairs):
        return [_mapping(pairs)] * bool(pairs)
    return [_mapping([pair]) if pair[0] else pair[1].code for pair in pairs]


def _mapping(pairs: list[tuple[str | None, Value]]) -> str:
    return "{" + ", ".join(f"{quoted(key or '')}: {value.code}" for key, value in pairs) + "}"


@translates("c", "...")
def _combine(given: Arguments) -> Value:
    pairs = [(key, value.expect("scalar", "vector", "matrix", "null")) for key, value in given.dots()]
    values = [value for _, value in pairs]
    if not pairs:
        return Value("None", "null")
    found = Value("", "vector", common_element(values), complete=all(value.complete for value in values))
    if found.element != "any" and all(value.kind == "scalar" and not key for key, value in pairs):
        if len(values) == 1:
            return values[0]
        code = f"[{', '.join(value.code for value in values)}]"
        return replace(found, code=code, bare=True, counts=all(value.counts for value in values))
    return found.held_in(call("r_c", *parts(pairs)))


@translates("list", "...")
def _list(given: Arguments) -> Value:
    pairs = given.dots()
    item = reduce(either, (value for _, value in pairs), None)
    if pairs and not any(key for key, _ in pairs):
        return Value(f"[{', '.join(value.code for _, value in pairs)}]", "list", bare=True, item=item)
    fields = {key: value for key, value in pairs if key}
    if len(fields) < len(pairs):
        raise Untranslatable("a list must name each element once, or none")
    return Value(_mapping(pairs), "list", "text" if pairs else "any", fields=fields, item=item)


@translates("numeric double integer character vector", "mode length")
def _blank(given: Arguments) -> Value:
    if given.function == "vector":
        given.ignore("length")
        if given.constant("mode", "") != "list":
            raise Untranslatable("vector() is covered only for lists")
        return Value("{}", "list")
    size = next(iter(given.given("mode", "length").values()), number("0"))
    if given.function == "character":
        return texts(infix('[""]', "*", size.whole))
    return Value(f"np.zeros({size.whole})", "vector", "number", bare=True, complete=True)


@translates("unlist")
def _unlist(given: Arguments) -> Value:
    x = given["x"].expect("list", "vector", "table")
    if x.kind != "list":
        return flattened(x)
    element = x.item.expect("scalar", "vector").element if x.item else "any"
    return Value(f"r_c({x.code})" if x.element == "text" else f"r_c(*{x.listed})", "vector", element)


@translates("rep", "x times ... each")
def _rep(given: Arguments) -> Value:
    x, counts = given["x"].expect("scalar", "vector"), given.given("times", "each")
    if not (x.kind == "scalar" or x.bare or x.element != "any"):
        raise Untranslatable("rep() is not covered for what may be a factor")
    code = x.listed if x.kind == "scalar" else f"list({x.code})"
    code = f"np.repeat({x.listed}, {counts['each'].whole}).tolist()" if "each" in counts else code
    code = infix(code, "*", counts["times"].whole) if "times" in counts else code
    return Value(code, "vector", x.element, bare=True, complete=x.complete)


@translates("seq_len seq_along")
def _from_one(given: Arguments) -> Value:
    x = given["x"]
    size = x.expect("scalar") if given.function == "seq_len" else _size(x)
    return Value(f"range(1, {infix(size.whole, '+', '1')})", "vector", "number", bare=True, complete=True, counts=True)


@translates("seq", "from to by length.out")
def _seq(given: Arguments) -> Value:
    first, last = given["from"].expect("scalar"), given["to"].expect("scalar")
    if "length.out" in given:
        code = call("np.linspace", first.code, last.code, given["length.out"].whole)
    elif "by" in given:
        step = given["by"].expect("scalar")
        steps = f"r_colon(0, {infix(infix(last.code, '-', first.code), '/', step.code)})"
        code = infix(first.code, "+", infix(steps, "*", step.code))
    else:
        code = call("r_colon", first.code, last.code)
    return Value(code, "vector", "number", bare=True, complete=True)


def _size(x: Value) -> Value:
    x.expect(*ARRAYS, "list")
    code = {"scalar": "1", "matrix": f"np.size({x.code})", "table": f"{x.atom}.shape[1]"}.get(x.kind, f"len({x.code})")
    return Value(code, "scalar", "number", complete=True, counts=True)


@translates("length nrow ncol dim")
def _length(given: Arguments) -> Value:
    x = given["x"]
    if given.function == "length":
        return _size(x)
    shape = f"{x.expect('matrix', 'table').atom}.shape"
    if given.function == "dim":
        return Value(f"list({shape})", "vector", "number", bare=True, complete=True, counts=True)
    code = f"len({x.code})" if given.function == "nrow" else f"{shape}[1]"
    return Value(code, "scalar", "number", complete=True, counts=True)


@translates("sqrt exp log log2 log10 log1p abs sin cos tanh floor sign ceiling asin atanh")
def _elementwise(given: Arguments) -> Value:
    x = numeric(given["x"])
    function = _ELEMENTWISE.get(given.function, given.function)
    total = given.function in ("exp", "abs", "floor", "ceiling", "sign", "tanh")  # the others can give NaN
    return replace(x.derived(f"np.{function}({x.operand})"), complete=x.complete and total)


@translates("round", "x digits")
def _round(given: Arguments) -> Value:
    x = numeric(given["x"])
    digits = [value.whole for value in given.given("digits").values()]
    return x.derived(call("np.round", x.code, *digits) if x.kind == "scalar" else call(f"{x.pandas}.round", *digits))


def _skipping(given: Arguments, x: Value) -> dict[str, str]:
    """pandas skips NA unless told not to, and R the reverse."""
    return {} if given.constant("na.rm", False) or x.complete else {"skipna": "False"}


@translates("mean median sum min max prod", "x ... na.rm")
@translates("sd", "x na.rm")
def _statistic(given: Arguments) -> Value:
    x = given["x"]
    if given.function in ("sum", "min", "max", "prod") and (others := given.dots()):
        x = Value(call("r_c", *parts([(None, x), *others])), "vector")
    x, method = flattened(numeric(x)), _STATISTICS.get(given.function, given.function)
    return number(call(f"{x.pandas}.{method}", named=_skipping(given, x)))


@translates("range", "x ... na.rm")
def _range(given: Arguments) -> Value:
    x = flattened(numeric(given["x"]))
    return Value(call(f"{x.pandas}.agg", '["min", "max"]', named=_skipping(given, x)), "vector", "number")


@translates("pmin pmax", "a b")
def _parallel(given: Arguments) -> Value:
    a, b = (numeric(given[name]).expect("scalar", "vector") for name in "ab")
    shape = b if a.kind == "scalar" else a
    codes = (x.operand if x is shape or x.kind == "scalar" else f"np.array({x.code})" for x in (a, b))
    return replace(shape.derived(call(f"np.{given.function[1:]}imum", *codes)), complete=a.complete and b.complete)


@translates("colMeans rowMeans colSums rowSums", "x na.rm")
def _margins(given: Arguments) -> Value:
    x, by_row = numeric(given["x"]), given.function.startswith("row")
    named = ({"axis": "1"} if by_row else {}) | _skipping(given, x.expect("matrix", "table"))
    code = call(f"{x.pandas}.{_STATISTICS[given.function[3:]]}", named=named)
    return Value(code, "vector", "number", complete=x.complete, rows=x.rows if by_row else object())


@translates("cumsum")
def _cumulative(given: Arguments) -> Value:
    x = numeric(given["x"]).expect("vector")
    return x.derived(f"{x.pandas}.cumsum(skipna=False)")


@translates("quantile", "x probs na.rm")
def _quantile(given: Arguments) -> Value:
    given.ignore("na.rm")  # without it, R stops at an NA
    x, shares = flattened(numeric(given["x"])), given.get("probs")
    code = f"{x.pandas}.quantile({shares.code if shares else '[0, 0.25, 0.5, 0.75, 1]'})"
    if shares and shares.kind == "scalar":
        return number(code)
    return Value(f'{code}.rename(lambda share: f"{{100 * share:.7g}}%")', "vector", "number", complete=True)


@translates("var", "x y na.rm use")
@translates("cov cor", "x y use")
def _covariance(given: Arguments) -> Value:
    x, method = numeric(given["x"]), "corr" if given.function == "cor" else "cov"
    use = given.constant("use", "complete.obs" if given.constant("na.rm", False) else "everything")
    if x.kind == "vector" and "y" not in given and given.function == "var":
        return number(f"{x.pandas}.var({'skipna=False' * (use == 'everything' and not x.complete)})")
    pair = x.kind == "vector"
    table = (
        call("r_cbind", x.code, numeric(given["y"]).expect("vector").code)
        if pair
        else x.expect("matrix", "table").pandas
    )
    if use.startswith("c"):
        code = f"{table}.dropna().{method}()"
    elif use.startswith("p") or x.complete:
        code = f"{table}.{method}()"
    else:  # any NA spoils its row and column
        code = f"{table}.pipe(lambda x: x.{method}(min_periods=len(x)))"
    return number(f"{code}.iloc[0, 1]") if pair else Value(code, "matrix", "number")


@translates("scale", "x center scale")
def _scale(given: Arguments) -> Value:
    x = numeric(given["x"]).expect("vector", "matrix", "table")
    centre, spread = given.constant("center", True), given.constant("scale", True)
    if centre is not True or not isinstance(spread, bool):
        raise Untranslatable("scale() is covered only where it centres on the mean")
    code = f"{x.pandas}.pipe(lambda x: {'(x - x.mean()) / x.std()' if spread else 'x - x.mean()'})"
    return Value(code, "vector" if x.kind == "vector" else "matrix", "number", rows=x.rows)


@translates("diag", "x nrow")
def _diag(given: Arguments) -> Value:
    x = numeric(given["x"])
    if x.kind == "matrix":
        return Value(f"{x.pandas}.pipe(lambda x: pd.Series(np.diag(x), x.index))", "vector", "number")
    if "nrow" in given:
        code = infix(f"np.eye({given['nrow'].whole})", "*", x.code if x.kind == "scalar" else f"np.array({x.code})")
    else:
        code = f"np.eye({x.whole})" if x.kind == "scalar" else f"np.diag({x.expect('vector').code})"
    return Value(code, "matrix", "number", bare=True, complete=x.complete)


@translates("matrix", "data nrow ncol byrow dimnames")
def _matrix(given: Arguments) -> Value:
    data = given["data"].expect("scalar", "vector", "matrix") if "data" in given else number("np.nan")
    code = call("r_matrix", data.code, named=given.codes("nrow", "ncol", "byrow"))
    if "dimnames" not in given:
        return Value(code, "matrix", data.element, bare=True, complete=data.complete)
    return Value(f"pd.DataFrame({code}, *{given['dimnames'].expect('list').listed})", "matrix", data.element)


@translates("t solve cov2cor det")
def _algebra(given: Arguments) -> Value:
    x = numeric(given["x"]).expect("matrix", *(("table",) if given.function == "t" else ()))
    code = {
        "t": f"{x.pandas}.T",
        "solve": f"{x.pandas}.pipe(lambda x: pd.DataFrame(np.linalg.inv(x), x.columns, x.index))",
        "cov2cor": f"{x.pandas}.pipe(lambda x: x / np.sqrt(np.outer(np.diag(x), np.diag(x))))",
        "det": f"np.linalg.det({x.code})",
    }[given.function]
    return Value(code, "scalar" if given.function == "det" else "matrix", "number", complete=x.complete)


@translates("as.numeric as.double as.vector unname unclass")
def _plain(given: Arguments) -> Value:
    x = given["x"].expect("scalar", "vector", "matrix")
    if given.function in ("unname", "unclass") and (x.element != "any" or given.function == "unname"):
        return replace(x, mcmc=False)
    if x.kind == "scalar" and x.element == "any":
        raise Untranslatable("it may turn a factor's level into its position")
    if (x := flattened(x)).element == "number":
        return replace(x, mcmc=False)
    if not given.function.startswith(("as.n", "as.d")):
        raise Untranslatable(f"{given.function}() is covered only for numbers")
    return x.derived(f"float({x.code})" if x.kind == "scalar" else f"r_numeric({x.pandas})")


@translates("as.integer")
def _integer(given: Arguments) -> Value:
    x = given["x"].expect("scalar", "vector")
    return x.derived(f"np.trunc({numeric(x).code if x.kind == 'scalar' else call('r_numeric', x.operand)})")


@translates("which which.min which.max any all")
def _which(given: Arguments) -> Value:
    x = given["x"].expect("vector")
    if given.function in ("any", "all"):
        return Value(f"{logical(x).pandas}.{given.function}(skipna=False)", "scalar", "flag")
    if given.function == "which":
        code = f"np.flatnonzero({logical(x).pandas}.fillna(False)) + 1"
        return Value(code, "vector", "number", bare=True, complete=True, counts=True)
    return Value(f"{numeric(x).pandas}.arg{given.function[-3:]}() + 1", "scalar", "number", complete=True, counts=True)


@translates("sort", "x decreasing")
@translates("order", "x ... decreasing")
@translates("unique rev")
def _rearranged(given: Arguments) -> Value:
    x = given["x"].expect("vector", *(("table",) if given.function == "unique" else ()))
    if given.function == "order":
        keys = [x, *(value.expect("vector") for _, value in given.dots())]
        code = call("r_order", *(key.operand for key in keys), named=given.codes("decreasing"))
        return Value(code, "vector", "number", bare=True, complete=True, counts=True)
    code = {"unique": f"{x.pandas}.drop_duplicates()", "rev": f"{x.pandas}.iloc[::-1]"}.get(given.function, "")
    code = code or call("r_sort", x.pandas, named=given.codes("decreasing"))
    return Value(code, x.kind, x.element, complete=x.complete, counts=x.counts, filtered=x.filtered)


@translates("ifelse", "test yes no")
def _ifelse(given: Arguments) -> Value:
    test, yes, no = logical(given["test"]), *(given[name].expect("scalar", "vector") for name in ("yes", "no"))
    if test.kind == "scalar":
        code = f"{yes.expect('scalar').atom} if {test.atom} else {no.expect('scalar').atom}"
    else:
        code = call("r_ifelse", test.expect("vector").pandas, yes.code, no.code)
    return Value(code, test.kind, common_element([yes, no]), rows=test.rows)
