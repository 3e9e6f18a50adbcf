"""Translate one expression, given what is known of the script's variables."""

import builtins
import copy
import keyword
import re
import unicodedata
from dataclasses import dataclass, field, replace

from gxebridge.migrate import mirrors, prelude, printing, tables
from gxebridge.migrate.calls import RULES, Arguments, matched
from gxebridge.migrate.indexing import columns
from gxebridge.migrate.values import Untranslatable, Value, literal, number, quoted
from gxebridge.models.rsyntax import Call, Name, Node, Statement

__all__ = ["PACKAGES", "SCRIPT_FUNCTION", "Expressions", "printing"]  # importing a module registers its rules

PACKAGES = ("base", "stats", "utils", "MCMCglmm", "coda", "rstanarm", "psych", "dplyr", "magrittr", "readr", "readxl")
SCRIPT_FUNCTION = "a function of the script"
_CONSTANTS = {"T": literal(True), "F": literal(False), "NULL": Value("None", "null"), "Inf": number("np.inf")}
_CONSTANTS |= dict.fromkeys(("NA", "NA_real_", "NA_integer_", "NA_character_", "NaN"), number("np.nan"))
_CONSTANTS |= {"pi": Value("np.pi", "scalar", "number", complete=True)}
_UNUSED_BUILTINS = {"id", "sum", "type", "input", "filter", "format", "dir", "vars", "iter", "slice", "bin", "pow"}
_TAKEN = {*keyword.kwlist, *prelude.NAMES, *vars(builtins)} - _UNUSED_BUILTINS
_TAKEN |= {"gx", "os", "sys", "unicodedata", "r_seed", "r_data", "r_name"}


