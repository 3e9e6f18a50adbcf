"""The table of R functions that have a translation, and R's rules for matching their arguments."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from gxebridge.models.rsyntax import EMPTY, Call, Name, Node
from gxebridge.scripts.translate.context import Context
from gxebridge.scripts.translate.values import Untranslatable, Value

Pairs = list[tuple[str | None, Node]]


@dataclass
class Arguments:
    """A call's arguments. Each is read once, and one that its rule does not read makes the call untranslatable."""

    function: str
    context: Context
    unread: dict[str, Node]
    extra: Pairs  # those that go to `...`
    positions: int  # arguments without a name, empty ones too: they tell x[i] from x[i, ]

    @classmethod
    def of(cls, node: Call, parameters: Sequence[str], context: Context) -> "Arguments":
        """Matched by whole name, then by the start of a name, then by position."""
        leading = parameters[: parameters.index("...")] if "..." in parameters else parameters
        bound = {key: value for key, value in node.named() if key and key in parameters}
        rest: Pairs = []
        for key, value in node.named():
            if key in parameters:
                continue
            begun = [name for name in leading if key and name.startswith(key) and name not in bound]
            if len(begun) == 1:
                bound[begun[0]] = value
            else:
                rest.append((key, value))
        free = [name for name in leading if name not in bound]
        extra: Pairs = []
        for key, value in rest:
            if key is None and free:
                bound[free.pop(0)] = value
            else:
                extra.append((key, value))
        given = {name: value for name, value in bound.items() if value != EMPTY}
        unnamed = sum(key is None for key, _ in node.named())
        return cls(node.function.rpartition("::")[2], context, given, extra, unnamed)

    def __contains__(self, name: str) -> bool:
        return name in self.unread

    def __getitem__(self, name: str) -> Value:
        return self.context.value(self.node(name))

    def partial(self, name: str) -> Value:
        """For a rule that can do without some of a table's columns. Its result must say which it still `lacks`."""
        return self.context.partial_value(self.node(name)).entire(columns=())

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
        constant = self[name].known
        if constant is None:
            raise Untranslatable(f"{self.function}() is covered only with {name} written out")
        return constant

    def ignore(self, *names: str) -> None:
        """For arguments that change no number."""
        for name in names:
            self.unread.pop(name, None)

    def dot_nodes(self) -> Pairs:
        """A trailing comma, which the tidyverse allows, adds none."""
        pairs, self.extra = self.extra, []
        return [(key, node) for key, node in pairs if node != EMPTY]

    def dots(self) -> list[tuple[str | None, Value]]:
        return [(key, self.context.value(node)) for key, node in self.dot_nodes()]

    def unnamed_dots(self) -> list[Value]:
        for key, _ in self.extra:
            if key:
                raise Untranslatable(f"{self.function}() is not covered with the argument {key!r}")
        return [value for _, value in self.dots()]

    def check_all_read(self) -> None:
        left = [*self.unread, *(key or "one more" for key, _ in self.extra)]
        if left:
            raise Untranslatable(f"{self.function}() is not covered with the argument {left[0]!r}")


@dataclass(frozen=True)
class Rule:
    parameters: tuple[str, ...]  # R's, in R's order
    translate: Callable[[Arguments], Value]


RULES: dict[str, Rule] = {}
SCRIPT_FUNCTION = "a function of the script"  # the key of the rule for those


def translates(functions: str, parameters: str = "x") -> Callable[[Callable[[Arguments], Value]], Any]:
    """Make a function the rule for these R functions."""

    def register(translate: Callable[[Arguments], Value]) -> Callable[[Arguments], Value]:
        RULES.update(dict.fromkeys(functions.split(), Rule(tuple(parameters.split()), translate)))
        return translate

    return register


def name_of(node: Node) -> str:
    if not isinstance(node, Name | str):
        raise Untranslatable("it has a computed name")
    return node if isinstance(node, str) else node.text


def call_of(function: str, pairs: Pairs) -> Call:
    keywords = tuple(key for key, _ in pairs)
    return Call(function, tuple(node for _, node in pairs), keywords if any(keywords) else ())
