"""Functions of numbers: one by one, in sum, and by group."""

from dataclasses import replace

from gxebridge.models.rsyntax import Call, Name, Node
from gxebridge.scripts.translate.calls import Arguments, name_of, translates
from gxebridge.scripts.translate.python_code import call, infix, listed, quoted
from gxebridge.scripts.translate.rules.indexing import flattened
from gxebridge.scripts.translate.rules.operators import numeric
from gxebridge.scripts.translate.values import Untranslatable, Value, number

_NUMPY_NAMES = {"ceiling": "ceil", "asin": "arcsin", "atanh": "arctanh"}
_NEVER_NAN = ("exp", "abs", "floor", "ceiling", "sign", "tanh")
_SUMMARIES = {"mean": "mean", "sum": "sum", "median": "median", "sd": "std", "var": "var", "min": "min", "max": "max"}


@translates("sqrt exp log2 log10 log1p abs sin cos tanh floor sign ceiling asin atanh")
@translates("log", "x base")
def _elementwise(given: Arguments) -> Value:
    x = numeric(given["x"])
    code = f"np.{_NUMPY_NAMES.get(given.function, given.function)}({x.operand})"
    if "base" in given:
        code = infix(code, "/", f"np.log({given['base'].expect('scalar').code})")
    return replace(x.derived(code), complete=x.complete and given.function in _NEVER_NAN)


@translates("round", "x digits")
def _round(given: Arguments) -> Value:
    x = numeric(given["x"])
    return x.derived(call("r_round", x.operand, named=given.codes("digits")))


def _skipping(given: Arguments, x: Value) -> dict[str, str]:
    """pandas skips NA unless told not to, and R the reverse."""
    return {} if given.constant("na.rm", False) or x.complete else {"skipna": "False"}


@translates("sum min max prod", "... na.rm")
def _total(given: Arguments) -> Value:
    values = [flattened(numeric(value)) for value in given.unnamed_dots()]
    x = values[0] if len(values) == 1 else Value(call("r_c", *(value.code for value in values)), "vector")
    return number(call(f"{x.pandas}.{given.function}", named=_skipping(given, x)))


@translates("mean", "x ... na.rm")
@translates("sd median", "x na.rm")
def _statistic(given: Arguments) -> Value:
    x = flattened(numeric(given["x"]))
    return number(call(f"{x.pandas}.{_SUMMARIES[given.function]}", named=_skipping(given, x)))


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
    x = numeric(given["x"]).expect("matrix", "table")
    by_row = given.function.startswith("row")
    method = "mean" if given.function.endswith("Means") else "sum"
    code = call(f"{x.pandas}.{method}", named=({"axis": "1"} if by_row else {}) | _skipping(given, x))
    return Value(code, "vector", "number", complete=x.complete, rows=x.rows if by_row else object())


@translates("cumsum")
def _cumulative(given: Arguments) -> Value:
    x = numeric(given["x"]).expect("vector")
    return x.derived(f"{x.pandas}.cumsum(skipna=False)")


@translates("quantile", "x probs na.rm")
def _quantile(given: Arguments) -> Value:
    given.ignore("na.rm")  # without it, R stops at an NA
    x = flattened(numeric(given["x"]))
    shares = given.get("probs")
    code = f"{x.pandas}.quantile({shares.code if shares else '[0, 0.25, 0.5, 0.75, 1]'})"
    if shares and shares.kind == "scalar":
        return number(code)
    return Value(f'{code}.rename(lambda share: f"{{100 * share:.7g}}%")', "vector", "number", complete=True)


@translates("var", "x y na.rm use")
@translates("cov cor", "x y use")
def _covariance(given: Arguments) -> Value:
    x = numeric(given["x"]).expect("vector", "matrix", "table")
    method = "corr" if given.function == "cor" else "cov"
    use = given.constant("use", "complete.obs" if given.constant("na.rm", False) else "everything")
    if x.kind == "vector" and "y" not in given and given.function == "var":
        return number(f"{x.pandas}.var({'skipna=False' * (use == 'everything' and not x.complete)})")
    is_pair = x.kind == "vector"
    table = call("r_cbind", x.code, numeric(given["y"]).expect("vector").code) if is_pair else x.pandas
    if use.startswith(("c", "na")):
        code = f"{table}.dropna().{method}()"
    elif use.startswith("p") or (x.complete and not is_pair):
        code = f"{table}.{method}()"
    else:  # any NA spoils its row and column
        code = f"{table}.pipe(lambda x: x.{method}(min_periods=len(x)))"
    return number(f"{code}.iloc[0, 1]") if is_pair else Value(code, "matrix", "number")