@dataclass
class Expressions:
    backend: dict[str, str]  # the argument that the mirrors get, if any
    one_stream: bool  # whether seeds are handed out as the script runs, rather than written into each fit
    variables: dict[str, Value] = field(default_factory=dict)
    spellings: dict[str, str] = field(default_factory=dict)
    remarks: dict[tuple[int, str], None] = field(default_factory=dict)
    functions: dict[tuple[int, str], Statement] = field(default_factory=dict)  # by line and name
    definitions: dict[tuple[int, str], list[str]] = field(default_factory=dict)  # of those that were called
    hoisted: list[str] = field(default_factory=list)  # lines that must come before the current statement
    needs: dict[str, int] = field(default_factory=dict)  # what that statement lacks, and from which line
    stops: set[int] = field(default_factory=set)  # the lines for which the script is already sure to stop
    outside: dict[str, Value] | None = None  # within a function, the variables that are not its own
    script_variables: dict[str, Value] | None = None  # within a function, those of the top level
    returns: list[Value] = field(default_factory=list)  # of that function
    prints: bool = True  # whether R would print a statement's value
    in_comprehension: bool = False
    line: int = 0
    depth: int = 0
    hidden: int = 0  # a line, such as load(), that may have made any variable
    spoiled: int = 0  # a line, such as options(contrasts), that may change any fit
    seed: str | None = None  # of a set.seed() after which nothing has used random numbers
    seeded: bool = False
    wants_stream: bool = False
    mask: Value | None = None

    def saved(self) -> dict[str, object]:
        return {
            name: copy.copy(value) if isinstance(value, dict | list | set) else value
            for name, value in vars(self).items()
        }

    def restore(self, saved: dict[str, object]) -> None:
        vars(self).update(saved)
        vars(self).update(self.saved())

    def remark(self, text: str) -> None:
        self.remarks[self.line, text] = None

    def spelt(self, name: str) -> str:
        """A variable's name in Python: the same, with underscores for dots and after a name that Python needs."""
        if name not in self.spellings:
            found = re.sub(r"\W", "_", unicodedata.normalize("NFKC", name))
            found = found if found.isidentifier() else "x_" + re.sub(r"\W", "_", found, flags=re.ASCII)
            while found in _TAKEN or found in self.spellings.values():
                found += "_"
            self.spellings[name] = found
        return self.spellings[name]

    def value(self, node: Node) -> Value:
        if isinstance(node, Name):
            return self._variable(node.text)
        if not isinstance(node, Call):
            return literal(node)
        if node.function == "(":
            return self.value(node.arguments[0])
        if node.function == "~":
            return mirrors.formula(node)
        if node.function in ("%>%", "|>"):
            return self.value(_piped(*node.arguments))
        package, _, function = node.function.rpartition("::")
        own = None if package else self.variables.get(function)
        if own and own.kind in ("function", "unknown"):
            return RULES[SCRIPT_FUNCTION][1](Arguments(function, self, {}, node.named(), 0))
        if function not in RULES or package not in ("", *PACKAGES):
            raise Untranslatable(f"{node.function}{'()' * node.function[-1].isalnum()} is not covered")
        parameters, rule = RULES[function]
        given = Arguments(function, self, *matched(node, parameters), sum(not key for key, _ in node.named()))
        found = rule(given)
        given.check_all_read()
        return found

    def among(self, table: Value, node: Node) -> Value:
        """As in subset() and with(), where a name is first looked for among the table's columns."""
        outer, self.mask = self.mask, table
        try:
            return self.value(node)
        finally:
            self.mask = outer

    def _variable(self, name: str) -> Value:
        found = self.variables.get(name, _CONSTANTS.get(name))
        if name in _CONSTANTS and name not in ("T", "F", "pi"):  # those three are variables, which a column can hide
            return _CONSTANTS[name]
        if self.mask and (found is None or found.kind == "function" or name in self.mask.fields):
            return columns(self.mask, literal(name))
        if found is None and self.hidden:
            found = Value(self.spelt(name), "unknown", lost=self.hidden)
        if found is None and name in tables.DATA_SETS:
            return tables.data_set(name, tables.DATA_SETS[name])
        if found is None:
            raise Untranslatable(f"the script does not define {name}")
        if found.lost:
            self.needs[name] = found.lost
        # Only the data can tell whether a column of that name comes first.
        if self.mask and found.kind == "vector":
            return Value(f"{self.mask.code}.get({quoted(name)}, {found.code})", "vector", bare=True)
        if self.mask and found.kind == "scalar":
            arguments = f"({self.mask.code}, {quoted(name)}, {found.code})"
            per_row = Value(f"r_per_row{arguments}", "vector", rows=self.mask.rows)
            return replace(found, code=f"r_variable{arguments}", lost=0, item=per_row)
        return replace(found, lost=0)

    def fitting(self, *, stan: bool, seeded: bool = False) -> dict[str, str]:
        """A fit's last arguments: its seed, unless it has its own, and the backend."""
        if self.spoiled:
            self.needs["R's options"] = self.spoiled
        seed, self.seed = self.seed, None
        if seeded or not self.seeded:
            return self.backend
        if seed is None:
            self.wants_stream = True
            self.remark(
                "only a fit that directly follows set.seed() has R's very draws. This one's differ from R's by "
                "Monte Carlo error; a set.seed() just before it avoids that."
            )
        seed = "r_next_seed()" if self.one_stream or seed is None else seed
        return {"seed": f"r_stan_seed({seed})" if stan else seed} | self.backend


def _piped(left: Node, right: Node) -> Call:
    right = Call(right.text, ()) if isinstance(right, Name) else right
    if not isinstance(right, Call) or right.function in ("{", "(", "function"):
        raise Untranslatable("a pipe is covered only into a call")
    places = [argument in (Name("."), Name("_")) for argument in right.arguments]
    if any(places):
        return replace(
            right, arguments=tuple(left if here else a for a, here in zip(right.arguments, places, strict=True))
        )
    return Call(right.function, (left, *right.arguments), right.keywords and (None, *right.keywords))
