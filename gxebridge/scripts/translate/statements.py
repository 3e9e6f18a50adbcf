"""Assignments, loops and branches."""

import re
from collections.abc import Callable
from dataclasses import replace

from gxebridge.errors import InputError
from gxebridge.models.rsyntax import Block, Call, Name, Node, Statement, parse_script
from gxebridge.scripts.translate.calls import Arguments, call_of, name_of
from gxebridge.scripts.translate.commands import COMMANDS
from gxebridge.scripts.translate.context import Context, Function
from gxebridge.scripts.translate.documents import read_source
from gxebridge.scripts.translate.effects import Effects
from gxebridge.scripts.translate.expressions import piped
from gxebridge.scripts.translate.omissions import left_out
from gxebridge.scripts.translate.python_code import Lines, commented, indented
from gxebridge.scripts.translate.rules.printing import shown
from gxebridge.scripts.translate.rules.saved import load
from gxebridge.scripts.translate.values import ARRAYS, Lacking, Place, Untranslatable, Value, either, element_of

DEFINITION = "\0"  # and a function's number: the place of its `def`, which is known only once it has been called
DEEPEST = 16  # blocks, calls and sourced files within one another; beyond it, something must be calling itself
_PASSES = 3
_WRAPPERS = ("suppressWarnings", "suppressMessages", "suppressPackageStartupMessages", "withAutoprint", "system.time")


def block(context: Context, body: Node, *, gives_result: bool = False) -> Lines:
    """With `gives_result`, its last statement is that of a function."""
    assert isinstance(body, Block)
    lines = []
    for statement in body.statements:
        lines += translated(context, statement, gives_result=gives_result and statement is body.statements[-1])
    return [*lines, *comments(body.closing)]


def comments(lines: tuple[str, ...]) -> Lines:
    return [line.replace(DEFINITION, "") for line in lines]


def translated(context: Context, statement: Statement, *, gives_result: bool = False) -> Lines:
    with context.setting(place=replace(context.place, line=statement.line), hoisted=[], target=""):
        before = context.snapshot()
        try:
            lines = _statement(context, statement, gives_result=gives_result)
            return [*comments(statement.before), *context.hoisted, *lines]
        except RecursionError:
            error = Untranslatable("it has too many parts within one another")
        except Untranslatable as refusal:
            error = refusal
        context.restore(before)
        return [*comments(statement.before), *_omitted(context, statement, error, gives_result=gives_result)]


def _omitted(context: Context, statement: Statement, error: Untranslatable, *, gives_result: bool) -> Lines:
    """A statement that steers its loop or its function takes that with it."""
    effects = Effects(statement.node, context.variables)
    in_function = context.outside is not None
    is_result = in_function and (gives_result or getattr(statement.node, "function", "") == "return")
    steers_function = effects.reaches_beyond_its_function or (effects.returns and not is_result)
    if (context.in_loop and effects.leaves_its_loop) or (in_function and steers_function):
        is_placed = isinstance(error, Lacking) or str(error).startswith("in line")
        raise error if is_placed else Untranslatable(f"in {context.place}, {error}")
    lines = left_out(context, statement, error)
    if is_result:
        origin = error.origin if isinstance(error, Lacking) else context.place
        context.returns.append(Value("", "unknown", lost=origin))
        lines.append("return NotImplemented")
    return lines


def _statement(context: Context, statement: Statement, *, gives_result: bool) -> Lines:
    def instead(node: Node, *, gives_result: bool = gives_result) -> Lines:
        return _statement(context, replace(statement, node=node), gives_result=gives_result)

    node = statement.node
    if node in (Name("break"), Name("next")) and context.in_loop:
        return ["break" if node == Name("break") else "continue"]
    if not isinstance(node, Call) or node.function in context.variables:
        return _expression(context, node, gives_result=gives_result)
    function = node.function.removeprefix("base::")
    first = node.arguments[0] if node.arguments else None
    if function == "{":
        return block(context, node, gives_result=gives_result)
    if function == "if":
        return _branches(context, node, gives_result=gives_result)
    if function in _WRAPPERS and first is not None:
        with context.setting(prints=context.prints and function != "system.time"):
            return instead(first)
    if function == "return" and context.outside is not None and len(node.arguments) < 2:
        return _result(context, context.partial_value(Name("NULL") if first is None else first))
    if function == "%<>%":
        return instead(Call("<-", (node.arguments[0], piped(*node.arguments))))
    if function == "(" and isinstance(first, Call) and first.function == "<-":
        return instead(first, gives_result=False) + instead(first.arguments[0])
    if function == "<-":
        lines = _assignment(context, statement, *node.arguments)
        if gives_result:
            lines += _result(context, Value("", "effect", item=context.partial_value(node.arguments[0])))
        return lines
    if function in _CONTROLS or function in COMMANDS:
        return (_CONTROLS | COMMANDS)[function](context, node)
    return _expression(context, node, gives_result=gives_result)


