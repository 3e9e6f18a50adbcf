"""What the breeder asks for: the traits' directions and worth, their limits, the checks, and how many to keep."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from gxebridge.analyses.common import as_list, known_names
from gxebridge.analyses.limits import Limit
from gxebridge.errors import InputError, check_between
from gxebridge.trials.trial import Trial, book_of


@dataclass(frozen=True)
class Goal:
    """`traits` are those to select on. A limit may be on another."""

    traits: list[str]
    lower: list[str]
    weights: dict[str, float]
    prices: dict[str, float]
    desired: dict[str, float]
    limits: list[Limit]
    check: list[str]
    fraction: float

    def sign(self, trait: str) -> int:
        return -1 if trait in self.lower else 1

    @property
    def every_trait(self) -> list[str]:
        return list(dict.fromkeys([*self.traits, *(limit.trait for limit in self.limits)]))

    @property
    def options(self) -> dict[str, Any]:
        """For the provenance."""
        thresholds = [[limit.trait, limit.sign, limit.relative_to or limit.amount] for limit in self.limits]
        plain = {name: getattr(self, name) for name in ("lower", "weights", "check", "fraction", "prices", "desired")}
        return plain | {"thresholds": thresholds}

    def against(self, check: object, genotypes: Sequence[str]) -> "Goal":
        checks = known_names(check, genotypes, "is named as a check", "genotypes analysed")
        for limit in self.limits:
            if limit.share and not checks:
                raise InputError(f"The limit on {limit.trait!r} is relative to the checks. Name them with --check.")
        return replace(self, check=checks)


def goal_of(
    trial: Trial,
    traits: Sequence[str],
    *,
    lower: object,
    weights: object,
    prices: object,
    desired: object,
    limits: Sequence[Limit],
    fraction: float,
) -> Goal:
    """As yet with no checks."""
    book = book_of(trial)
    spelt = {book.name(trait, "given as a trait"): str(trait) for trait in traits}
    names = list(spelt.values())
    if not names:
        raise InputError("Name at least one trait.")

    def trait_named(name: Any, role: str) -> str:
        column = book.name(name) if book.has(name) else name
        return spelt.get(column) or known_names([name], names, role, "traits analysed")[0]

    def by_trait(option: str, amounts: object, noun: str) -> dict[str, Any]:
        if amounts is not None and not isinstance(amounts, Mapping):
            raise InputError(f"{option} must map traits to numbers, as in {{{names[0]!r}: 2}}, not {amounts!r}.")
        return {trait_named(name, f"is given a {noun}"): amount for name, amount in (amounts or {}).items()}

    lowered = [trait_named(name, "is to be lowered") for name in as_list(lower)]
    all_weights = dict.fromkeys(names, 1.0)
    for trait, weight in by_trait("weights", weights, "weight").items():
        what = f"The weight of {trait!r} (its direction is set by --lower)"
        all_weights[trait] = check_between(what, weight, 0, math.inf)
    signed = {
        "price": _signed(by_trait("prices", prices, "price"), "price"),
        "desired gain": _signed(by_trait("desired", desired, "desired gain"), "desired gain"),
    }
    lowered += [trait for amounts in signed.values() for trait, amount in amounts.items() if amount < 0]
    for noun, amounts in signed.items():
        for trait in (trait for trait in lowered if amounts.get(trait, 0) > 0):
            raise InputError(
                f"Less is better in {trait!r}, but its {noun} is positive. Prices and desired gains are of a rise in "
                f"the trait, so give {-amounts[trait]:g}."
            )
    return Goal(
        traits=names,
        lower=list(dict.fromkeys(lowered)),
        weights=all_weights,
        prices=signed["price"],
        desired=signed["desired gain"],
        limits=[replace(own, trait=spelt.get(book.name(own.trait, "given a limit"), own.trait)) for own in limits],
        check=[],
        fraction=check_between("fraction", fraction, 0, 1),
    )


def _signed(amounts: Mapping[str, Any], noun: str) -> dict[str, float]:
    checked = {
        trait: check_between(f"The {noun} of {trait!r}", amount, -math.inf, math.inf)
        for trait, amount in amounts.items()
    }
    if checked and not any(checked.values()):
        raise InputError(f"Every {noun} is 0, so no genotype is better than another. Give one that is not.")
    return checked
