"""Text, and what a script prints."""

import re
from dataclasses import replace
from functools import reduce

from gxebridge.scripts.translate.calls import Arguments, translates
from gxebridge.scripts.translate.python_code import call, infix, listed, quoted
from gxebridge.scripts.translate.rules.operators import logical
from gxebridge.scripts.translate.rules.tables import components_table
from gxebridge.scripts.translate.values import ARRAYS, NULL, Untranslatable, Value, positions, text, texts

_CONVERSION = re.compile(r"%[-+ 0]*[0-9]*(?:\.[0-9]+)?([a-zA-Z%]|$|.)")
_PLAIN_PATTERN = re.compile(r"(?:[^\\\[]|\\[.()\[\]|+*?^$]|\[[\w^.-]+\])*")  # means the same to R and to Python
_SEPARATORS = {"paste": " ", "paste0": "", "file.path": "/"}
_TEXT_METHODS = {"toupper": "upper", "tolower": "lower", "trimws": "strip"}


def shown(value: Value) -> str:
    """The statement that prints a value."""
    if value.kind == "summary" and value.item and value.item.code.isidentifier():
        return f'print(f"DIC: {{{value.item.code}.DIC:.7g}}", {value.code}, sep="\\n")'
    return f"print({value.code})"


@translates("print", "x digits ... comp")
@translates("invisible")
def _print(given: Arguments) -> Value:
    given.ignore("digits")
    x = given.get("x") or NULL
    if x.kind == "VarCorr" and "comp" in given:  # the table has both variances and SDs
        given.ignore("comp")
        return Value(shown(components_table(x)), "effect", item=x)
    if x.kind == "effect" and given.function == "invisible":
        return x
    if x.kind in ("function", "effect"):
        x.expect(*ARRAYS)
    return Value(shown(x) if given.function == "print" else x.code, "effect", item=x)


def _pieces(given: Arguments) -> list[Value]:
    return [value.expect("scalar", "vector", "matrix") for value in given.unnamed_dots()]


@translates("cat", "... sep")
def _cat(given: Arguments) -> Value:
    return Value(call("r_cat", *(value.code for value in _pieces(given)), named=given.codes("sep")), "effect")


def _joined(values: list[Value], separator: str) -> Value:
    if any(value.kind != "scalar" for value in values):
        return texts(call("r_paste", *(value.code for value in values), named={"sep": quoted(separator)}))
    codes = [value.code if value.element == "text" and value.complete else f"r_text({value.code})" for value in values]
    if separator or not codes:
        joined = text(f"{quoted(separator)}.join({listed(codes)})")
    else:
        joined = text(reduce(lambda a, b: infix(a, "+", b), codes))
    known = [value.known for value in values]
    return replace(joined, known=separator.join(known)) if all(isinstance(part, str) for part in known) else joined


@translates("paste", "... sep collapse")
@translates("paste0", "... collapse")
@translates("file.path", "...")
def _paste(given: Arguments) -> Value:
    joined = _joined(_pieces(given), given.constant("sep", _SEPARATORS[given.function]))
    if "collapse" not in given:
        return joined
    return text(f"{given['collapse'].expect('scalar').atom}.join({joined.listed})")


@translates("message warning stop", "... call.")
def _message(given: Arguments) -> Value:
    given.ignore("call.")
    message = _joined(_pieces(given), "").expect("scalar").code
    if given.function != "stop":
        return Value(f"print({message}, file=sys.stderr)", "effect")
    given.context.trace.steers = True
    return Value(f"raise SystemExit({message})", "effect")


@translates("stopifnot", "...")
def _stopifnot(given: Arguments) -> Value:
    tests = [logical(value) for _, value in given.dots()]
    codes = [test.atom if test.kind == "scalar" else f"{test.pandas}.all(axis=None, skipna=False)" for test in tests]
    given.context.trace.steers = True
    return Value(f"assert {' and '.join(codes)}", "effect")


@translates("sprintf", "fmt ...")
def _sprintf(given: Arguments) -> Value:
    pattern = given.constant("fmt", "")
    values = [value.expect("scalar") for value in _pieces(given)]
    kinds = [kind for kind in _CONVERSION.findall(pattern) if kind != "%"]
    if len(kinds) != len(values) or not set(kinds) <= set("sdifegEG"):
        raise Untranslatable("sprintf() is covered only with a %s, %d, %f, %e or %g for each value")
    codes = [
        f"r_text({value.code})" if kind == "s" and value.element != "text" else value.code
        for kind, value in zip(kinds, values, strict=True)
    ]
    return text(f"{quoted(pattern)} % ({', '.join(codes)}{',' * (len(codes) == 1)})")


def _on_each(x: Value, method: str, element: str = "text") -> Value:
    """The result of one of pandas' methods for text."""
    code = f"r_character({x.expect('scalar', 'vector').pandas}).str.{method}"
    return Value(code + ".iloc[0]" * (x.kind == "scalar"), x.kind, element, complete=x.complete, rows=x.rows)


@translates(" ".join(_TEXT_METHODS))
def _recased(given: Arguments) -> Value:
    return _on_each(given["x"], f"{_TEXT_METHODS[given.function]}()")


@translates("nchar")
def _characters(given: Arguments) -> Value:
    return _on_each(given["x"], "len()", "number")


@translates("substr", "x start stop")
def _substring(given: Arguments) -> Value:
    return _on_each(given["x"], f"slice(max({given['start'].whole} - 1, 0), max({given['stop'].whole}, 0))")


def _pattern(given: Arguments) -> str:
    pattern = given.constant("pattern", "")
    if given.constant("fixed", False):
        return quoted(re.escape(pattern))
    if not _PLAIN_PATTERN.fullmatch(pattern):
        raise Untranslatable("its regular expression may mean something else in Python")
    return quoted(pattern)


@translates("sub gsub", "pattern replacement x ... fixed")
def _substitute(given: Arguments) -> Value:
    replacement = given.constant("replacement", "")
    if not isinstance(replacement, str) or "\\" in replacement:
        raise Untranslatable("its replacement is covered only as plain text")
    named = ({"n": "1"} if given.function == "sub" else {}) | {"regex": "True"}
    return _on_each(given["x"], call("replace", _pattern(given), quoted(replacement), named=named))


@translates("grep grepl", "pattern x ... value fixed")
def _grep(given: Arguments) -> Value:
    x = given["x"]
    matches = replace(_on_each(x, f"contains({_pattern(given)}, na=False)", "flag"), complete=True)
    if given.function == "grepl":
        return matches
    if given.constant("value", False):
        return texts(f"list({x.expect('vector').pandas}[{matches.code}])")
    return positions(f"np.flatnonzero({matches.code}) + 1")
