"""dplyr's groups, and their summaries. Its other verbs are in `tables.py`."""

from dataclasses import replace

from gxebridge.models.rsyntax import Name, deparse
from gxebridge.scripts.translate.calls import Arguments, name_of, translates
from gxebridge.scripts.translate.python_code import call, quoted
from gxebridge.scripts.translate.rules.tables import names_of
from gxebridge.scripts.translate.values import Untranslatable, Value, count


@translates("group_by ungroup", ".data ...")
def _grouped(given: Arguments) -> Value:
    pairs = given.dot_nodes()
    if any(key or given.function == "ungroup" or not isinstance(node, Name) for key, node in pairs):
        raise Untranslatable("groups are covered only as whole columns, set or dropped all at once")
    groups = tuple(name_of(node) for _, node in pairs)
    return replace(given.partial(".data").expect("table").entire(groups), groups=groups)


@translates("summarise summarize", ".data ... .groups")
def _summarise(given: Arguments) -> Value:
    """A summary may use those before it. As in dplyr, the result is still grouped by all but the last group."""
    context = given.context
    table = given.partial(".data").expect("table")
    left = {"drop_last": table.groups[:-1], "drop": (), "keep": table.groups}.get(
        given.constant(".groups", "drop_last")
    )
    if left is None or any(str(key).startswith(".") for key, _ in given.extra):
        raise Untranslatable("summarise() is covered only with the groups of group_by()")
    earlier: dict[str, Value] = {}
    functions = []
    for key, node in given.dot_nodes():
        name = key or deparse(node)
        group = table.changed("r_data", fields={own: table.fields[own] for own in table.fields if own not in earlier})
        with context.setting(variables=context.variables | earlier):
            summary = context.among(group, node).expect("scalar")
        functions.append(f"{quoted(name)}: lambda r_data, r_made: {summary.code}")
        earlier[name] = Value(f"r_made[{quoted(name)}]", "scalar", summary.element)
    code = call("r_summarise", table.code, names_of(table.groups).code, f"{{{', '.join(functions)}}}")
    return Value(code, "table", filtered=table.filtered, groups=left)


@translates("n", "")
def _group_size(given: Arguments) -> Value:
    if given.context.mask is None:
        raise Untranslatable("n() is covered only within dplyr's verbs")
    return count(f"len({given.context.mask.code})")
