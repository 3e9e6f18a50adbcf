"""Data frames: made, filtered, extended and joined."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial, reduce

from gxebridge.models.rsyntax import Call, Name, Node, deparse, walk
from gxebridge.scripts.translate.calls import Arguments, Pairs, name_of, translates
from gxebridge.scripts.translate.context import Context
from gxebridge.scripts.translate.python_code import call, listed, quoted
from gxebridge.scripts.translate.rules.indexing import columns, rows, with_column
from gxebridge.scripts.translate.rules.lists import Named
from gxebridge.scripts.translate.rules.operators import logical
from gxebridge.scripts.translate.rules.vectors import parts
from gxebridge.scripts.translate.values import ARRAYS, Untranslatable, Value, common_element, flag, literal, positions


@translates("is.na")
def _is_missing(given: Arguments) -> Value:
    x = given["x"].expect(*ARRAYS)
    if x.kind == "scalar":
        return flag(f"pd.isna({x.code})")
    return Value(f"{x.pandas}.isna()", x.kind.replace("table", "matrix"), "flag", complete=True, rows=x.rows)


@translates("complete.cases")
def _is_complete(given: Arguments) -> Value:
    x = given["x"].expect("vector", "matrix", "table")
    code = f"{x.pandas}.notna()" + ".all(axis=1)" * (x.kind != "vector")
    return Value(code, "vector", "flag", complete=True, rows=x.rows)


@translates("na.omit")
@translates("drop_na", "x ...")
def _without_missing(given: Arguments) -> Value:
    x = given.partial("x").expect("vector", "matrix", "table")
    names = [name_of(node) for _, node in given.dot_nodes()] if given.function == "drop_na" else []
    code = call(f"{x.entire(names or None).pandas}.dropna", named={"subset": names_of(names).code} if names else {})
    return x.changed(code, bare=False, complete=not names, filtered=True, rows=object())


def names_of(names: Sequence[str]) -> Value:
    return Value(listed([quoted(name) for name in names]), "vector", "text", bare=True, known=tuple(names))


def _table(given: Arguments, name: str = "x") -> Value:
    x = given.partial(name).expect("table", "matrix")
    return x if x.kind == "table" else _as_table(x)


def _as_table(matrix: Value) -> Value:
    return Value(f"r_as_table({matrix.code})", "table", matrix.element, complete=matrix.complete)


def components_table(components: Value) -> Value:
    """Of the result of lme4's VarCorr()."""
    fields = dict.fromkeys(("grp", "var1", "var2"), Value("", "vector", "text"))
    fields |= dict.fromkeys(("vcov", "sdcor"), Value("", "vector", "number"))
    return Value(f"{components.atom}.to_frame()", "table", fields=fields)


def _within(table: Value, rule: Callable[[Value], Value]) -> Value:
    """Apply a rule that names the table more than once."""
    if table.code.isidentifier():
        return rule(table)
    result = rule(table.held_in("r_data"))
    return result.held_in(f"{table.atom}.pipe(lambda r_data: {result.code})")


def _in_each_group(table: Value, rule: Callable[[Value], Value]) -> Value:
    """For dplyr's verbs, which heed its groups."""
    if not table.groups:
        return _within(table, rule)
    result = rule(table.held_in("r_data"))
    code = call("r_by_group", table.code, names_of(table.groups).code, f"lambda r_data: {result.code}")
    return result.changed(code, rows=object())


def _selected(given: Arguments, nodes: list[Node], table: Value) -> Value:
    """Columns named without quotes, as in select = c(a, b), a:c or -a."""
    first = nodes[0] if len(nodes) == 1 else None
    if isinstance(first, Call) and first.function in ("c", "(") and not first.keywords:
        return _selected(given, list(first.arguments), table)
    if all(isinstance(node, Call) and node.function == "-" and len(node.arguments) == 1 for node in nodes):
        dropped = _selected(given, [node.arguments[0] for node in nodes if isinstance(node, Call)], table)
        return table.changed(f"{table.atom}.drop(columns={dropped.atom}.columns)")
    if isinstance(first, Call) and first.function == ":" and all(isinstance(end, Name) for end in first.arguments):
        start, end = (quoted(name_of(end)) for end in first.arguments)
        return table.entire().changed(f"{table.atom}.loc[:, {start}:{end}]")
    if any(not isinstance(node, Name | str) for node in nodes):
        return columns(table, given.context.value(Call("c", tuple(nodes))), drop=False)
    if any(isinstance(node, Name) and node.text in given.context.variables for node in nodes):
        raise Untranslatable("it selects by a name that may be a column or a variable")
    return columns(table, names_of([name_of(node) for node in nodes]))


