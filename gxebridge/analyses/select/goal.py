"""What the breeder asks for: the traits' directions and weights, the checks, and how many to keep."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from gxebridge.analyses.blup.layout import Layout
from gxebridge.analyses.common import as_list, known_names
from gxebridge.errors import InputError, check_between
from gxebridge.trials.trial import Trial, book_of


@dataclass(frozen=True)
class Goal:
    lower: list[str]
    weights: dict[str, float]
    check: list[str]
    fraction: float

    def sign(self, trait: str) -> int:
        return -1 if trait in self.lower else 1


def goal_of(trial: Trial, layout: Layout, lower: object, weights: object, check: object, fraction: float) -> Goal:
    traits = list(layout.values)
    genotypes = list(layout.design["genotype"].cat.categories)
    book = book_of(trial)
    spelt = {book.name(trait): trait for trait in traits}

    def trait_named(name: Any, role: str) -> str:
        column = book.name(name) if book.has(name) else name
        return spelt.get(column) or known_names([name], traits, role, "traits analysed")[0]

    if weights is not None and not isinstance(weights, Mapping):
        raise InputError(f"weights must map traits to numbers, as in {{{traits[0]!r}: 2}}, not {weights!r}.")
    all_weights = dict.fromkeys(traits, 1.0)
    for name, weight in (weights or {}).items():
        what = f"The weight of {name!r} (its direction is set by --lower)"
        all_weights[trait_named(name, "is given a weight")] = check_between(what, weight, 0, math.inf)
    return Goal(
        list(dict.fromkeys(trait_named(name, "is to be lowered") for name in as_list(lower))),
        all_weights,
        known_names(check, genotypes, "is named as a check", "genotypes analysed"),
        check_between("fraction", fraction, 0, 1),
    )