def _expression(context: Context, node: Node, *, gives_result: bool) -> Lines:
    value = context.partial_value(node)
    if gives_result:
        return _result(context, value)
    if value.kind == "effect":
        return [] if value.code.isidentifier() or not value.code else [value.code]
    if value.lost or not context.prints:
        return [value.code]
    if value.kind == "function":
        value.expect(*ARRAYS)
    return [shown(value.entire())]


def _result(context: Context, value: Value) -> Lines:
    if value.code.startswith("raise "):
        return [value.code]
    context.returns.append(value)
    if value.kind != "effect":
        return [f"return {value.code}"]
    if value.item is None:
        return [value.code, "return"] if value.code else ["return"]
    return [*([] if value.code in ("", value.item.code) else [value.code]), f"return {value.item.code}"]


def _assignment(context: Context, statement: Statement, target: Node, source: Node) -> Lines:
    if isinstance(source, Call) and source.function == "<-":  # a <- b <- value
        inner_target, inner_source = source.arguments
        first = _assignment(context, statement, inner_target, inner_source)
        return first + _assignment(context, statement, target, inner_target)
    if isinstance(source, Call) and source.function == "if" and len(source.arguments) == 3:
        test, *choices = source.arguments
        blocks = [_assigning(target, choice) for choice in choices]
        return _branches(context, Call("if", (test, *blocks)), gives_result=False)
    while isinstance(target, Call) and target.arguments:  # f(x, i) <- v is x <- `f<-`(x, i, value = v)
        source = call_of(f"{target.function}<-", [*target.named(), ("value", source)])
        target = target.arguments[0]
    name = name_of(target)
    if isinstance(source, Call) and source.function == "function":
        return _definition(
            context, Function(name, source, context.place, statement.source, is_inner=context.outside is not None)
        )
    if isinstance(source, Call) and source.function == "load":
        return load(context, source, names_into=name)
    lines = []
    context.target = name
    value = context.partial_value(source)
    if value.kind == "effect" and value.item and not value.code.startswith("print("):
        value = value.item.held_in(value.code)
    if value.kind == "function" or (value.kind == "effect" and not context.trace.fits):
        raise Untranslatable(f"it keeps the value of {'a function' if value.kind == 'function' else 'a command'}")
    if value.kind == "effect":  # of a function that is called for its fits
        value = Value(value.code, "unknown", "data")
    if value.kind == "vector" and value.bare and value.element == "number" and not value.counts:
        value = replace(value, code=value.pandas, bare=False)
    if value.kind != "list":  # a summary's fit may be replaced later
        value = replace(value, item=None)
    outside = context.outside or {}
    is_borrowed = name in outside and context.variables[name] is outside[name]
    if is_borrowed and re.search(rf"(?<![\w.\"]){context.spelt(name)}\b(?![\"=])", value.code):
        # R starts from the script's variable, where Python would look only for the function's own.
        lines.append(f'{context.spelt(name)} = globals()["{context.spelt(name)}"]')
        if context.in_loop or outside is not context.script_variables:
            raise Untranslatable(f"it changes its own copy of {name}, which Python would not find")
    return [*lines, context.define(name, value)]


def _assigning(target: Node, branch: Node) -> Block:
    """The branch, with its value going into the target."""
    assert isinstance(branch, Block)
    if not branch.statements:
        raise Untranslatable("it takes the value of an empty branch")
    *steps, last = branch.statements
    steps.append(replace(last, node=Call("<-", (target, last.node))))
    return Block("{", tuple(step.node for step in steps), statements=tuple(steps))


def _definition(context: Context, function: Function) -> Lines:
    context.variables[function.name] = Value(context.spelt(function.name), "function", known=function)
    context.trace.steers |= not function.is_inner
    if function not in context.functions:
        context.functions.append(function)
    return [f"{DEFINITION}{context.functions.index(function)}"]


