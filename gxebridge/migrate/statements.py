"""Assignments, loops and branches, and what becomes of a statement that has no translation."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace

from gxebridge.migrate import tables
from gxebridge.migrate.expressions import PACKAGES, Expressions
from gxebridge.migrate.indexing import name_of
from gxebridge.migrate.printing import shown
from gxebridge.migrate.values import ARRAYS, Untranslatable, Value, either, quoted
from gxebridge.models.rsyntax import Block, Call, Name, Node, Statement, walk

Lines = list[str]
Returns = list[Value] | None  # collects a function's results, where the last statement gives one
NOT_TRANSLATED = "NOT TRANSLATED"
_HELPERS = {"Matrix", "ape", "tidyverse", "lattice", "ggplot2", "bayesplot"}  # they mask nothing that we translate
_COSMETIC = {"mc.cores", "digits", "width", "warn", "max.print"}
_SETS_ANYTHING = {"source", "sys.source", "load", "eval", "assign", "list2env"}
_BY_REFERENCE = re.compile(r":=|%<>%|set(names|DT|key|order|attr)?")
_NOT_RANDOM = {"plot", "hist", "library", "require", "str", "pdf", "png", "par", "dev.off", "saveRDS"}


def indented(lines: Lines) -> Lines:
    if not any(line.strip() and not line.lstrip().startswith("#") for line in lines):
        lines = [*lines, "pass"]
    return [f"    {line}" if line else "" for line in lines]


def commented(text: str) -> Lines:
    return [f"# {line}".rstrip() for line in text.replace("\0", "").splitlines()]


def block(context: Expressions, body: Node, returns: Returns = None) -> Lines:
    assert isinstance(body, Block)
    lines = []
    for statement in body.statements:
        lines += [line.replace("\0", "") for line in statement.before]
        lines += _attempt(context, statement, returns if statement is body.statements[-1] else None)
    return [*lines, *(line.replace("\0", "") for line in body.closing)]


def _attempt(context: Expressions, statement: Statement, returns: Returns) -> Lines:
    outer = context.line, context.needs, context.hoisted
    context.line, context.needs, context.hoisted = statement.line, {}, []
    before = context.saved()
    try:
        lines = _statement(context, statement, returns)
        lines = [*context.hoisted, *lines]
    except Untranslatable as error:
        if context.outside is not None:  # a function is translated whole or not at all
            context.line, context.needs, context.hoisted = outer[0], outer[1] | context.needs, outer[2]
            raise Untranslatable(f"in line {statement.line}, {error}") from None
        needs = context.needs
        context.restore(before)
        context.needs = needs
        lines = _left_out(context, statement, f"it needs {next(iter(needs))}" if needs else str(error))
    stops = [
        _stop(statement, f"needs {name}, but line {line} was not translated")
        for name, line in context.needs.items()
        if line not in context.stops
    ]
    context.stops.update(context.needs.values() if not context.depth else ())
    context.line, context.needs, context.hoisted = outer
    return [*stops, *lines]


def _stop(statement: Statement, problem: str) -> str:
    message = f"Line {statement.line} of the R script {problem}. Write that line in Python, then remove this stop."
    return f"raise SystemExit({quoted(message)})"


def _assigned(context: Expressions, node: Node, arrows: tuple[str, ...], seen: set[str]) -> Iterator[str]:
    """The variables that running this may change."""
    if isinstance(node, Name | Call):
        name = node.text if isinstance(node, Name) else node.function
        if name not in seen and (own := context.variables.get(name)) and own.kind == "function" and own.constant:
            yield from _assigned(context, own.constant.node, arrows, seen | {name})
    if not isinstance(node, Call):
        return
    if node.function in arrows:
        target = node.arguments[0]
        while isinstance(target, Call) and target.arguments:
            target = target.arguments[0]
        yield from [name_of(target)] if isinstance(target, Name | str) else []
    for argument in node.arguments:
        yield from _assigned(context, argument, ("<<-",) if node.function == "function" else arrows, seen)


def _left_out(context: Expressions, statement: Statement, reason: str) -> Lines:
    node, origin = statement.node, min(context.needs.values(), default=statement.line)
    parts = list(walk(node))
    called = {part.function.rpartition("::")[2] for part in parts if isinstance(part, Call)}
    changed = set(_assigned(context, node, ("<-", "<<-", "for"), set()))
    if called & _SETS_ANYTHING:
        changed |= set(context.variables)
    if called & {"data"} or any(map(_BY_REFERENCE.fullmatch, called)):
        changed |= {part.text for part in parts if isinstance(part, Name) and part.text in context.variables}
    context.hidden = statement.line if called & {*_SETS_ANYTHING, "attach", "data"} else context.hidden
    context.spoiled = statement.line if "options" in called else context.spoiled
    context.seed = context.seed if isinstance(node, Call) and node.function in _NOT_RANDOM else None
    whole = isinstance(node, Call) and node.function == "<-" and isinstance(node.arguments[0], Name)
    for name in changed:
        known = None if whole else context.variables.get(name)
        context.variables[name] = replace(known or Value(context.spelt(name), "unknown"), lost=origin)
    context.remark(f"not translated, as {reason}: {statement.source.splitlines()[0].strip()}")
    lines = commented(f"{NOT_TRANSLATED} (line {statement.line}), as {reason}:\n{statement.source}")
    if context.depth and {Name("break"), Name("next")} & {part for part in parts if isinstance(part, Name)}:
        lines.append(_stop(statement, "steers this loop, but was not translated"))
    return lines


def _statement(context: Expressions, statement: Statement, returns: Returns) -> Lines:
    node = statement.node
    function = node.function if isinstance(node, Call) else ""
    if node in (Name("break"), Name("next")):
        return ["break" if node == Name("break") else "continue"]
    if isinstance(node, Call):
        if function == "{":
            return block(context, node, returns)
        if function == "if":
            return _branches(context, node, returns)
        if function.startswith("suppress") and len(node.arguments) == 1:
            return _statement(context, replace(statement, node=node.arguments[0]), returns)
        if function == "return" and context.outside is not None and len(node.arguments) == 1:
            return _result(context.value(node.arguments[0]), context.returns)
        if function == "(" and isinstance(inner := node.arguments[0], Call) and inner.function == "<-":
            lines = _statement(context, replace(statement, node=inner), None)
            return lines + _statement(context, replace(statement, node=inner.arguments[0]), returns)
        if function == "<-":
            lines = _assignment(context, statement, *node.arguments)
            if returns is not None:
                lines += _result(Value("", "effect", item=context.value(node.arguments[0])), returns)
            return lines
        if function in _COMMANDS:
            return _COMMANDS[function](context, node)
    value = context.value(node)
    if returns is not None:
        return _result(value, returns)
    if value.kind == "effect":
        return [] if value.code.isidentifier() else [value.code]
    if value.kind in ("unknown", "function"):
        value.expect(*ARRAYS)
    return [shown(value) if context.prints else value.code]


def _result(value: Value, returns: list[Value]) -> Lines:
    returns.append(value)
    if value.kind != "effect":
        return [f"return {value.code}"]
    lines = [value.code] if value.code and not (value.item and value.item.code == value.code) else []
    if value.code.startswith("raise "):
        returns.pop()
        return lines
    return [*lines, f"return {value.item.code}" if value.item else "return"]


def _assignment(context: Expressions, statement: Statement, target: Node, source: Node) -> Lines:
    while isinstance(target, Call) and target.arguments:  # f(x, i) <- v is x <- `f<-`(x, i, value = v)
        keys = (*(key for key, _ in target.named()), "value")
        source, target = Call(f"{target.function}<-", (*target.arguments, source), keys), target.arguments[0]
    name = name_of(target)
    if isinstance(source, Call) and source.function == "function":
        if context.depth:
            raise Untranslatable("a function is covered only at the top level of the script")
        context.variables[name] = Value(context.spelt(name), "function", constant=replace(statement, node=source))
        context.functions[statement.line, name] = statement
        return [f"\0{statement.line} {name}"]
    lines = []
    if isinstance(source, Call) and source.function == "<-":
        lines, source = _assignment(context, statement, *source.arguments), source.arguments[0]
    value = context.value(source)
    if value.kind == "effect" and value.item and not value.code.startswith("print("):
        value = replace(value.item, code=value.code)
    if value.kind in ("effect", "function"):
        raise Untranslatable(f"it keeps the value of {'a function' if value.kind == 'function' else 'a command'}")
    if value.kind == "vector" and value.bare and value.element == "number" and not value.counts:
        value = replace(value, code=value.pandas, bare=False)
    borrowed = name in (outside := context.outside or {}) and context.variables[name] is outside[name]
    if borrowed and re.search(rf"\b{context.spelt(name)}\b", value.code):
        raise Untranslatable(f"it changes its own copy of {name}, which Python would not find")
    item = value.item if value.kind == "list" else None  # a summary's fit may be replaced later
    context.variables[name] = replace(value.held_in(context.spelt(name)), item=item)
    return [*lines, f"{context.spelt(name)} = {value.code}"]


def _merge(context: Expressions, others: dict[str, Value]) -> None:
    """The variables as they may be after one path or the other."""
    for name in [*context.variables, *others]:
        merged = either(context.variables.get(name), others.get(name))
        assert merged is not None
        context.variables[name] = merged


def _branches(context: Expressions, node: Call, returns: Returns) -> Lines:
    test = context.value(node.arguments[0]).expect("scalar")
    before, seed = dict(context.variables), context.seed
    context.depth += 1
    lines = [f"if {test.code}:", *indented(block(context, node.arguments[1], returns))]
    after, context.variables, used, context.seed = context.variables, before, context.seed != seed, seed
    if len(node.arguments) == 3:
        other = block(context, node.arguments[2], returns)
        chained = other and other[0].startswith("if ") and all(re.match(r" |el|$", line) for line in other[1:])
        lines += [f"el{other[0]}", *other[1:]] if chained else ["else:", *indented(other)]
    context.depth -= 1
    context.seed = None if used or context.seed != seed else seed
    _merge(context, after)
    return lines


def element_of(values: Value, code: str) -> Value:
    """What a loop over a vector, a list or a table's columns gets each time."""
    if values.expect("scalar", "vector", "list", "table").kind == "table":
        return Value(code, "vector", rows=values.rows)
    if values.kind != "list":
        return Value(code, "scalar", values.element, complete=values.complete, counts=values.counts)
    return replace((values.item or Value("", "unknown")).held_in(code), rows=object())


