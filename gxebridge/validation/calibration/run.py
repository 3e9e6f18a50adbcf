"""The function `calibrate`."""

import copy
import html
import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from types import ModuleType
from typing import Any

import numpy as np
import pandas as pd

from gxebridge.backends.choice import choose_backend
from gxebridge.errors import InputError, check_between, check_choice, check_count, listing
from gxebridge.support.console import progress
from gxebridge.support.seeds import choose_seed, derived_seed
from gxebridge.validation.calibration.counts import Counts
from gxebridge.validation.calibration.ranks import fractional_ranks, judge, simulations_to_decide
from gxebridge.validation.comparison import bulk_ess
from gxebridge.validation.crosscheck import overall
from gxebridge.validation.sources import read_sample

_OF_COUNTS = ("poisson", "binomial", "neg_binomial_2")
MODELS = ("bisegmented", "mixed", "ammi", *_OF_COUNTS)
LOG_LIKELIHOOD = "log-likelihood"
_MOST_DRAWS, _LEAST_DRAWS = 99, 15  # among which a true value is ranked
Sampler = Callable[[pd.DataFrame, dict[str, Any], int], Any]


@dataclass(frozen=True, eq=False, repr=False)
class Calibration:
    """The outcome of `calibrate`.

    Attributes
    ----------
    verdict
        "agree" if the ranks are shown to be near uniform, "disagree" if they are shown not to be, or "inconclusive".
    table
        A row per quantity: the draws' `bias` in posterior SDs, their `spread` (1 is right), the 95% `bound` on both
        errors, the `p` of uniform ranks allowing for all tests, and the `verdict`.
    ranks
        A row per simulation: the share of the draws below the true value.
    notes
        What the ranks point to, and what would decide.
    model, margin, seed
        Those of the call. The seed is the one chosen, if none was given.

    Examples
    --------
    >>> calibration = gx.calibrate("pymc", "bisegmented", simulations=20, seed=1)
    >>> calibration.verdict, len(calibration.ranks)
    ('inconclusive', 20)
    """

    verdict: str
    table: pd.DataFrame
    ranks: pd.DataFrame
    notes: tuple[str, ...]
    model: str
    margin: float
    seed: int

    def _headline(self) -> str:
        return (
            f"Calibration: {self.verdict}. {len(self.ranks)} simulations of the {self.model} model, seed {self.seed}."
        )

    def __repr__(self) -> str:
        return "\n".join([self._headline(), self.table.to_string(index=False, float_format="%.3f"), *self.notes])

    def _repr_html_(self) -> str:
        lines = "".join(f"<p>{html.escape(line)}</p>" for line in (self._headline(), *self.notes))
        return lines + self.table.to_html(index=False, float_format="{:.3f}".format)