@translates("subset", "x subset select")
@translates("filter", "x ...")
def _subset(given: Arguments) -> Value:
    """Unlike d[test, ], these drop the rows where the test is NA. So does pandas."""
    tests = [given.node("subset")] if "subset" in given else [node for _, node in given.dot_nodes()]

    def rule(table: Value) -> Value:
        test = given.context.among(table, reduce(lambda a, b: Call("&", (a, b)), tests))
        if test.kind == "scalar" and test.element == "flag":  # as in n() > 1
            test = Value(f'pd.Series({test.code}, {table.code}.index, "boolean")', "vector", "flag", rows=table.rows)
        test = logical(test.expect("vector"))
        mask = test.code if test.rows is table.rows else f"{test.pandas}.array"
        return table.changed(f"{table.code}[{mask}]", filtered=True, rows=object())

    table = given.partial("x").expect("table")
    if tests:
        table = _within(table, rule) if given.function == "subset" else _renumbered(_in_each_group(table, rule))
    return _within(table, partial(_selected, given, [given.node("select")])) if "select" in given else table


@translates("select", "x ...")
def _select(given: Arguments) -> Value:
    if any(key for key, _ in given.extra):
        raise Untranslatable("select() is not covered where it renames")
    nodes = [node for _, node in given.dot_nodes()]

    def rule(table: Value) -> Value:
        selected = _selected(given, nodes, table)
        if not table.groups:
            return selected
        return selected.held_in(call("r_with_groups", selected.code, table.code, names_of(table.groups).code))

    return _within(_table(given), rule)


@translates("rename", "x ...")
def _rename(given: Arguments) -> Value:
    names = {name_of(old): name_of(new or 0.0) for new, old in given.dot_nodes()}
    table = _table(given).entire(names)
    pairs = ", ".join(f"{quoted(old)}: {quoted(new)}" for old, new in names.items())
    groups = tuple(names.get(name, name) for name in table.groups)
    return table.changed(f'{table.atom}.rename(columns={{{pairs}}}, errors="raise")', fields={}, groups=groups)


def with_computed(context: Context, table: Value, pairs: Pairs) -> Value:
    """The table with these columns, each worked out from the table as it was."""

    def rule(source: Value) -> Value:
        result = source
        for key, node in pairs:
            result = with_column(result, literal(name_of(key or 0.0)), context.among(source, node))
        return result

    return _within(table, rule)


@translates("transform mutate", "_data ...")
def _transform(given: Arguments) -> Value:
    """mutate() sees the columns that it has just made, and transform() does not."""
    table = _table(given, "_data")
    pairs = given.dot_nodes()
    if given.function == "transform":
        return with_computed(given.context, replace(table, groups=()), pairs)
    if any(str(key).startswith(".") for key, _ in pairs):
        raise Untranslatable("mutate() is covered only with new columns")
    for pair in pairs:
        table = _in_each_group(table, partial(with_computed, given.context, pairs=[pair]))
    return table


@translates("with", "data expr")
def _with(given: Arguments) -> Value:
    return _within(given.partial("data").expect("table"), lambda table: given.context.among(table, given.node("expr")))


@translates("arrange", "x ...")
def _arrange(given: Arguments) -> Value:
    if any(key for key, _ in given.extra):
        raise Untranslatable("arrange() is covered only with the columns to sort by")
    nodes = [node for _, node in given.dot_nodes()]

    def rule(table: Value) -> Value:
        keys = [given.context.among(table, node).expect("vector").operand for node in nodes]
        return rows(table, positions(call("r_arranged", *keys)))

    return _renumbered(_within(_table(given), rule))


def _renumbered(table: Value) -> Value:
    """dplyr keeps only row names that are text."""
    return table.held_in(f"r_as_table({table.code})")


@translates("data.frame", "... stringsAsFactors check.names row.names")
@translates("tibble", "...")
def _data_frame(given: Arguments) -> Value:
    pairs: Named = []
    for key, node in given.dot_nodes():
        if given.function == "tibble" and any(Name(name or "") in walk(node) for name, _ in pairs):
            raise Untranslatable("tibble() is not covered where one of its columns uses another")
        value = given.context.value(node).expect(*ARRAYS, "null", "VarCorr")
        value = components_table(value) if value.kind == "VarCorr" else value
        pairs.append((key or (deparse(node) if value.kind in ("scalar", "vector") else None), value))
    mends_names = given.constant("check.names", given.function == "data.frame")
    code = call("r_cbind", *parts(pairs), named={"mend_names": "True"} if mends_names else {})
    if given.constant("stringsAsFactors", False):
        code = f"r_with_factors({code})"
    if "row.names" in given:
        names = given["row.names"].expect("vector", "null")
        code += (
            ".reset_index(drop=True).rename(lambda i: i + 1)"
            if names.kind == "null"
            else f".set_axis(list(map(r_text, {names.code})))"
        )
    return Value(code, "table", filtered=any(value.filtered for _, value in pairs))