def _loop(context: Expressions, node: Call) -> Lines:
    name, values = name_of(node.arguments[0]), context.value(node.arguments[1]).expect("scalar", "vector", "list")
    context.depth, context.seed, prints = context.depth + 1, None, context.prints
    context.prints = False
    # A pass sees what the pass before it left, so it is tried until what is known settles.
    for _ in range(3):
        start = context.saved()
        before = dict(context.variables)
        context.variables[name] = element_of(values, context.spelt(name))
        lines = block(context, node.arguments[2])
        _merge(context, before)
        end, merged = context.saved(), context.variables
        context.restore(start | {"variables": {key: merged[key] for key in before}, "seeded": context.seeded})
    context.restore(end)
    context.depth, context.seed, context.prints = context.depth - 1, None, prints
    return [f"for {context.spelt(name)} in {values.listed}:", *indented(lines)]


def _set_seed(context: Expressions, node: Call) -> Lines:
    if len(node.arguments) != 1:
        raise Untranslatable("set.seed() is covered only with R's usual generator")
    seed = context.value(node.arguments[0]).expect("scalar")
    context.seeded, context.seed = True, "r_seed" if seed.constant is None else seed.code
    if context.one_stream:
        return [f"r_set_seed({seed.code})"]
    return [f"r_seed = {seed.code}"] if seed.constant is None else []


