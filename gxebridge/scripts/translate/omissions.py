"""What becomes of a statement that has no translation: a comment, or for a fit, a stop."""

from dataclasses import replace

from gxebridge.models.rsyntax import Call, Name, Statement
from gxebridge.scripts.translate.context import Context
from gxebridge.scripts.translate.effects import Effects, column_set_by
from gxebridge.scripts.translate.python_code import Lines, commented, quoted
from gxebridge.scripts.translate.values import Lacking, Place, Untranslatable, Value, stop_message

NOT_TRANSLATED = "NOT TRANSLATED"
_NO_FUNCTIONS = ("$", "[", "[[", "+", "-", "*", "/", "c", "%>%", "lm", "aov", "lmer", "read.csv", "read.table")


def left_out(context: Context, statement: Statement, error: Untranslatable) -> Lines:
    """Whatever the statement would have made or changed is lost from here on."""
    effects = Effects(statement.node, dict(context.variables))
    origin = error.origin if isinstance(error, Lacking) else context.place
    context.remark(f"not translated, as {error}: {statement.source.splitlines()[0].strip()}")
    lines = commented(f"{NOT_TRANSLATED} ({context.place}), as {error}:\n{statement.source}")
    if effects.fits or (effects.regresses and not context.samples):
        context.trace.fits = True
        lines.append(f"raise SystemExit({quoted(stop_message(context.place, error))})")
    lines += _lose_variables(context, effects, origin)
    context.stale |= dict.fromkeys(effects.files_written, origin)
    if effects.makes_any_variable:
        context.hidden = origin
    if effects.changes_fits:
        context.spoiled = origin
    if effects.may_use_random_numbers:
        context.seed = None
    return lines


def _lose_variables(context: Context, effects: Effects, origin: Place) -> Lines:
    table_name, column = column_set_by(effects.node) or ("", "")
    table = context.variables.get(table_name)
    is_borrowed = table is (context.outside or {}).get(table_name)
    if table and table.kind == "table" and not table.lost and not is_borrowed and effects.changed == {table_name}:
        context.trace.reads.add(table_name)
        return [context.define(table_name, without_column(table, column, origin))]
    node = effects.node
    is_new = isinstance(node, Call) and node.function == "<-" and isinstance(node.arguments[0], Name)
    # Unless it is plainly data, a lost variable may be a function that hides one of R's.
    is_data = is_new and isinstance(node, Call) and getattr(node.arguments[1], "function", "") in _NO_FUNCTIONS
    for name in effects.changed:
        unknown = Value(context.spelt(name), "unknown", "data" if is_data else "any")
        context.variables[name] = replace(unknown if is_new else context.variables.get(name, unknown), lost=origin)
    return []


def without_column(table: Value, column: str, origin: Place) -> Value:
    """A blank column keeps the place of the one that is lost, so that the others have R's positions."""
    fields = {name: value for name, value in table.fields.items() if name != column}
    code = f"{table.atom}.assign(**{{{quoted(column)}: np.nan}})"
    return table.changed(code, fields=fields, element="any", complete=False, lacks={**table.lacks, column: origin})
