"""What the translator knows at a point of the script."""

import builtins
import copy
import keyword
import re
import unicodedata
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from gxebridge.models.rsyntax import Call, Node
from gxebridge.scripts.translate import prelude
from gxebridge.scripts.translate.python_code import Lines
from gxebridge.scripts.translate.values import Lacking, Place, Value

FILES = "the files"  # stands among the variables that a statement reads or writes
_UNUSED_BUILTINS = {"id", "sum", "type", "input", "filter", "format", "dir", "vars", "iter", "slice", "bin", "pow"}
_TAKEN = {*keyword.kwlist, *prelude.NAMES, *vars(builtins)} - _UNUSED_BUILTINS
_TAKEN |= {"gx", "os", "sys", "unicodedata", "r_seed", "r_data", "r_name", "r_error", "r_loaded", "r_unseen", "r_made"}


@dataclass(frozen=True)
class Function:
    """One that the script defines."""

    name: str
    node: Call
    place: Place
    source: str
    is_inner: bool  # it is defined within another, whose variables it sees


@dataclass
class Trace:
    """What one statement of the top level does, as far as that bears on the others."""

    reads: set[str] = field(default_factory=set)
    writes: set[str] = field(default_factory=set)
    fits: bool = False
    steers: bool = False  # it may end the script, or changes the seed or the folder


@dataclass
class Context(ABC):
    """
    Attributes
    ----------
    backend
        The argument that the mirrors get, if any.
    one_stream
        Seeds are handed out as the script runs, rather than written into each fit.
    samples
        The script calls MCMCglmm or rstanarm. Its fits of lmer, lm and aov are then asides, which stop nothing.
    kinds_by_use
        What the script takes its variables for, which is all that is known of one from a file that is not at hand.
    folders
        Where the files that the script names are looked for.
    definitions
        For each function that was called, a `def` for each set of types that it was called with.
    hoisted
        Lines that must come before the current statement.
    outside, script_variables
        Within a function: the variables that are not its own, and those of the top level.
    prints
        R would print a statement's value here.
    hidden, spoiled
        A statement, such as attach(), that may have made any variable; one that may change any fit.
    unseen
        The script has loaded a workspace whose file was not at hand, from which any variable may come.
    saved, stale
        What the script has saved, by the code of the path; the files that untranslated statements may write.
    seed
        That of a set.seed() after which nothing has used random numbers.
    mask
        Within subset() and its kin, the table whose columns come before variables.
    """

    backend: dict[str, str]
    one_stream: bool
    samples: bool
    kinds_by_use: Mapping[str, str]
    folders: tuple[Path, ...]
    variables: dict[str, Value] = field(default_factory=dict)
    spellings: dict[str, str] = field(default_factory=dict)
    remarks: dict[tuple[Place, str], None] = field(default_factory=dict)
    functions: list[Function] = field(default_factory=list)
    definitions: dict[Function, tuple[Lines, ...]] = field(default_factory=dict)
    hoisted: Lines = field(default_factory=list)
    outside: dict[str, Value] | None = None
    script_variables: dict[str, Value] | None = None
    returns: list[Value] = field(default_factory=list)
    trace: Trace = field(default_factory=Trace)
    place: Place = field(default=Place("", 0))
    target: str = ""  # the variable that the current statement sets
    depth: int = 0
    prints: bool = True
    in_loop: bool = False
    in_comprehension: bool = False
    hidden: Place | None = None
    spoiled: Place | None = None
    unseen: bool = False
    saved: dict[str, Value] = field(default_factory=dict)
    stale: dict[str, Place] = field(default_factory=dict)
    seed: str | None = None
    seeded: bool = False
    wants_stream: bool = False
    mask: Value | None = None

    @abstractmethod
    def partial_value(self, node: Node) -> Value:
        """The translation of an expression, of which columns or a function's result may be lost."""

    def value(self, node: Node) -> Value:
        return self.partial_value(node).entire()

    def among(self, table: Value, node: Node) -> Value:
        """As in subset() and with(), where a name is first looked for among the table's columns."""
        with self.setting(mask=table):
            return self.value(node)

    @contextmanager
    def setting(self, **attributes: Any) -> Iterator[None]:
        outer = {name: getattr(self, name) for name in attributes}
        vars(self).update(attributes)
        try:
            yield
        finally:
            vars(self).update(outer)

    def snapshot(self) -> dict[str, Any]:
        return _copied(vars(self))

    def restore(self, snapshot: Mapping[str, Any]) -> None:
        vars(self).update(_copied(snapshot))

    def remark(self, text: str) -> None:
        self.remarks[self.place, text] = None

    def define(self, name: str, value: Value) -> str:
        """Give a variable its value, and return the line that does so in Python."""
        self.variables[name] = value.held_in(self.spelt(name))
        self.trace.writes.add(name)
        return f"{self.spelt(name)} = {value.code}"

    def spelt(self, name: str) -> str:
        """A variable's name in Python: the same, with underscores for dots and after a name that Python needs."""
        if name not in self.spellings:
            spelling = re.sub(r"\W", "_", unicodedata.normalize("NFKC", name))
            if not spelling.isidentifier():
                spelling = "x_" + re.sub(r"\W", "_", spelling, flags=re.ASCII)
            while spelling in _TAKEN or spelling in self.spellings.values():
                spelling += "_"
            self.spellings[name] = spelling
        return self.spellings[name]

    def reading(self, path: Value) -> None:
        """Note that the statement reads a file."""
        self.trace.reads.add(FILES)
        if path.known in self.stale:
            raise Lacking(f"the file {path.known}", self.stale[path.known])

    def writing(self, path: Value) -> None:
        self.trace.writes.add(FILES)
        self.stale.pop(path.known, None)

    def file_at_hand(self, path: Value) -> Path | None:
        """The file that the script means, if that can be told and it is there now."""
        if not isinstance(path.known, str):
            return None
        try:
            places = [folder / Path(path.known).expanduser() for folder in self.folders]
            return next((place for place in places if place.is_file()), None)
        except (OSError, RuntimeError):  # a name that is too long, or a home folder that does not exist
            return None

    def fitting(self, *, stan: bool, seeded: bool = False) -> dict[str, str]:
        """A fit's last arguments: its seed, unless it has its own, and the backend."""
        self.check_options()
        self.trace.fits = True
        if seeded:
            self.seed = None
            return self.backend
        return self.seed_argument(stan=stan) | self.backend

    def fitting_without_draws(self) -> None:
        self.check_options()
        self.trace.fits |= not self.samples

    def check_options(self) -> None:
        if self.spoiled:
            raise Lacking("R's options", self.spoiled)

    def seed_argument(self, *, stan: bool) -> dict[str, str]:
        """For a call that uses random numbers."""
        seed, self.seed = self.seed, None
        if not self.seeded:
            return {}
        self.trace.steers = True
        if seed is None:
            self.wants_stream = True
            self.remark(
                "only a fit that directly follows set.seed() has R's very draws. This one's differ from R's by "
                "Monte Carlo error; a set.seed() just before it avoids that."
            )
        if self.one_stream or seed is None:
            seed = "r_next_seed()"
        return {"seed": f"r_stan_seed({seed})" if stan else seed}


def _copied(state: Mapping[str, Any]) -> dict[str, Any]:
    copies = {name: copy.copy(value) if isinstance(value, dict | list) else value for name, value in state.items()}
    return copies | {"trace": copy.deepcopy(state["trace"])}