def _library(context: Expressions, node: Call) -> Lines:
    if len(node.arguments) != 1 or name_of(node.arguments[0]) not in {*PACKAGES, *_HELPERS}:
        raise Untranslatable("gxebridge does not mirror that package")
    return []


def _options(context: Expressions, node: Call) -> Lines:
    if not all(key in _COSMETIC or (key, value) == ("stringsAsFactors", False) for key, value in node.named()):
        raise Untranslatable("that option may change R's results")
    return []


def _data(context: Expressions, node: Call) -> Lines:
    lines, given = [], dict(node.named())
    for name in (name_of(value) for key, value in node.named() if key is None):
        package = given.get("package", tables.DATA_SETS.get(name))
        if not isinstance(package, str) or given.keys() - {None, "package"}:
            raise Untranslatable(f"data() needs the package of {name}")
        value = tables.data_set(name, package)
        context.variables[name] = value.held_in(context.spelt(name))
        lines.append(f"{context.spelt(name)} = {value.code}")
    return lines


_COMMANDS: dict[str, Callable[[Expressions, Call], Lines]] = {
    "for": _loop,
    "set.seed": _set_seed,
    "library": _library,
    "require": _library,
    "options": _options,
    "data": _data,
    "rm": lambda context, node: [],
    "quit": lambda context, node: ["raise SystemExit"],
    "q": lambda context, node: ["raise SystemExit"],
}