def _merge(context: Context, others: dict[str, Value]) -> None:
    """The variables as they may be after one path or the other."""
    for name in [*context.variables, *others]:
        merged = either(context.variables.get(name), others.get(name))
        assert merged is not None
        context.variables[name] = merged


def _branches(context: Context, node: Call, *, gives_result: bool) -> Lines:
    test = context.value(node.arguments[0]).expect("scalar")
    before = dict(context.variables)
    seed = context.seed
    with context.setting(depth=context.depth + 1):
        lines = [f"if {test.code}:", *indented(block(context, node.arguments[1], gives_result=gives_result))]
        after, context.variables = context.variables, before
        seed_after, context.seed = context.seed, seed
        if len(node.arguments) == 3:
            other = block(context, node.arguments[2], gives_result=gives_result)
            is_chain = other and other[0].startswith("if ") and all(re.match(r" |elif |else:|$", x) for x in other[1:])
            lines += [f"el{other[0]}", *other[1:]] if is_chain else ["else:", *indented(other)]
    context.seed = seed if seed == seed_after == context.seed else None
    _merge(context, after)
    return lines


def _repeated(context: Context, translate_pass: Callable[[], Lines]) -> Lines:
    """A pass sees what the pass before it left, so it is tried until what is known settles."""
    context.seed = None
    with context.setting(depth=context.depth + 1, prints=False, in_loop=True):
        for _ in range(_PASSES):
            start = context.snapshot()
            before = dict(context.variables)
            lines = translate_pass()
            _merge(context, before)
            end = context.snapshot()
            carried = {name: context.variables[name] for name in before}
            context.restore(start | {"variables": carried} | {key: end[key] for key in ("seeded", "stale", "spoiled")})
        context.restore(end)
    context.seed = None
    return lines


def _for(context: Context, node: Call) -> Lines:
    name = name_of(node.arguments[0])
    values = context.value(node.arguments[1]).expect("scalar", "vector", "list")

    def one_pass() -> Lines:
        context.define(name, element_of(values, context.spelt(name)))
        return [f"for {context.spelt(name)} in {values.listed}:", *indented(block(context, node.arguments[2]))]

    return _repeated(context, one_pass)


def _while(context: Context, node: Call) -> Lines:
    def one_pass() -> Lines:
        test = context.value(node.arguments[0]).expect("scalar").code if node.function == "while" else "True"
        return [f"while {test}:", *indented(block(context, node.arguments[-1]))]

    return _repeated(context, one_pass)


def _try(context: Context, node: Call) -> Lines:
    given = Arguments.of(node, ("expr", "silent"), context)
    body = given.node("expr")
    given.ignore("silent")
    given.check_all_read()
    before = dict(context.variables)
    with context.setting(depth=context.depth + 1):
        lines = _statement(context, Statement(body, context.place.line, ""), gives_result=False)
    _merge(context, before)
    return ["try:", *indented(lines), "except (Exception, SystemExit) as r_error:", *indented(["r_go_on(r_error)"])]


def _source(context: Context, node: Call) -> Lines:
    """The file's statements take the place of the call."""
    given = Arguments.of(node, ("file", "local", "echo", "encoding"), context)
    name = given["file"].expect("scalar")
    given.ignore("local", "echo", "encoding")
    given.check_all_read()
    context.reading(name)
    path = context.file_at_hand(name)
    if path is None:
        raise Untranslatable(
            f"its file is not found from {context.folders[0]}" if name.known else "its path is computed"
        )
    if context.outside is not None or context.depth > DEEPEST or context.place.file == path.name:
        raise Untranslatable("source() is not covered within a function, or of a file that sources itself")
    try:
        script = parse_script(read_source(path).code, path.name)
    except InputError as error:
        raise Untranslatable(str(error).splitlines()[0].removesuffix(". Correct it in R.")) from None
    with context.setting(place=Place(path.name, 0), prints=False, depth=context.depth + 1):
        return [*commented(f"From {name.known}:"), *block(context, script), *commented(f"End of {name.known}")]


_CONTROLS: dict[str, Callable[[Context, Call], Lines]] = {
    "for": _for,
    "while": _while,
    "repeat": _while,
    "try": _try,
    "source": _source,
}