@translates("cbind rbind", "...")
def _bind(given: Arguments) -> Value:
    nodes = given.dot_nodes()
    values = [given.context.value(node).expect(*ARRAYS, "null") for _, node in nodes]
    is_table = any(value.kind == "table" for value in values)
    pairs = []
    for (key, node), value in zip(nodes, values, strict=True):
        is_labelled = isinstance(node, Name) or (is_table and given.function == "cbind")
        pairs.append((key or (deparse(node) if is_labelled and value.kind in ("scalar", "vector") else None), value))
    code = call(f"r_{given.function}", *parts(pairs), named={} if is_table else {"matrix": "True"})
    if is_table:
        groups = next((value.groups for value in values if value.groups), ())
        return Value(code, "table", filtered=any(value.filtered for value in values), groups=groups)
    return Value(code, "matrix", common_element(values), complete=all(value.complete for value in values))


@translates("merge", "x y by by.x by.y all all.x all.y")
def _merge(given: Arguments) -> Value:
    x, y = (given[name].expect("table") for name in "xy")
    if given.constant("all", False) or given.constant("all.y", False):
        raise Untranslatable("merge() is not covered where it keeps the unmatched rows of y")
    keys = given.given("by", "by.x", "by.y")
    if any(value.element != "text" or value.known in ("row.names", None) for value in keys.values()):
        raise Untranslatable("merge() is covered only with the names of its keys written out")
    named = {"by_y" if name == "by.y" else "by": value.listed for name, value in keys.items()}
    if given.constant("all.x", False):
        named["how"] = '"left"'
    return Value(call("r_merge", x.code, y.code, named=named), "table", filtered=True)


@translates("left_join inner_join", "x y by")
def _join(given: Arguments) -> Value:
    x, y = (given[name].expect("table") for name in "xy")
    named = {"how": quoted(given.function.removesuffix("_join"))}
    keys = given.constant("by", ())
    if keys:
        named["by"] = names_of([keys] if isinstance(keys, str) else list(keys)).code
    return Value(call("r_join", x.code, y.code, named=named), "table", filtered=True, groups=x.groups)


@translates("as.data.frame as_tibble as.matrix", "x ... pars")
def _converted(given: Arguments) -> Value:
    x = given.partial("x").expect("vector", "matrix", "table", "stanreg", "VarCorr")
    kind = "matrix" if given.function == "as.matrix" else "table"
    if x.kind == "VarCorr" and kind == "table":
        return components_table(x)
    if x.kind == "stanreg":
        draws = Value(f"{x.atom}.draws.reset_index(drop=True)", kind, "number", complete=True)
        return columns(draws, given["pars"], drop=False) if "pars" in given else draws
    if x.kind == "VarCorr" or (x.kind == "vector" and kind == "table" and not x.mcmc):
        raise Untranslatable(f"{given.function}() is not covered for a {x.kind}")
    if x.kind == "vector":
        column = '"var1"' if x.mcmc else "0"
        return Value(f"{x.pandas}.to_frame({column})", kind, x.element, complete=x.complete)
    if x.kind == kind:
        return x.changed(x.code, mcmc=False, groups=())
    if kind == "table":
        return _as_table(x)
    return x.entire().changed(f"r_as_matrix({x.code})", kind=kind, fields={}, groups=())


@translates("head tail", "x n")
def _head(given: Arguments) -> Value:
    x = given["x"].expect("vector", "matrix", "table")
    code = f"{x.pandas}.{given.function}({given['n'].whole if 'n' in given else 6})"
    return Value(code, x.kind, x.element, complete=x.complete, filtered=x.kind == "table", groups=x.groups)


@translates("split", "x f")
def _split(given: Arguments) -> Value:
    x = given.partial("x").expect("vector", "table")
    part = x.changed("", bare=False, filtered=x.kind == "table", rows=object())
    return Value(call("r_split", x.pandas, given["f"].expect("vector").operand), "list", "text", item=part)
