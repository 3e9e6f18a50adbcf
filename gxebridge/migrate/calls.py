"""The table of R functions that have a translation, and R's rules for matching their arguments."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from gxebridge.migrate.values import Untranslatable, Value
from gxebridge.models.rsyntax import EMPTY, Call, Node

if TYPE_CHECKING:
    from gxebridge.migrate.expressions import Expressions

Rule = Callable[["Arguments"], Value]
RULES: dict[str, tuple[list[str], Rule]] = {}


def translates(functions: str, parameters: str = "x") -> Callable[[Rule], Rule]:
    """`parameters` are R's, in R's order. One that the rule does not read makes the call untranslatable."""

    def register(rule: Rule) -> Rule:
        RULES.update(dict.fromkeys(functions.split(), (parameters.split(), rule)))
        return rule

    return register


def matched(node: Call, parameters: list[str]) -> tuple[dict[str, Node], list[tuple[str | None, Node]]]:
    """By whole name, then by the start of a name, then by position. The rest goes to `...`."""
    leading = parameters[: parameters.index("...")] if "..." in parameters else parameters
    bound = {key: value for key, value in node.named() if key in parameters and key}
    rest = []
    for key, value in node.named():
        fits = [name for name in leading if key and name.startswith(key) and name not in bound]
        if key not in parameters and len(fits) == 1:
            bound[fits[0]] = value
        elif key not in parameters:
            rest.append((key, value))
    for pair, name in zip([pair for pair in rest if not pair[0]], [n for n in leading if n not in bound], strict=False):
        bound[name] = pair[1]
        rest.remove(pair)
    return {name: value for name, value in bound.items() if value != EMPTY}, rest


@dataclass
class Arguments:
    function: str
    context: "Expressions"
    unread: dict[str, Node]
    extra: list[tuple[str | None, Node]]
    positions: int  # arguments without a name, empty ones too: they tell x[i] from x[i, ]

    def __contains__(self, name: str) -> bool:
        return name in self.unread

    def __getitem__(self, name: str) -> Value:
        return self.context.value(self.node(name))

    def get(self, name: str) -> Value | None:
        return self.given(name).get(name)

    def node(self, name: str) -> Node:
        if name not in self.unread:
            raise Untranslatable(f"{self.function}() is covered only with its argument {name}")
        return self.unread.pop(name)

    def given(self, *names: str) -> dict[str, Value]:
        return {name: self[name] for name in names if name in self}

    def codes(self, *names: str) -> dict[str, str]:
        """The arguments that keep their meaning, under their Python names."""
        return {name.replace(".", "_"): value.code for name, value in self.given(*names).items()}

    def constant(self, name: str, default: Any) -> Any:
        if name not in self:
            return default
        if (found := self[name].constant) is None:
            raise Untranslatable(f"{self.function}() is covered only with {name} written out")
        return found

    def ignore(self, *names: str) -> None:
        """For arguments that change no number."""
        for name in names:
            self.unread.pop(name, None)

    def dot_nodes(self) -> list[tuple[str | None, Node]]:
        found, self.extra = self.extra, []
        return found

    def dots(self) -> list[tuple[str | None, Value]]:
        return [(key, self.context.value(node)) for key, node in self.dot_nodes()]

    def check_all_read(self) -> None:
        if left := [*self.unread, *(key or "one more" for key, _ in self.extra)]:
            raise Untranslatable(f"{self.function}() is not covered with the argument {left[0]!r}")
