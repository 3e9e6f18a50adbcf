"""Translate one expression, given what is known of the script's variables."""

from dataclasses import replace

from gxebridge.models.rsyntax import COMPUTED, Call, Name, Node, deparse, walk
from gxebridge.scripts.translate.calls import RULES, SCRIPT_FUNCTION, Arguments, call_of
from gxebridge.scripts.translate.context import Context
from gxebridge.scripts.translate.python_code import call, quoted
from gxebridge.scripts.translate.rules.indexing import columns
from gxebridge.scripts.translate.rules.saved import DATA_SETS, UNSEEN, data_set, unseen_object
from gxebridge.scripts.translate.values import NULL, Lacking, Untranslatable, Value, literal, number, texts

PACKAGES = (
    *("base", "stats", "utils", "methods", "parallel", "graphics", "Matrix", "here"),
    *("MCMCglmm", "coda", "rstanarm", "lme4", "psych", "dplyr", "tidyr", "tibble", "magrittr", "readr", "readxl"),
)
_RESERVED = {"NULL": NULL, "Inf": number("np.inf")}
_RESERVED |= dict.fromkeys(("NA", "NA_real_", "NA_integer_", "NA_character_", "NaN"), number("np.nan"))
_BASE_VARIABLES = {
    "T": literal(True),
    "F": literal(False),
    "pi": Value("np.pi", "scalar", "number", complete=True),
    "letters": texts('list("abcdefghijklmnopqrstuvwxyz")'),
    "LETTERS": texts('list("ABCDEFGHIJKLMNOPQRSTUVWXYZ")'),
}
_PLACEHOLDERS = (Name("."), Name("_"))


class Expressions(Context):
    def partial_value(self, node: Node) -> Value:
        if isinstance(node, Name):
            return self._variable(node.text)
        if not isinstance(node, Call):
            return literal(node)
        if node.function == "(":
            return self.partial_value(node.arguments[0])
        if node.function in ("%>%", "|>"):
            return self.partial_value(piped(*node.arguments))
        package, _, function = node.function.rpartition("::")
        defined = None if package else self.variables.get(function)
        # R passes over a variable that is no function, but what an untranslated statement made may be one.
        if defined and (defined.kind == "function" or (defined.kind == "unknown" and defined.element != "data")):
            return RULES[SCRIPT_FUNCTION].translate(Arguments.of(node, ("...",), self))
        if function not in RULES or package not in ("", *PACKAGES):
            if node.function == COMPUTED:
                raise Untranslatable(f"{deparse(node.arguments[0])}() is not covered")
            brackets = "()" if node.function[-1:].isalnum() else ""
            raise Untranslatable(f"{node.function}{brackets} is not covered")
        given = Arguments.of(node, RULES[function].parameters, self)
        value = RULES[function].translate(given)
        given.check_all_read()
        return value

    def _variable(self, name: str) -> Value:
        if name in _RESERVED:
            return _RESERVED[name]
        self.trace.reads.add(name)
        value = self.variables.get(name, _BASE_VARIABLES.get(name))
        if self.mask:
            self.mask.entire(columns=[name])
            if value is None or value.kind == "function" or name in self.mask.fields:
                return columns(self.mask, literal(name))
        if value is None:
            return self._undefined(name)
        if value.lost:
            raise Lacking(name, value.lost)
        # Only the data can tell whether a column of that name comes first.
        if self.mask and value.kind == "vector":
            return Value(f"{self.mask.code}.get({quoted(name)}, {value.code})", "vector", bare=True)
        if self.mask and value.kind == "scalar":
            arguments = (self.mask.code, quoted(name), value.code)
            per_row = Value(call("r_per_row", *arguments), "vector", rows=self.mask.rows)
            return replace(value, code=call("r_variable", *arguments), item=per_row)
        return value

    def _undefined(self, name: str) -> Value:
        if self.hidden:
            raise Lacking(name, self.hidden)
        if self.unseen:
            self.trace.reads.add(UNSEEN)
            return unseen_object(self, f"r_unseen[{quoted(name)}]", name)
        if name in DATA_SETS:
            return data_set(name, DATA_SETS[name])
        raise Untranslatable(f"the script does not define {name}")


def piped(left: Node, right: Node) -> Call:
    """The call that a pipe stands for."""
    right = Call(right.text, ()) if isinstance(right, Name) else right
    if not isinstance(right, Call) or right.function in ("{", "(", "function"):
        raise Untranslatable("a pipe is covered only into a call")
    pairs = [(key, left if node in _PLACEHOLDERS else node) for key, node in right.named()]
    if not any(node in _PLACEHOLDERS for node in right.arguments):
        pairs.insert(0, (None, left))
    if any(node in _PLACEHOLDERS for argument in right.arguments for node in list(walk(argument))[1:]):
        raise Untranslatable("a pipe is not covered with a dot inside an argument")
    return call_of(right.function, pairs)
