"""Sample every genotype's regression until its reported quantities are precise enough."""

import math
import re
from collections import defaultdict
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from gxebridge.analyses.bisegmented.means import Line, Means
from gxebridge.analyses.sampling import ATTEMPTS, LEAST_DRAWS, RHAT, Sampling, converged
from gxebridge.backends import dispatch
from gxebridge.errors import listing
from gxebridge.models.run import Run
from gxebridge.models.stability import StabilityModel
from gxebridge.numerics.estimates import ESTIMATE, estimates
from gxebridge.results.draws import draws_table
from gxebridge.results.sampled import Sampled
from gxebridge.support.memory import check_draws
from gxebridge.support.seeds import derived_seed

PAPER = Run(chains=4, draws=22_500, warmup=10_000, thin=4, seed=0)
_WARMUP = 1000
# Stan's transitions per effective draw of σ², by residual degrees of freedom: few make a funnel.
_TRANSITIONS = {1: 24, 2: 12, 3: 9, 4: 6, 5: 6}


@dataclass(frozen=True, eq=False)
class Posterior:
    genotypes: list[str]
    parameters: list[str]
    values: np.ndarray  # genotypes × parameters × chains × draws
    estimates: pd.DataFrame  # genotype, parameter and an estimate, for derived quantities too
    runs: list[Run]
    sampler: str
    versions: dict[str, str]
    warnings: list[str]

    @property
    def draws(self) -> pd.DataFrame:
        names = [f"{parameter}[{genotype}]" for genotype in self.genotypes for parameter in self.parameters]
        return draws_table(self.values.reshape(-1, *self.values.shape[2:]), names)


def quantities(values: np.ndarray, line: Line, error_ms: float) -> dict[str, np.ndarray]:
    """Draws of all that is reported. σ²d = σ² − MSR/r, and R² = var(μ)/(var(μ) + σ²)."""
    *coefficients, variance = values
    by_name = {f"b{k}": draws for k, draws in enumerate(coefficients)}
    if "b2" in by_name:
        by_name["b1+b2"] = by_name["b1"] + by_name["b2"]
    by_name["sigma2"] = variance
    if not np.isnan(error_ms):
        by_name["sigma2_d"] = variance - error_ms / line.replicates
    slopes = values[1:-1]
    explained = np.einsum("icd,ij,jcd->cd", slopes, np.atleast_2d(np.cov(line.x[:, 1:].T)), slopes)
    return by_name | {"r2": explained / (explained + variance)}


def _summary(values: np.ndarray, line: Line, error_ms: float) -> pd.DataFrame:
    by_name = quantities(values, line, error_ms)
    return pd.DataFrame(estimates(np.stack(list(by_name.values()))), list(by_name), list(ESTIMATE))


def first_runs(means: Means, backend: str, sampling: Sampling, ess: int, seed: int) -> list[Run]:
    runs = []
    for position, line in enumerate(means.lines.values()):
        run = PAPER
        if not sampling.protocol:
            kept = max((3 if backend == "r" else 1.5) * ess, LEAST_DRAWS)
            thin = math.ceil(_TRANSITIONS.get(line.ols.df, 3) * ess / kept)
            run = Run(sampling.chains, max(math.ceil(kept / sampling.chains), 100), _WARMUP, thin, 0)
        runs.append(replace(run, seed=derived_seed(seed, position), sampler=sampling.sampler))
    return runs


def sample(
    means: Means,
    models: dict[str, StabilityModel],
    error_ms: float,
    backend: str,
    sampling: Sampling,
    ess: int,
    seed: int,
    trait: str,
) -> Posterior:
    """Genotypes that fall short run again: on R with more thinning, so that all keep the same number of draws."""
    genotypes = list(models)
    lines = list(means.lines.values())
    listed = list(models.values())
    runs = first_runs(means, backend, sampling, ess, seed)
    latest: dict[int, Sampled] = {}
    summary_of: dict[int, pd.DataFrame] = {}
    short = list(range(len(runs)))
    for attempt in range(1 if sampling.protocol else ATTEMPTS):
        if attempt and backend == "r":
            for i in short:
                factor = np.clip(np.nan_to_num(1.5 * ess / summary_of[i]["ess"].min(), nan=4), 2, 4)
                runs[i] = replace(runs[i], thin=math.ceil(runs[i].thin * factor))
        elif attempt:
            short = list(range(len(runs)))
            runs = [replace(run, draws=2 * run.draws) for run in runs]
        reported = len(runs) * (means.segments + 2)
        check_draws(
            runs[0].chains * runs[0].draws, reported, "Ask for a smaller --ess, or fit fewer genotypes at once."
        )
        sampled = dispatch.sample_stability(
            [listed[i] for i in short], [runs[i] for i in short], backend, f"{trait} on {backend}"
        )
        for i, chains in zip(short, sampled, strict=True):
            latest[i] = chains
            summary_of[i] = _summary(chains.values, lines[i], error_ms)
        short = [i for i in short if not converged(summary_of[i]["ess"], summary_of[i]["rhat"], ess)]
        if not short:
            break
    results = list(latest.values())
    summaries = list(summary_of.values())
    warnings = gathered(dict(zip(genotypes, results, strict=True)))
    missed = [g for g, s in zip(genotypes, summaries, strict=True) if not converged(s["ess"], s["rhat"], sampling.ess)]
    if missed:
        limit = "the paper's chain length" if sampling.protocol else f"its cap of {ATTEMPTS} ever longer runs"
        warnings.append(
            f"sampling reached {limit} before {listing(missed)} had an ESS of {sampling.ess} and R-hat ≤ {RHAT}. "
            "Their estimates are less precise than asked."
        )
    return Posterior(
        genotypes,
        [*means.coefficients, "sigma2"],
        np.stack([result.values for result in results]),
        pd.concat(summaries, keys=genotypes, names=["genotype", "parameter"]).reset_index(),
        runs,
        results[0].sampler,
        results[0].versions,
        warnings,
    )


def gathered(results: dict[str, Sampled]) -> list[str]:
    """One line for each kind of warning from R, with the genotypes that raised it."""
    kinds: dict[str, list[tuple[str, str]]] = defaultdict(list)
    for genotype, result in results.items():
        for text in result.warnings:
            if not text.startswith("R: Examine the pairs"):  # advice that follows another warning
                kinds[re.sub(r"\d+", "", text)].append((genotype, text.removesuffix(" See")))
    return [
        f"{cases[0][1]} (for {cases[0][0]!r}"
        + (f"; likewise for {listing(genotype for genotype, _ in cases[1:])})" if cases[1:] else ")")
        for cases in kinds.values()
    ]
