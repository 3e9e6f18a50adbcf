"""The script's own functions, and lapply and its kin. A function is translated for the arguments that it gets."""

from dataclasses import dataclass, replace
from functools import reduce

from gxebridge.models.rsyntax import EMPTY, Block, Call, Name, Node, walk
from gxebridge.scripts.translate.calls import RULES, SCRIPT_FUNCTION, Arguments, Rule, call_of, name_of, translates
from gxebridge.scripts.translate.context import Context, Function
from gxebridge.scripts.translate.python_code import Lines, call, indented
from gxebridge.scripts.translate.statements import DEEPEST, block
from gxebridge.scripts.translate.values import Untranslatable, Value, either, element_of

_STATEMENTS = ("if", "return", "for", "while", "<-", "{")


@dataclass(frozen=True)
class _Body:
    lines: Lines
    result: Value


@dataclass(frozen=True)
class _Applied:
    variable: str  # runs over the values
    result: Value


def _parameters(function: Call) -> dict[str, Node]:
    """Each one's default. `...` is left out, so a call that passes anything to it is refused."""
    formals = function.arguments[0]
    assert isinstance(formals, Call)
    return {key or name_of(node): node if key else EMPTY for key, node in formals.named() if node != Name("...")}


def _body(context: Context, function: Call, arguments: dict[str, Value], scope: dict[str, Value]) -> _Body:
    if context.depth > DEEPEST:
        raise Untranslatable("a function that calls itself is not covered")
    parameters = {
        name: value if value.kind == "function" else value.changed(context.spelt(name), rows=object())
        for name, value in arguments.items()
    }
    # Its seed can't be written into a function that may be called again.
    context.wants_stream |= context.seed is not None
    writes = set(context.trace.writes)
    inside = {"returns": [], "prints": False, "in_loop": False, "depth": context.depth + 1, "mask": None}
    with context.setting(variables=scope | parameters, outside=scope, hidden=context.hidden, **inside):
        lines = block(context, function.arguments[1], gives_result=True)
        result = reduce(either, context.returns, None) or Value("", "effect")
    context.trace.writes = {name for name in context.trace.writes if name in writes or " " in name}
    item = result.item if result.kind in ("list", "effect") else None
    return _Body(lines, result.changed("", rows=object(), item=item))


def _definition(context: Context, name: str, parameters: list[str], body: Lines) -> Lines:
    return [f"def {name}({', '.join(map(context.spelt, parameters))}):", *indented(body)]


def _call(given: Arguments) -> Value:
    context = given.context
    function = context.value(Name(given.function)).expect("function").known
    assert isinstance(function, Function)
    defaults = _parameters(function.node)
    matched = Arguments.of(call_of(given.function, given.dot_nodes()), list(defaults), context)
    arguments = {}
    for name, default in defaults.items():
        if name in matched:
            arguments[name] = matched.partial(name)
            if arguments[name].kind == "function" and arguments[name].known.is_inner:
                raise Untranslatable("it hands on a function that is defined within another")
        elif any(isinstance(part, Name) and part.text in defaults for part in walk(default)):
            raise Untranslatable(f"the default of {name} in {function.name}() depends on another argument")
        elif default != EMPTY:
            arguments[name] = context.value(default)
        elif Name(name) in walk(function.node.arguments[1]):
            raise Untranslatable(f"{function.name}() is covered only with its argument {name}")
    matched.check_all_read()
    scope = dict(context.variables) if context.script_variables is None else context.script_variables
    with context.setting(script_variables=scope, place=function.place):
        body = _body(context, function.node, arguments, dict(context.variables) if function.is_inner else scope)
    passed = {name: value for name, value in arguments.items() if value.kind != "function"}
    name = _version(context, function, list(passed), body.lines)
    return replace(body.result, code=call(name, *(value.code for value in passed.values())))


RULES[SCRIPT_FUNCTION] = Rule(("...",), _call)


def _version(context: Context, function: Function, parameters: list[str], body: Lines) -> str:
    """The name of the `def` with this body. Arguments of other types get a `def` of their own."""
    versions = context.definitions.get(function, ())
    for number in range(len(versions) + 1):
        name = context.spelt(f"{function.name}.version.{number + 1}" if number else function.name)
        lines = _definition(context, name, parameters, body)
        if number == len(versions):
            context.definitions[function] = (*versions, lines)
        elif lines == versions[number]:
            break
    return name


