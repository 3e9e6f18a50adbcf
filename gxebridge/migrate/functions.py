"""The script's own functions, and lapply and its kin. A function is translated for the arguments that it gets."""

from dataclasses import replace
from functools import reduce

from gxebridge.migrate.calls import RULES, Arguments, matched, translates
from gxebridge.migrate.expressions import SCRIPT_FUNCTION, Expressions
from gxebridge.migrate.indexing import name_of
from gxebridge.migrate.statements import block, element_of, indented
from gxebridge.migrate.values import Untranslatable, Value, call, either
from gxebridge.models.rsyntax import EMPTY, Block, Call, Name, Node

_DEEPEST = 12  # blocks and calls within one another; beyond it, a function must be calling itself


def _parameters(function: Call) -> dict[str, Node]:
    formals = function.arguments[0]
    assert isinstance(formals, Call)
    found = {key or name_of(node): node if key else EMPTY for key, node in formals.named()}
    if "..." in found:
        raise Untranslatable("a function with ... is not covered")
    return found


def _define(
    context: Expressions, name: str, function: Call, arguments: dict[str, Value], scope: dict[str, Value]
) -> tuple[list[str], Value]:
    """The lines of a `def`, and what it returns."""
    if context.depth > _DEEPEST:
        raise Untranslatable("a function that calls itself is not covered")
    outer = {key: getattr(context, key) for key in ("variables", "outside", "returns", "prints", "depth", "mask")}
    own = {key: replace(value.held_in(context.spelt(key)), rows=object()) for key, value in arguments.items()}
    context.variables, context.outside = scope | own, scope
    context.returns, context.prints, context.depth, context.mask = [], False, context.depth + 1, None
    # Its seed can't be written into a function that may be called again.
    context.wants_stream |= context.seed is not None
    try:
        body, results = block(context, function.arguments[1], context.returns), context.returns
    finally:
        vars(context).update(outer)
    result = reduce(either, results, None) or Value("", "effect")
    header = f"def {name}({', '.join(map(context.spelt, arguments))}):"
    return [header, *indented(body)], replace(
        result, constant=None, rows=object(), item=result.item if result.kind in ("list", "effect") else None
    )


def _call(given: Arguments) -> Value:
    context = given.context
    function = context.value(Name(given.function)).expect("function")
    if (statement := function.constant) is None:
        raise Untranslatable("a function that is passed as an argument is not covered")
    pairs = given.dot_nodes()
    defaults = _parameters(statement.node)
    node = Call(given.function, tuple(value for _, value in pairs), tuple(key for key, _ in pairs))
    bound, rest = matched(node, list(defaults))
    if rest or any(isinstance(default, Name | Call) for key, default in defaults.items() if key not in bound):
        raise Untranslatable(f"{given.function}() is covered only with each argument given, or a constant by default")
    arguments = {key: context.value(bound.get(key, default)) for key, default in defaults.items()}
    scope = context.variables if context.script_variables is None else context.script_variables
    outer, context.script_variables = context.script_variables, scope
    try:
        lines, result = _define(context, function.code, statement.node, arguments, scope)
    finally:
        context.script_variables = outer
    if context.definitions.setdefault((statement.line, given.function), lines) != lines:
        raise Untranslatable(f"{given.function}() was translated for arguments of other types")
    return replace(result, code=call(function.code, *(value.code for value in arguments.values())))


RULES[SCRIPT_FUNCTION] = ([], _call)


def _applied(given: Arguments, values: Value) -> tuple[str, Value]:
    """A variable that runs over the values, and the function's result for it."""
    context, function = given.context, given.node("FUN")
    extra, context.seed = given.dot_nodes(), None
    if isinstance(function, Call) and function.function == "function":
        if len(names := list(_parameters(function))) != 1 or extra:
            raise Untranslatable(f"{given.function}() is covered only with a function of one argument")
        name, body = names[0], function.arguments[1]
    else:
        name = next(name for name in ("x", "each", "r.each") if name not in context.variables)
        keys = (None, *(key for key, _ in extra))
        body = Call(name_of(function), (Name(name), *(node for _, node in extra)), keys)
    element = element_of(values, context.spelt(name))
    if isinstance(body, Block) and (
        len(body.arguments) != 1 or getattr(body.arguments[0], "function", "") in ("if", "return")
    ):
        assert isinstance(function, Call)
        own = context.spelt(f"for.each.{name}.in.line.{body.statements[0].line if body.statements else 0}")
        lines, result = _define(context, own, function, {name: element}, context.variables)
        if context.in_comprehension:
            raise Untranslatable("a long function within another one is not covered")
        context.hoisted += lines
        found = replace(result, code=call(own, element.code))
    else:
        outer = context.variables, context.in_comprehension
        context.variables, context.in_comprehension = context.variables | {name: element}, True
        try:
            found = context.value(body.arguments[0] if isinstance(body, Block) else body)
        finally:
            context.variables, context.in_comprehension = outer
    context.seed = None
    if found.kind == "effect":
        raise Untranslatable(f"{given.function}() is not covered for what a function prints; use a for loop")
    return element.code, found


@translates("lapply sapply", "X FUN ...")
@translates("apply", "X MARGIN FUN ...")
def _apply(given: Arguments) -> Value:
    values, matrix = given["X"], given.function == "apply"
    if matrix:
        if (margin := given.constant("MARGIN", 0)) not in (1, 2):
            raise Untranslatable("apply() is covered only over rows or columns")
        values = Value(values.expect("matrix", "table").pandas + ".T" * (margin == 1), "table", values.element)
    each, result = _applied(given, values)
    if values.kind == "table" or (values.kind == "list" and values.element == "text"):
        code, keys = f"{{r_name: {result.code} for r_name, {each} in {values.atom}.items()}}", "text"
    else:
        code, keys = f"[{result.code} for {each} in {values.listed}]", "any"
    if given.function == "lapply":
        return Value(code, "list", keys, bare=keys == "any", item=result)
    # sapply names its results after a vector of text.
    names = values.listed if values.kind != "list" and keys == "any" and values.element == "text" else ""
    if result.expect("scalar", "vector").kind == "scalar":
        return Value(call("pd.Series", code, *[names] * bool(names)), "vector", result.element)
    code = f"r_cbind({'*' * (keys == 'any')}{code})" + f'.set_axis({names}, axis="columns")' * bool(names)
    return Value(code, "matrix", result.element)


@translates("suppressWarnings suppressMessages")
def _quietly(given: Arguments) -> Value:
    return given["x"]


@translates("do.call", "what args")
def _do_call(given: Arguments) -> Value:
    function, parts = name_of(given.node("what")), given["args"].expect("list")
    if function not in ("rbind", "cbind") or parts.item is None:
        raise Untranslatable("do.call() is covered only with rbind and cbind")
    item = parts.item.expect("vector", "matrix", "table")
    code = f"r_{function}({parts.code if parts.element == 'text' else '*' + parts.listed})"
    return Value(code, "table" if item.kind == "table" else "matrix", item.element, filtered=item.filtered)