def calibrate(
    sampler: Sampler | str, model: str, *, simulations: int = 500, margin: float = 0.25, seed: int | None = None
) -> Calibration:
    """Simulation-based calibration (Talts et al. 2018, arXiv:1804.06788).

    Each simulation draws parameters from a proper prior and data from those, and ranks the true values among the
    sampler's draws. The ranks of a right sampler are uniform. The log-likelihood is ranked too, which exposes a
    sampler that ignores the data or loses correlations.

    Parameters
    ----------
    sampler
        A function `sampler(data, prior, seed)` that returns draws after warm-up, in any form that `crosscheck`
        takes. Or "r" or "pymc", for our own backends.
    model
        "bisegmented", "mixed" or "ammi"; or "poisson", "binomial" or "neg_binomial_2", for `stan_glmer` in that family.
        The manual gives each one's data, prior and parameter names.
    simulations
        How many data sets to simulate and fit. With too few, the verdict is "inconclusive".
    margin
        The largest bias, in posterior SDs, and the largest error in the log of the spread, that count as agreement.
    seed
        Makes the simulations repeatable.

    Returns
    -------
    Calibration
        The `verdict`, and a `table` of each quantity's bias and spread.

    Examples
    --------
    >>> def ignores_the_data(data, prior, seed):
    ...     draws = np.random.default_rng(seed).normal(size=(4, 200))
    ...     return {"b0": draws[0], "b1": draws[1], "b2": draws[2], "sigma2": np.exp(draws[3])}
    >>> gx.calibrate(ignores_the_data, "bisegmented", simulations=50, seed=1).verdict
    'disagree'
    """
    check_choice("model", model, MODELS)
    simulations = check_count("simulations", simulations, 2)
    margin = check_between("margin", margin, 0, math.inf)
    family = Counts(model) if model in _OF_COUNTS else import_module(f"gxebridge.validation.calibration.{model}")
    seed = choose_seed(seed)
    if not callable(sampler):
        if not isinstance(sampler, str) or sampler not in ("r", "pymc"):
            raise InputError(f"sampler must be a function of (data, prior, seed), or 'r' or 'pymc', not {sampler!r}.")
        sampler = partial(family.sample, backend=choose_backend(sampler))
    rows = []
    kept = []
    extra = set()
    with progress("Calibration") as update:
        for i in range(simulations):
            try:
                row, count, others = _simulate(sampler, family, derived_seed(seed, i, 0), derived_seed(seed, i, 1))
            except Exception as error:
                error.add_note(f"This was in simulation {i + 1} of calibrate(..., seed={seed}).")
                raise
            rows.append(row)
            kept.append(count)
            extra |= others
            update((i + 1) / simulations)
    ranks = pd.DataFrame(rows)
    table = judge(ranks, margin)
    notes = _readings(table)
    if np.quantile(kept, 0.25) < _LEAST_DRAWS:  # ranks among so few draws hide a bias
        table["verdict"] = table["verdict"].replace("agree", "inconclusive")
        notes.append(f"The runs are too short or sticky. Return at least {2 * _MOST_DRAWS} effective draws from each.")
    elif overall(table) == "inconclusive":
        needed = max(simulations_to_decide(len(table), margin), 2 * simulations)
        notes.append(f"About {needed:,} simulations would decide.")
    if extra:
        notes.append(f"These have no true value here, so were not ranked: {listing(sorted(extra), 20)}.")
    return Calibration(overall(table), table, ranks, tuple(notes), model, margin, seed)


def _simulate(
    sampler: Sampler, family: ModuleType | Counts, own_seed: int, seed: int
) -> tuple[pd.Series, int, set[str]]:
    """The ranks, the number of draws behind them, and the sampler's other parameters."""
    rng = np.random.default_rng(own_seed)
    data, truth = family.simulate(family.PRIOR, rng)
    posterior = read_sample(sampler(data.copy(), copy.deepcopy(family.PRIOR), seed))
    absent = [name for name in truth.index if name not in posterior.names]
    if absent:
        raise InputError(f"The sampler must return draws of {listing(absent, 20)}. It gave {listing(posterior.names)}.")
    values = posterior.values[[posterior.names.index(name) for name in truth.index]]
    values = family.aligned(data, values) if hasattr(family, "aligned") else values
    # Correlated draws would crowd the ranks at both ends, as a posterior that is too narrow does.
    size = bulk_ess(values).min() if values.shape[-1] >= 4 else 1
    count = int(np.clip(size // 2, 1, _MOST_DRAWS))
    flat = values.reshape(len(values), -1).T
    every = np.vstack([truth.to_numpy(), flat[((np.arange(count) + 0.5) * len(flat) / count).astype(int)]])
    with np.errstate(all="ignore"):  # an impossible draw, such as a negative variance, has no likelihood
        derived = {name: every @ weights for name, weights in getattr(family, "SUMS", {}).items()}
        derived[LOG_LIKELIHOOD] = np.nan_to_num(family.log_likelihood(data, every), nan=-np.inf)
    every = np.column_stack([every, *derived.values()])
    ranks = pd.Series(fractional_ranks(every[0], every[1:], rng), [*truth.index, *derived])
    return ranks, count, set(posterior.names) - set(truth.index)


def _readings(table: pd.DataFrame) -> list[str]:
    notes = []
    for row in table[table["verdict"] == "disagree"].itertuples():
        if row.parameter == LOG_LIKELIHOOD:
            fit = "worse" if row.bias < 0 else "better"
            notes.append(
                f"The draws fit the data {fit} than the truth does. If nothing else is wrong, correlations are lost "
                "or some data are not used."
            )
            continue
        errors = {"high" if row.bias > 0 else "low": abs(row.bias)}
        errors["wide" if row.spread > 1 else "narrow"] = abs(math.log(row.spread))
        faults = [f"too {fault}" for fault, size in errors.items() if size >= max(errors.values()) / 2]
        notes.append(f"The draws of {row.parameter!r} are {' and '.join(faults)}.")
    return notes