@translates("scale", "x center scale")
def _scale(given: Arguments) -> Value:
    x = numeric(given["x"]).expect("vector", "matrix", "table")
    centres = given.constant("center", True)
    divides = given.constant("scale", True)
    if centres is not True or not isinstance(divides, bool):
        raise Untranslatable("scale() is covered only where it centres on the mean")
    code = f"{x.pandas}.pipe(lambda x: {'(x - x.mean()) / x.std()' if divides else 'x - x.mean()'})"
    return Value(code, "vector" if x.kind == "vector" else "matrix", "number", rows=x.rows)


def _summary_function(given: Arguments, default: str = "") -> str:
    name = name_of(given.node("FUN")) if "FUN" in given else default
    own = given.context.variables.get(name)
    if name not in _SUMMARIES or (own and own.kind in ("function", "unknown")):
        raise Untranslatable(f"{given.function}() is covered only with {', '.join(_SUMMARIES)}")
    return _SUMMARIES[name]


def _joined_by(node: Node, function: str) -> list[str]:
    if isinstance(node, Call) and node.function == function and not node.keywords:
        return [name for part in node.arguments for name in _joined_by(part, function)]
    if node == Name("."):
        raise Untranslatable("aggregate() is not covered with a dot")
    return [name_of(node)]


@translates("aggregate", "x by FUN ... data na.rm")
def _aggregate(given: Arguments) -> Value:
    """With a formula, the second argument is the data."""
    formula = given.unread.get("x")
    if not isinstance(formula, Call) or formula.function != "~":
        return _aggregate_by(given)
    given.ignore("x", "na.rm")  # rows with an NA are dropped first
    if len(formula.arguments) != 2:
        raise Untranslatable("aggregate() is covered only with a response in its formula")
    if "data" in given and "by" in given and "FUN" not in given:
        given.unread["FUN"] = given.node("by")
    values = _joined_by(formula.arguments[0], "cbind")
    groups = _joined_by(formula.arguments[1], "+")
    table = given.partial("data" if "data" in given else "by").expect("table").entire([*values, *groups])
    sides = (listed([quoted(name) for name in names]) for names in (values, groups))
    code = call("r_aggregate_formula", table.code, *sides, quoted(_summary_function(given)))
    return Value(code, "table", filtered=table.filtered)


def _aggregate_by(given: Arguments) -> Value:
    x = given["x"].expect("vector", "matrix", "table")
    values = f'{x.pandas}.to_frame("x")' if x.kind == "vector" else f"r_as_table({x.code})"
    by = given["by"].expect("list", "table")
    groups = by.code if by.kind == "table" else f"r_group_table({by.code})"
    named = {"skipna": "True"} if given.constant("na.rm", False) else {}
    return Value(
        call("r_aggregate", values, groups, quoted(_summary_function(given)), named=named), "table", filtered=True
    )


@translates("tapply", "X INDEX FUN ... na.rm")
def _tapply(given: Arguments) -> Value:
    x = given["X"].expect("vector")
    groups = given["INDEX"].expect("vector")
    summary = call(f"x.{_summary_function(given)}", named=_skipping(given, x))
    grouped = f"{x.pandas}.groupby(r_as_factor({groups.pandas}).array, observed=False)"
    return Value(f"{grouped}.apply(lambda x: {summary} if len(x) else np.nan).rename(str)", "vector", "number")


@translates("ave", "x ... FUN")
def _ave(given: Arguments) -> Value:
    x = numeric(given["x"]).expect("vector")
    groups = listed([value.expect("vector").pandas for value in given.unnamed_dots()])
    return replace(x.derived(call("r_ave", x.pandas, groups, quoted(_summary_function(given, "mean")))), complete=False)
