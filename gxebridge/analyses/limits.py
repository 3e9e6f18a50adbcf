"""The least or the most that a genotype may have of a trait."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from gxebridge.analyses.wording import number
from gxebridge.errors import InputError, check_between

Limits = Mapping[str, float | str]
_AMOUNT = r"\d+(?:\.\d+)?"
_SHARE = re.compile(rf"({_AMOUNT})%(?:of(?:the)?checks?)?")
_OFFSET = re.compile(rf"checks?([+-]{_AMOUNT})?")


@dataclass(frozen=True)
class Limit:
    """`share` times the checks' mean, plus `amount`. The `sign` is 1 for a least value, and −1 for a most."""

    trait: str
    sign: int
    amount: float
    share: float = 0.0

    @property
    def side(self) -> str:
        return "at least" if self.sign > 0 else "at most"

    @property
    def relative_to(self) -> str:
        if not self.share:
            return ""
        if self.share != 1:
            return f"{100 * self.share:g}% of the checks' mean"
        offset = f" {'plus' if self.amount > 0 else 'less'} {abs(self.amount):g}" if self.amount else ""
        return f"the checks' mean{offset}"

    def threshold(self, values: np.ndarray, checks: np.ndarray) -> np.ndarray:
        """From values (genotypes, draws), and the checks' positions among them."""
        of_checks = values[checks].mean(axis=0) if self.share else np.zeros(1)
        return self.amount + self.share * of_checks

    def is_met(self, values: np.ndarray, checks: np.ndarray) -> np.ndarray:
        return self.sign * values >= self.sign * self.threshold(values, checks)

    def __str__(self) -> str:
        return f"its {self.trait} is {self.side} {self.relative_to or number(self.amount, ',.10g')}"


def limits_of(at_least: Limits | None, at_most: Limits | None) -> list[Limit]:
    limits = []
    for option, given, sign in (("at_least", at_least, 1), ("at_most", at_most, -1)):
        if given is not None and not isinstance(given, Mapping):
            raise InputError(f"{option} must map traits to numbers, as in {{'protein': 11.5}}, not {given!r}.")
        limits += [_limit(option, str(trait), sign, value) for trait, value in (given or {}).items()]
    return limits


def _limit(option: str, trait: str, sign: int, value: float | str) -> Limit:
    if not isinstance(value, str):
        return Limit(trait, sign, check_between(f"{option}[{trait!r}]", value, -np.inf, np.inf))
    text = value.lower().replace(" ", "").replace("−", "-")
    share, offset = _SHARE.fullmatch(text), _OFFSET.fullmatch(text)
    if share:
        return Limit(trait, sign, amount=0, share=float(share[1]) / 100)
    if offset:
        return Limit(trait, sign, amount=float(offset[1] or 0), share=1)
    raise InputError(
        f"{option}[{trait!r}] must be a number, a percentage of the checks' mean such as '95%', or a difference from "
        f"it such as 'checks+2'. It is {value!r}."
    )
