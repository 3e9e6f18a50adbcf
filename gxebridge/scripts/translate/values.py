"""Python code for an R value, and what is known of that value without running anything."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from gxebridge.scripts.translate.python_code import atom, quoted

ARRAYS = ("scalar", "vector", "matrix", "table")
FITS = ("MCMCglmm", "stanreg")
REGRESSIONS = ("lmerMod", "lm", "aov")  # fits that have no draws


@dataclass(frozen=True, order=True)
class Place:
    file: str  # empty for the script itself; else one that it sources
    line: int

    def __str__(self) -> str:
        return f"line {self.line} of {self.file}" if self.file else f"line {self.line}"


class Untranslatable(Exception):
    """Says why a statement has no sure translation."""


class Lacking(Untranslatable):
    """The statement needs what an earlier one, which was not translated, would have made."""

    def __init__(self, name: str, origin: Place) -> None:
        super().__init__(f"it needs {name} from {origin}")
        self.name = name
        self.origin = origin


def stop_message(place: Place, error: Untranslatable) -> str:
    if isinstance(error, Lacking):
        problem = f"needs {error.name}, but {error.origin} was not translated"
    else:
        problem = f"fits a model, but was not translated, as {error}"
    where = f"Line {place.line} of {place.file or 'the R script'}"
    return (
        f"{where} {problem}. Write that in Python and remove this stop, or run the R script as it is, "
        "with `gxebridge run`."
    )


@dataclass(frozen=True)
class Value:
    """A vector is a Series, and a matrix or a table a DataFrame. A list is a Python list, or a dict if it has names.

    Attributes
    ----------
    kind
        One of ARRAYS, "list", "null", "formula", "effect" (run for what it does), "unknown", or an R class.
    element
        "number", "text", "flag" or "any". Of a list, "text" says that every element has a name.
    bare
        A vector or a matrix may be a Python list or a NumPy array. A list surely is a Python list.
    complete, counts
        It holds no NA; it holds whole numbers from 1.
    filtered
        A table's factors may have unused levels.
    groups
        The columns by which dplyr has grouped a table.
    constant, known
        The value, where the code spells it out; and where it can be worked out from the script's constants.
    fields, item
        What named or numbered parts are like; what all of a list's elements are like, or what this value stands for.
    rows
        One object is shared by the values that pandas aligns as R does, by position.
    lost, lacks
        The statement whose translation the value wants; those that single columns of a table want.
    """

    code: str
    kind: str
    element: str = "any"
    bare: bool = False
    complete: bool = False
    counts: bool = False
    mcmc: bool = False
    filtered: bool = False
    groups: tuple[str, ...] = ()
    constant: Any = None
    known: Any = None
    fields: Mapping[Any, "Value"] = field(default_factory=dict)
    item: "Value | None" = None
    rows: object = field(default_factory=object)
    lost: Place | None = None
    lacks: Mapping[str, Place] = field(default_factory=dict)

    @property
    def atom(self) -> str:
        return atom(self.code)

    @property
    def pandas(self) -> str:
        if self.kind == "scalar":
            return f"pd.Series([{self.code}])"
        if not self.bare:
            return self.atom
        return f"pd.Series({self.code})" if self.kind == "vector" else f"pd.DataFrame({self.code})"

    @property
    def operand(self) -> str:
        """For an operator or a NumPy function, to which a Python list is no vector."""
        return self.pandas if self.kind == "vector" and self.bare else self.code

    @property
    def whole(self) -> str:
        """As a count, which Python wants as an int."""
        if isinstance(self.constant, float) and self.constant.is_integer():
            return str(int(self.constant))
        return self.code if self.expect("scalar").counts or self.code.isdigit() else f"int({self.code})"

    @property
    def listed(self) -> str:
        """Its elements, to loop over."""
        if self.kind == "list" and not self.bare:
            return f"r_values({self.code})"
        return f"[{self.code}]" if self.kind == "scalar" else self.code

    def derived(self, code: str) -> "Value":
        """Numbers of the same shape."""
        bare = self.bare and self.kind == "matrix"
        return Value(code, self.kind, "number", bare=bare, complete=self.complete, mcmc=self.mcmc, rows=self.rows)

    def held_in(self, code: str) -> "Value":
        """The same value, reached by other code."""
        return replace(self, code=code, constant=None)

    def changed(self, code: str, **attributes: Any) -> "Value":
        """Another value of the same sort."""
        return replace(self, code=code, constant=None, known=None, **attributes)

    def expect(self, *kinds: str) -> "Value":
        if self.kind == "scalar" and self.item and "scalar" not in kinds:  # in subset(), the column of that name
            return self.item.expect(*kinds)
        if self.kind not in kinds:
            what = "a value of unknown type" if self.kind == "unknown" else f"a {self.kind}"
            raise Untranslatable(f"it has {what} where only a {' or '.join(kinds)} is covered")
        return self

    def entire(self, columns: Iterable[str] | None = None) -> "Value":
        """The value, if nothing of it is lost: or of a table, none of these columns."""
        if self.lost:
            raise Lacking("a function's result", self.lost)
        for name in self.lacks if columns is None else columns:
            if name in self.lacks:
                raise Lacking(f"the column {name}", self.lacks[name])
        return self


NULL = Value("None", "null")


def literal(value: bool | float | str) -> Value:
    constant = Value("", "scalar", complete=True, constant=value, known=value)
    if isinstance(value, str):
        return replace(constant, code=quoted(value), element="text")
    if isinstance(value, bool):
        return replace(constant, code=str(value), element="flag")
    # An int is written as R's integers are. A round number stays a float, so that it and its multiples can be 1e+05.
    is_whole = float(value).is_integer() and abs(value) <= 1e9 and (value == 0 or value % 10_000 != 0)
    code = str(int(value)) if is_whole else repr(float(value)).replace("inf", "np.inf")
    return replace(constant, code=code, element="number", counts=is_whole and value > 0)


def number(code: str) -> Value:
    return Value(code, "scalar", "number")


def count(code: str) -> Value:
    return Value(code, "scalar", "number", complete=True, counts=True)


def flag(code: str) -> Value:
    return Value(code, "scalar", "flag", complete=True)


def text(code: str) -> Value:
    return Value(code, "scalar", "text", complete=True)


def texts(code: str) -> Value:
    return Value(code, "vector", "text", bare=True, complete=True)


def positions(code: str) -> Value:
    return Value(code, "vector", "number", bare=True, complete=True, counts=True)


def common_element(values: Iterable[Value]) -> str:
    elements = {value.element for value in values if value.kind != "null" and value.code != "np.nan"}
    if not elements:
        return "number"
    return elements.pop() if len(elements) == 1 else "any"


def either(a: Value | None, b: Value | None) -> Value | None:
    """What is sure of a value that may be `a` or `b`. NULL, or an empty list, is what R code grows things from."""
    if a is None or b is None or a is b:
        return a or b
    lost = a.lost or b.lost
    if "null" in (a.kind, b.kind):
        other = b if a.kind == "null" else a
        return other.changed(other.code, rows=object(), lost=lost)
    if a.kind != b.kind or a.kind == "function" or a.groups != b.groups:
        return Value(a.code, "unknown", lost=lost)
    fields = {key: either(value, b.fields[key]) for key, value in a.fields.items() if key in b.fields}
    return Value(
        a.code,
        a.kind,
        common_element((a, b)),
        bare=(a.bare and b.bare) if a.kind == "list" else (a.bare or b.bare),
        complete=a.complete and b.complete,
        counts=a.counts and b.counts,
        mcmc=a.mcmc and b.mcmc,
        filtered=a.filtered or b.filtered,
        groups=a.groups,
        known=a.known if a.known == b.known else None,
        fields={key: value for key, value in fields.items() if value},
        item=either(a.item, b.item),
        lost=lost,
        lacks={**a.lacks, **b.lacks},
    )


def element_of(values: Value, code: str) -> Value:
    """What a loop over a vector, a list or a table's columns gets each time."""
    if values.expect("scalar", "vector", "list", "table").kind == "table":
        return Value(code, "vector", rows=values.rows)
    if values.kind != "list":
        return Value(code, "scalar", values.element, complete=values.complete, counts=values.counts)
    return (values.item or Value("", "unknown")).changed(code, rows=object())