def _applied(given: Arguments, values: Value) -> _Applied:
    context = given.context
    function, extra = given.node("FUN"), given.dot_nodes()
    context.seed = None
    if isinstance(function, Call) and function.function == "function":
        names = list(_parameters(function))
        if len(names) != 1 or extra:
            raise Untranslatable(f"{given.function}() is covered only with a function of one argument")
        name, body = names[0], function.arguments[1]
    else:
        name = next(name for name in ("x", "each", "r.each", "r.inner") if name not in context.variables)
        body = call_of(name_of(function), [(None, Name(name)), *extra])
    element = element_of(values, context.spelt(name))
    if isinstance(body, Block) and len(body.arguments) == 1:
        only = body.arguments[0]
        body = body if isinstance(only, Call) and only.function in _STATEMENTS else only
    if isinstance(body, Block):
        assert isinstance(function, Call)
        result = _hoisted(context, function, name, element)
    else:
        scope = dict(context.variables) if context.script_variables is None else context.script_variables
        variables = context.variables | {name: element}
        with context.setting(variables=variables, script_variables=scope, in_comprehension=True):
            result = context.partial_value(body)
    context.seed = None
    if result.kind == "effect":
        if result.code.startswith("raise "):
            raise Untranslatable(f"{given.function}() is not covered with stop()")
        result = Value(result.code, "unknown", lost=context.place)
    return _Applied(element.code, result)


def _hoisted(context: Context, function: Call, parameter: str, element: Value) -> Value:
    """The call of a `def` that goes before the statement."""
    if context.in_comprehension:
        raise Untranslatable("a long function within another one is not covered")
    scope = dict(context.variables)
    with context.setting(script_variables=context.script_variables or scope):
        body = _body(context, function, {parameter: element}, scope)
    name = context.spelt(f"for.each.{parameter}.in.line.{context.place.line}")
    while any(line.startswith(f"def {name}(") for line in context.hoisted):
        name += "_"
    context.hoisted += _definition(context, name, [parameter], body.lines)
    return replace(body.result, code=call(name, element.code))


@translates("lapply", "X FUN ...")
@translates("mclapply", "X FUN ... mc.cores mc.preschedule")
def _lapply(given: Arguments) -> Value:
    given.ignore("mc.cores", "mc.preschedule")
    return _mapped(given, given["X"])


def _mapped(given: Arguments, values: Value) -> Value:
    applied = _applied(given, values)
    each, result = applied.variable, applied.result
    results = Value("", "list", item=result, lost=result.lost)
    if values.kind == "table" or (values.kind == "list" and values.element == "text"):
        return results.changed(f"{{r_name: {result.code} for r_name, {each} in {values.atom}.items()}}", element="text")
    may_be_a_factor = values.kind == "vector" and values.element == "any" and not values.bare
    code = f"[{result.code} for {each} in {call('r_elements', values.code) if may_be_a_factor else values.listed}]"
    if not values.bare and values.kind != "scalar":
        return results.changed(call("r_named_like", code, values.code))
    return results.changed(code, bare=True)


@translates("sapply", "X FUN ... simplify USE.NAMES")
@translates("vapply", "X FUN FUN.VALUE ... USE.NAMES")
def _sapply(given: Arguments) -> Value:
    given.ignore("FUN.VALUE")
    values = given["X"]
    results = _mapped(given, values)
    if given.constant("USE.NAMES", True) and values.kind in ("scalar", "vector") and values.element != "number":
        results = results.changed(call("r_named_by_text", results.code, values.listed), bare=False)
    return _simplified(results) if given.constant("simplify", True) else results


@translates("apply", "X MARGIN FUN ...")
def _apply(given: Arguments) -> Value:
    matrix = given["X"].expect("matrix", "table")
    margin = given.constant("MARGIN", 0)
    if margin not in (1, 2):
        raise Untranslatable("apply() is covered only over rows or columns")
    results = _mapped(given, Value(f"{matrix.pandas}.T" if margin == 1 else matrix.pandas, "table", matrix.element))
    item = results.item
    if item and item.kind == "list":
        return results.changed(f"r_values({results.code})", bare=True, element="any")
    return _simplified(results)


def _simplified(results: Value) -> Value:
    item = results.item
    assert item is not None
    if item.kind not in ("scalar", "vector", "matrix"):
        return results if item.lost else replace(results, kind="unknown")
    if item.kind == "scalar":
        return Value(f"r_simplify({results.code})", "vector", item.element)
    return Value(f"r_side_by_side({results.code})", "matrix", item.element)


@translates("suppressWarnings suppressMessages")
def _quietly(given: Arguments) -> Value:
    return given.context.partial_value(given.node("x"))


@translates("do.call", "what args")
def _do_call(given: Arguments) -> Value:
    function, parts = name_of(given.node("what")), given.node("args")
    if isinstance(parts, Call) and parts.function == "list":
        return given.context.partial_value(call_of(function, parts.named()))
    return _bound(function, given.context.value(parts).expect("list"))


def _bound(function: str, parts: Value) -> Value:
    if function not in ("rbind", "cbind") or parts.item is None:
        raise Untranslatable("do.call() is covered only with rbind and cbind, or with its list written out")
    item = parts.item.expect("scalar", "vector", "matrix", "table")
    is_table = item.kind == "table"
    code = call(f"r_{function}", f"*r_arguments({parts.code})", named={} if is_table else {"matrix": "True"})
    return Value(code, "table" if is_table else "matrix", item.element, filtered=item.filtered, groups=item.groups)
