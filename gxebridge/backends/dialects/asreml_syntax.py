"""The formulas of `gx.reml`: MCMCglmm's terms, with ASReml's structures in any order."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from functools import reduce

import pandas as pd

from gxebridge.backends.dialects.mcmcglmm_syntax import split, summands
from gxebridge.errors import InputError, listing, missing_column, suggestion
from gxebridge.models.design import Evaluator
from gxebridge.models.frame import is_factor, model_frame
from gxebridge.models.mixed.catalogue import structures_by_keyword
from gxebridge.models.mixed.kinship import Kinship
from gxebridge.models.mixed.structures.base import Structure, Variance
from gxebridge.models.mixed.structures.independent import Independent
from gxebridge.models.mixed.structures.known import Known
from gxebridge.models.mixed.term import Term
from gxebridge.models.rsyntax import Call, Name, Node, deparse, r_number

_SYNONYMS = {"diag": "idh", "ar1v": "ar1", "corv": "cor", "ide": "id"}
_OF_FACTORS = ("diag", "fa", "rr")  # whose variable is a factor even if it is numbers
_NOT_FOR_FORMULAS = ("specific", "corg", "corgh", "ante", "mm", "str")


@dataclass(frozen=True, eq=False)
class Reader:
    """`what` names the formula in messages. `traits` are the levels of the model's own factor `trait`."""

    what: str
    table: pd.DataFrame
    traits: Sequence[str]
    matrices: Mapping[str, Kinship]
    _columns: dict[str, pd.Series] = field(default_factory=dict)

    def terms(self, text: str) -> list[Term]:
        terms = [term for node in summands(text, self.what) for term in self._of_summand(node)]
        labels = pd.Index([term.label for term in terms])
        if labels.has_duplicates:
            raise InputError(f"{self.what} has the term {labels[labels.duplicated()][0]} twice.")
        return terms

    def _refusal(self, node: Node, remedy: str) -> InputError:
        return InputError(f"In {self.what}, the term {deparse(node)} can't be used. {remedy}")

    def _of_summand(self, node: Node) -> list[Term]:
        match node:
            case Call(function="dsum"):
                return self._sections(node)
            case Call(function="(", arguments=(inside,)):
                return [term for part in split(inside, "+") for term in self._of_summand(part)]
            case Call(function="*", arguments=(left, right)):
                return [term for part in (left, right, Call(":", (left, right))) for term in self._of_summand(part)]
            case Call(function="/", arguments=(Name() as outer, inner)):
                return [term for part in (outer, Call(":", (outer, inner))) for term in self._of_summand(part)]
        return [self._product(node)]

    def _product(self, node: Node) -> Term:
        parts = split(node, ":")
        sections = [part for part in parts if isinstance(part, Call) and part.function == "at"]
        structures = [self._structure(part, node) for part in parts if part not in sections]
        if len(sections) > 1 or not structures:
            raise self._refusal(node, "at() comes once, and is followed by a term, as in at(site, 'A'):block.")
        within, levels = self._at(sections[0]) if sections else (None, None)
        is_whole = not sections or len(levels or ()) == 1
        term = Term(*structures, within=within, levels=levels, spelling=node if is_whole else None)
        if len(set(term.factors)) < len(term.factors):
            raise self._refusal(node, "It has one factor twice.")
        _ = term.formula  # refuses a function that is not allowed
        return term

    def _column(self, name: str) -> pd.Series:
        if name == "units" and name not in self.table:
            return pd.Series(pd.Categorical([]))
        if name == "trait" and (len(self.traits) > 1 or name not in self.table):
            return pd.Series(pd.Categorical(self.traits, self.traits))
        if name not in self.table:
            raise missing_column(name, f"named in {self.what}", self.table.columns)
        if name not in self._columns:
            self._columns[name] = model_frame(self.table, [name])[name]
        return self._columns[name]

    def _structure(self, part: Node, node: Node) -> Structure:
        if isinstance(part, Name):
            column = self._column(part.text)
            if column.dtype == float and (column.dropna() % 1 != 0).any() and column.nunique() > len(column) / 4:
                raise self._refusal(node, f"{part.text} is a measurement. For random slopes, write idv({part.text}).")
            return Independent(part.text)
        if not isinstance(part, Call) or not part.arguments:
            raise self._refusal(node, "A term is a product of factors and structures, as in fa(site, 2):genotype.")
        keyword = _SYNONYMS.get(part.function, part.function)
        kind = structures_by_keyword().get(keyword)
        if kind is None or keyword in _NOT_FOR_FORMULAS:
            known = sorted({"at", "dsum", *_SYNONYMS, *structures_by_keyword()} - {*_NOT_FOR_FORMULAS})
            remedy = (
                f"It calls {part.function!r}.{suggestion(part.function, known)} The structures are {', '.join(known)}."
            )
            raise self._refusal(node, remedy)
        first, *others = part.arguments
        if kind is Known:
            return self._known(part, node)
        if not all(isinstance(other, float) and other.is_integer() for other in others) or len(others) >= len(
            fields(kind)
        ):
            raise self._refusal(node, f"{part.function}() takes {listing(own.name for own in fields(kind))}.")
        numbers = [int(other) for other in others]  # type: ignore[arg-type]
        if not issubclass(kind, Variance):
            if not isinstance(first, Name):
                raise self._refusal(node, f"{part.function}() takes the name of a column.")
            self._column(first.text)
            return kind(first.text, *numbers)  # type: ignore[call-arg]
        if isinstance(first, str):
            raise self._refusal(node, f"{part.function}() takes the name of a column, without quotes.")
        if isinstance(first, Name) and is_factor(self._column(first.text)):
            return Independent(first.text) if keyword == "idv" else kind(first, *numbers)
        is_coded = isinstance(first, Name) and part.function in _OF_FACTORS
        return kind(Call("factor", (first,)) if is_coded else first, *numbers)

    def _known(self, part: Call, node: Node) -> Known:
        match part.arguments:
            case (Name(text=factor), Name(text=name) | str(name)):
                self._column(factor)
                if name not in self.matrices:
                    raise self._refusal(node, f"Give its matrix too: matrices={{{name!r}: …}}.")
                return Known(factor, self.matrices[name], name)
        raise self._refusal(node, "vm() takes a factor and the name of its matrix, as in vm(genotype, K).")

    def _at(self, call: Call) -> tuple[str, tuple[str, ...] | None]:
        factor, *chosen = call.arguments or (None,)
        if not isinstance(factor, Name) or len(chosen) > 1:
            raise self._refusal(call, "Write at(site), at(site, 'A') or at(site, c('A', 'B')).")
        return factor.text, self._levels(factor.text, chosen[0], call) if chosen else None

    def _levels(self, factor: str, node: Node, call: Call) -> tuple[str, ...]:
        """A number is a position, as in ASReml, or else a label."""
        column = self._column(factor).rename(factor).to_frame()
        labels = list(Evaluator(column).factor(Name(factor)).cat.remove_unused_categories().cat.categories)
        match node:
            case Call(function="c"):
                return tuple(level for part in node.arguments for level in self._levels(factor, part, call))
            case Call(function=":", arguments=(float(first), float(last))) if 0 <= last - first < len(labels):
                numbers = tuple(first + step for step in range(int(last - first) + 1))
                return self._levels(factor, Call("c", numbers), call)
            case str() if node in labels:
                return (node,)
            case float():
                meanings = {r_number(node)} & set(labels)
                meanings |= {labels[int(node) - 1]} if node in range(1, len(labels) + 1) else set()
                if len(meanings) == 1:
                    return tuple(meanings)
                if meanings:
                    raise self._refusal(
                        call, f"{deparse(node)} could be a label or a position. Put the label in quotes."
                    )
        raise self._refusal(call, f"{factor!r} has no level {deparse(node)}. It has {listing(labels)}.")

    def _sections(self, call: Call) -> list[Term]:
        """dsum(~a + b | site, levels = list(…, …)) gives each of the terms its own levels."""
        match call.arguments:
            case (Call(function="~", arguments=(Call(function="|", arguments=(inside, Name() as factor)),)), *chosen):
                parts = split(inside, "+")
                is_list = chosen and isinstance(chosen[0], Call) and chosen[0].function == "list"
                levels = [[own] for own in chosen[0].arguments] if is_list else [chosen]  # type: ignore[union-attr]
                if len(chosen) <= 1 and len(levels) == len(parts):
                    sections = [Call("at", (factor, *own)) for own in levels]
                    pairs = zip(sections, parts, strict=True)
                    return [self._product(reduce(_times, split(part, ":"), section)) for section, part in pairs]
        raise self._refusal(call, "Write dsum(~ar1(row):ar1(column) | site), perhaps with levels = c('A', 'B').")


def _times(left: Node, right: Node) -> Call:
    return Call(":", (left, right))
