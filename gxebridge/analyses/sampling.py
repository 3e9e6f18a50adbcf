"""How long analyses sample, and how two backends are sampled until they can be compared."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
import pandas as pd

from gxebridge.errors import InputError, check_choice, check_count
from gxebridge.models.run import SAMPLERS
from gxebridge.results.provenance import Notes
from gxebridge.validation.crosscheck import Crosscheck, ess_to_decide

RHAT = 1.01
LEAST_ESS = 100
_HIGHEST_RHAT = 1.05
ATTEMPTS = 4  # ever longer runs, before an analysis gives up
LEAST_DRAWS = 2000  # with fewer, even independent draws often have an R-hat above 1.01
_ROUNDS = 3  # of sampling both backends, each to three times the ESS of the last
_Run = TypeVar("_Run")


@dataclass(frozen=True, kw_only=True)
class Sampling:
    """How much to sample.

    Parameters
    ----------
    ess
        Sampling goes on until every reported quantity has this effective sample size and R-hat ≤ 1.01. If the
        longest run leaves an ESS under 100 or an R-hat over 1.05, the analysis concludes nothing.
    chains
        The number of chains, each with a start of its own.
    protocol
        "paper" runs the paper's own chain lengths instead, and only warns if they fall short of `ess`.
    sampler
        On the PyMC backend: "auto" for the fastest that takes the model, or "nuts" for `pm.sample` on its `pm.Model`.

    Examples
    --------
    >>> quick = gx.Sampling(ess=200)
    >>> result = gx.bisegmented(gx.examples.barley(), "yield", sampling=quick, seed=1, backend="pymc")
    >>> bool(result.tables["coefficients"]["ess"].min() >= 200)
    True
    """

    ess: int = 1000
    chains: int = 4
    protocol: str | None = None
    sampler: str = "auto"

    def __post_init__(self) -> None:
        object.__setattr__(self, "ess", check_count("ess", self.ess))
        object.__setattr__(self, "chains", check_count("chains", self.chains))
        check_choice("sampler", self.sampler, SAMPLERS)
        if self.protocol is not None:
            check_choice("protocol", self.protocol, ("paper",))


def checked(sampling: Sampling | None) -> Sampling:
    if sampling is not None and not isinstance(sampling, Sampling):
        raise InputError(f"sampling must be a Sampling, such as Sampling(ess=2000), not {sampling!r}.")
    return sampling or Sampling()


def converged(ess: np.ndarray, rhat: np.ndarray, target: int) -> bool:
    return bool((ess >= max(target, LEAST_ESS)).all() and (rhat <= RHAT).all())


def imprecise(estimates: pd.DataFrame, ess: int) -> pd.DataFrame:
    """The rows that need more draws. A constant has no ESS, and needs none."""
    return estimates[(estimates["ess"] < ess) | (estimates["rhat"] > RHAT)]


def shortfall(estimates: pd.DataFrame) -> str | None:
    """Why nothing may be concluded from these estimates, if their chains fall far short."""
    ess, rhat = estimates["ess"].min(), estimates["rhat"].max()
    if ess < LEAST_ESS or rhat > _HIGHEST_RHAT:
        return (
            f"R-hat is up to {rhat:.2f} and the ESS as low as {ess:,.0f}, where the limits are {_HIGHEST_RHAT} and "
            f"{LEAST_ESS}"
        )
    return None


def no_conclusion(subject: str, shortfall: str, backend: str) -> str:
    """What stands in place of a conclusion."""
    remedy = "Try the sampler 'nuts' or a simpler model" if backend == "pymc" else "Try the PyMC backend"
    return (
        f"{subject}: no conclusion and no advice, as the chains did not converge. {shortfall}. The tables and draws "
        f"are kept for inspection only. {remedy}."
    )


def on_both(
    sample: Callable[[str, int], _Run],
    compare: Callable[[_Run, _Run], Crosscheck],
    parameters: int,
    sampling: Sampling,
    notes: Notes,
    subject: str,
) -> tuple[_Run, _Run, pd.DataFrame]:
    """Call `sample(backend, ess)` on R and PyMC until there is a verdict, or the cap is reached."""
    # PyMC's draws are cheap, so it gives four times R's, and R's errors alone set the pace.
    ess = sampling.ess if sampling.protocol else max(sampling.ess, ess_to_decide(parameters, sides=1.25))
    for _ in range(1 if sampling.protocol else _ROUNDS):
        native = sample("pymc", ess if sampling.protocol else 4 * ess)  # first, as it may refuse the model
        in_r = sample("r", ess)
        check = compare(in_r, native)
        if check.verdict != "inconclusive":
            break
        ess *= 3
    for note in check.notes:
        notes.add(f"{subject}: {note}")
    if check.verdict == "disagree":
        notes.warn(f"{subject}: R and PyMC disagree. Do not rely on these results; see the crosscheck table.")
    elif check.verdict == "inconclusive":
        notes.warn(
            f"{subject}: sampling reached its cap before R and PyMC could be shown to agree. About "
            f"{check.draws_needed:,} effective draws would decide."
        )
    return in_r, native, check.table
