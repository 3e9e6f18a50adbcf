"""Text, and what a script prints."""

import re
from functools import reduce

from gxebridge.migrate.calls import Arguments, translates
from gxebridge.migrate.operators import logical
from gxebridge.migrate.values import ARRAYS, Untranslatable, Value, call, infix, quoted

_CONVERSION = re.compile(r"%[-+ 0]*[0-9]*(?:\.[0-9]+)?([a-zA-Z%]|$|.)")
_PLAIN_PATTERN = re.compile(r"(?:[^\\\[]|\\[.()\[\]|+*?^$]|\[[\w^.-]+\])*")  # means the same to R and to Python


def shown(value: Value) -> str:
    """The statement that prints a value."""
    if value.kind == "summary" and value.item:
        return (
            f'print(f"DIC: {{{value.item.atom}.DIC:.7g}}", {value.code}, sep="\\n")'
            if value.item.code.isidentifier()
            else f"print({value.code})"
        )
    return f"print({value.code})"


@translates("print", "x digits")
@translates("invisible")
def _print(given: Arguments) -> Value:
    given.ignore("digits")
    x = given["x"] if "x" in given else Value("None", "null")
    if x.kind in ("unknown", "function", "effect"):
        x.expect(*ARRAYS)
    return Value(shown(x) if given.function == "print" else x.code, "effect", item=x)


def _pieces(given: Arguments) -> list[Value]:
    pairs = given.dots()
    if named := [key for key, _ in pairs if key]:
        raise Untranslatable(f"{given.function}() is not covered with the argument {named[0]!r}")
    return [value.expect("scalar", "vector", "matrix") for _, value in pairs]


@translates("cat", "... sep")
def _cat(given: Arguments) -> Value:
    return Value(call("r_cat", *(value.code for value in _pieces(given)), named=given.codes("sep")), "effect")


def _joined(values: list[Value], separator: str) -> Value:
    if any(value.kind != "scalar" for value in values):
        code = call("r_paste", *(value.code for value in values), named={"sep": quoted(separator)})
        return Value(code, "vector", "text", bare=True, complete=True)
    codes = [value.code if value.element == "text" else f"r_text({value.code})" for value in values]
    code = (
        reduce(lambda a, b: infix(a, "+", b), codes)
        if not separator
        else f"{quoted(separator)}.join([{', '.join(codes)}])"
    )
    return Value(code, "scalar", "text", complete=True)


@translates("paste", "... sep collapse")
@translates("paste0", "... collapse")
@translates("file.path", "...")
def _paste(given: Arguments) -> Value:
    separator = given.constant("sep", {"paste": " ", "paste0": "", "file.path": "/"}[given.function])
    found = _joined(_pieces(given), separator)
    if "collapse" not in given:
        return found
    return Value(f"{given['collapse'].expect('scalar').atom}.join({found.listed})", "scalar", "text", complete=True)


@translates("message stop", "... call.")
def _message(given: Arguments) -> Value:
    given.ignore("call.")
    text = _joined(_pieces(given), "").expect("scalar").code
    return Value(
        f"raise SystemExit({text})" if given.function == "stop" else f"print({text}, file=sys.stderr)", "effect"
    )


@translates("stopifnot", "...")
def _stopifnot(given: Arguments) -> Value:
    tests = [logical(value) for _, value in given.dots()]
    codes = [test.atom if test.kind == "scalar" else f"{test.pandas}.all(axis=None, skipna=False)" for test in tests]
    return Value(f"assert {' and '.join(codes)}", "effect")


@translates("sprintf", "fmt ...")
def _sprintf(given: Arguments) -> Value:
    pattern, values = given.constant("fmt", ""), [value.expect("scalar") for value in _pieces(given)]
    kinds = [kind for kind in _CONVERSION.findall(pattern) if kind != "%"]
    if len(kinds) != len(values) or not set(kinds) <= set("sdifegEG"):
        raise Untranslatable("sprintf() is covered only with a %s, %d, %f, %e or %g for each value")
    codes = [
        f"r_text({v.code})" if kind == "s" and v.element != "text" else v.code
        for kind, v in zip(kinds, values, strict=True)
    ]
    return Value(f"{quoted(pattern)} % ({', '.join(codes)}{',' * (len(codes) == 1)})", "scalar", "text", complete=True)


def _pattern(given: Arguments) -> str:
    pattern, fixed = given.constant("pattern", ""), given.constant("fixed", False)
    if not fixed and not _PLAIN_PATTERN.fullmatch(pattern):
        raise Untranslatable("its regular expression may mean something else in Python")
    return quoted(re.escape(pattern) if fixed else pattern)


@translates("sub gsub", "pattern replacement x ... fixed")
def _substitute(given: Arguments) -> Value:
    x, pattern, new = given["x"].expect("vector"), _pattern(given), given.constant("replacement", "")
    if "\\" in new:
        raise Untranslatable("its replacement refers to the match")
    named = {"n": "1"} if given.function == "sub" else {}
    code = call(f"r_character({x.operand}).str.replace", pattern, quoted(new), named=named | {"regex": "True"})
    return Value(code, "vector", "text", complete=x.complete, rows=x.rows)


@translates("grep grepl", "pattern x ... value fixed")
def _grep(given: Arguments) -> Value:
    x = given["x"].expect("vector")
    found = f"{x.pandas}.str.contains({_pattern(given)}, na=False)"
    if given.function == "grepl":
        return Value(found, "vector", "flag", complete=True, rows=x.rows)
    if given.constant("value", False):
        return Value(f"list({x.pandas}[{found}])", "vector", "text", bare=True, complete=True)
    return Value(f"np.flatnonzero({found}) + 1", "vector", "number", bare=True, complete=True, counts=True)


@translates("setwd", "dir")
def _setwd(given: Arguments) -> Value:
    return Value(f"os.chdir(os.path.expanduser({given['dir'].expect('scalar').code}))", "effect")
