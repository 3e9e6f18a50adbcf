"""Arithmetic, comparisons and logic. R pairs values by position where pandas would pair them by label."""

from dataclasses import replace

from gxebridge.scripts.translate.calls import Arguments, translates
from gxebridge.scripts.translate.python_code import call, infix, prefix
from gxebridge.scripts.translate.values import ARRAYS, Untranslatable, Value, positions

_METHODS = {"+": "add", "-": "sub", "*": "mul", "/": "div", "^": "pow", "%%": "mod", "%/%": "floordiv"}
_SPELLINGS = {"^": "**", "%%": "%", "%/%": "//"}


def numeric(value: Value) -> Value:
    if value.expect(*ARRAYS).element == "text":
        raise Untranslatable("it does arithmetic on text")
    flags = value.element == "flag" and value.kind != "scalar"
    return value.derived(f"{value.pandas}.astype(float)") if flags else value


def _paired(a: Value, b: Value, unlabelled: str = "to_numpy()") -> tuple[str, str, Value]:
    """The code of two operands of one shape, or of which one is a scalar, and the one that shapes the result."""
    if "scalar" in (a.kind, b.kind) or (a.bare and b.bare and a.kind == "matrix"):
        return a.operand, b.operand, b if a.kind == "scalar" else a
    if a.rows is b.rows and a.kind == "vector":
        return a.operand, b.operand, a
    if a.bare and not b.bare:
        return f"np.array({a.code})", b.code, b
    return a.operand, f"np.array({b.code})" if b.bare else f"{b.atom}.{unlabelled}", a


@translates(" ".join(_METHODS), "a b")
def _arithmetic(given: Arguments) -> Value:
    operator = given.function
    a = numeric(given["a"])
    if "b" not in given:
        return a if operator == "+" else a.derived(prefix("-", a.operand))
    b = numeric(given["b"])
    if {a.kind, b.kind} in ({"vector", "matrix"}, {"vector", "table"}):  # R runs the vector down each column
        shape, vector = (b, a) if a.kind == "vector" else (a, b)
        operand = vector.code if vector.rows is shape.rows else f"np.array({vector.code})"
        code = f"{shape.pandas}.{'r' * (shape is b)}{_METHODS[operator]}({operand}, axis=0)"
        shape = replace(shape, bare=False)
    else:
        left, right, shape = _paired(a, b)
        code = infix(left, _SPELLINGS.get(operator, operator), right)
        if operator == "^" and shape.kind == "scalar" and b.constant not in (2, 3):
            code = call("r_power", left, right)
    counts = a.counts and b.counts and operator in "+*"
    complete = a.complete and b.complete and (operator != "^" or b.counts)  # a root can be NaN
    return replace(shape.derived(code), complete=complete, mcmc=a.mcmc or b.mcmc, counts=counts)


def _flags(code: str, shape: Value, *operands: Value) -> Value:
    return Value(code, shape.kind, "flag", complete=all(value.complete for value in operands), rows=shape.rows)


def _compared(value: Value) -> Value:
    """Within subset(), a comparison is right whether a name turns out to be a column or a variable."""
    return value.item if value.kind == "scalar" and value.item else value


@translates("== !=", "a b")
def _equality(given: Arguments) -> Value:
    a, b = (_compared(given[name]).expect(*ARRAYS) for name in "ab")
    shape = b if a.kind == "scalar" else a
    if a.kind in ("matrix", "table"):
        equal = _flags(f"{a.pandas}.apply(r_equal, b={b.expect('scalar').code})", replace(a, kind="matrix"), a, b)
        return equal if given.function == "==" else _negated(equal)
    b.expect("scalar", "vector")
    if a.element == b.element != "any" and (shape.kind == "scalar" or (a.complete and b.complete)):
        left, right, shape = _paired(a, b)
        return _flags(infix(left, given.function, right), shape, a, b)
    equal = _flags(call("r_equal", a.operand, b.operand), shape, a, b)
    return equal if given.function == "==" else _negated(equal)


@translates("< > <= >=", "a b")
def _order(given: Arguments) -> Value:
    """pandas' nullable types compare as R does: NA gives NA."""
    a, b = (numeric(_compared(given[name]).expect("scalar", "vector", "matrix")) for name in "ab")
    if {a.kind, b.kind} == {"vector", "matrix"}:
        raise Untranslatable("it compares a matrix with a vector")
    if a.kind == b.kind == "scalar":
        left, right = (x.code if x.complete else f"r_or_na({x.code})" for x in (a, b))
        return _flags(infix(left, given.function, right), a, a, b)
    left, right, shape = _paired(_nullable(a), _nullable(b), "array" if b.kind == "vector" else "to_numpy()")
    return _flags(infix(left, given.function, right), shape, a, b)


def _nullable(x: Value) -> Value:
    if x.kind == "scalar" or (x.complete and not x.bare):
        return x
    return x.changed(f"{x.pandas}.convert_dtypes()", bare=False)


def logical(value: Value) -> Value:
    if value.expect("scalar", "vector", "matrix").element == "flag" or value.kind == "scalar":
        return value
    return _flags(f'{value.pandas}.astype("boolean")', value, value)


def _negated(x: Value) -> Value:
    return _flags(prefix("not ", x.code) if x.kind == "scalar" else f"~{x.pandas}", x, x)


@translates("!")
def _not(given: Arguments) -> Value:
    return _negated(logical(given["x"]))


@translates("& | && ||", "a b")
def _logic(given: Arguments) -> Value:
    a, b = logical(given["a"]), logical(given["b"])
    if a.kind == b.kind == "scalar":
        return _flags(infix(a.code, "and" if "&" in given.function else "or", b.code), a, a, b)
    if {a.kind, b.kind} == {"vector", "matrix"}:
        raise Untranslatable("it combines a matrix with a vector")
    left, right, shape = _paired(a, b, "array" if b.kind == "vector" else "to_numpy()")
    return _flags(infix(left, given.function[0], right), shape, a, b)


@translates("%in% is.element", "a b")
def _membership(given: Arguments) -> Value:
    a, b = (_compared(given[name]).expect("scalar", "vector") for name in "ab")
    code = call("r_in", a.pandas, b.listed) + ".iloc[0]" * (a.kind == "scalar")
    return Value(code, a.kind, "flag", complete=True, rows=a.rows)


@translates(":", "a b")
def _colon(given: Arguments) -> Value:
    a, b = (numeric(given[name].expect("scalar")) for name in "ab")
    if a.counts and b.counts and a.constant and b.constant and a.constant <= b.constant:  # else it may count down
        span = range(int(a.constant), int(b.constant) + 1)
        return replace(positions(f"range({span.start}, {span.stop})"), constant=span)
    return Value(call("r_colon", a.code, b.code), "vector", "number", bare=True, complete=True)
