"""Sample an analysis's models until they are precise enough, on one backend or both, and gather the Result."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from gxebridge.analyses import common
from gxebridge.analyses.common import Failures, Tables
from gxebridge.analyses.sampling import (
    ATTEMPTS,
    LEAST_DRAWS,
    LEAST_ESS,
    RHAT,
    Sampling,
    checked,
    imprecise,
    no_conclusion,
    on_both,
    shortfall,
)
from gxebridge.analyses.wording import counted
from gxebridge.backends.choice import backend_of_analysis
from gxebridge.errors import InputError, listing, muted
from gxebridge.mirrors import coda
from gxebridge.models.run import Run
from gxebridge.results.fit import Fit
from gxebridge.results.provenance import Notes
from gxebridge.results.result import Result
from gxebridge.support.memory import check_draws
from gxebridge.support.seeds import choose_seed, derived_seed
from gxebridge.trials.trial import Trial
from gxebridge.validation.crosscheck import crosscheck

_WARMUP = 500
_HOPELESS = 1.2  # an R-hat that a longer run has not cured: the chains are in separate modes


@dataclass(frozen=True, eq=False)
class Drawn:
    """One model, sampled once on one backend."""

    fit: Fit
    estimates: pd.DataFrame  # of every reported quantity, by name
    compared: Fit | pd.DataFrame  # what crosscheck gets: the fit, or a table of draws
    watched: pd.DataFrame | None  # the draws to test for stationarity
    script: str  # R code that samples the same model
    derived: Any = None  # whatever else the analysis worked out from these draws, and needs again
    #: Estimates that no conclusion rests on. Their chains must converge, but need not reach the ESS that was asked.
    incidental: pd.DataFrame | None = None

    @property
    def shortfall(self) -> str | None:
        return shortfall(self.estimates) or (None if self.incidental is None else shortfall(self.incidental))


@dataclass(eq=False)
class Findings:
    """What is known so far about one trait, or about all traits together."""

    tables: Tables = field(default_factory=dict)
    fits: dict[str, Fit] = field(default_factory=dict)
    lines: list[str] = field(default_factory=list)
    scripts: list[str] = field(default_factory=list)
    versions: dict[str, str] = field(default_factory=dict)
    shortfall: str | None = None  # of the chains of some fit, which voids the conclusion

    def append(self, name: str, rows: pd.DataFrame) -> None:
        self.tables[name] = pd.concat([self.tables[name], rows] if name in self.tables else [rows], ignore_index=True)

    def include(self, other: "Findings") -> None:
        for name, rows in other.tables.items():
            self.append(name, rows)
        self.fits |= other.fits
        self.scripts += other.scripts
        self.versions |= other.versions
        self.shortfall = self.shortfall or other.shortfall


@dataclass(frozen=True)
class Attempt:
    """One try at sampling a model."""

    backend: str
    ess: int  # what to size the chains for; it grows when a try falls short
    target: int  # what must be reached; a crosscheck needs more than the user asked
    sampling: Sampling
    seed: int

    def run(self, sweeps: float, paper: Run | None, quantities: int, *keys: int, most_thin: int = 1000) -> Run:
        """Chain lengths for so many sweeps in all, or the paper's. `keys` tell this model's seed from the others'."""
        seed = derived_seed(self.seed, *keys) if keys else self.seed
        if self.sampling.protocol and paper:
            run = replace(paper, seed=seed)
        else:
            thin = int(np.clip(sweeps // max(LEAST_DRAWS, 2.5 * self.target), 1, most_thin))
            draws = math.ceil(max(sweeps / thin, LEAST_DRAWS) / self.sampling.chains)
            run = Run(self.sampling.chains, max(draws, 100), _WARMUP, thin, seed)
        check_draws(run.chains * run.draws, quantities, "Ask for a smaller --ess, or leave out --protocol.")
        return replace(run, sampler=self.sampling.sampler)


class Job:
    """The sampling of one analysis: its settings, seed and backend, and the notes that it leaves."""

    def __init__(self, sampling: Sampling | None, seed: int | None, backend: str, notes: Notes) -> None:
        self.sampling = checked(sampling)
        self.seed = choose_seed(seed)
        self.notes = notes
        if self.sampling.protocol:
            if self.sampling.chains not in (1, Sampling().chains):
                raise InputError(f"The paper's protocol has one chain, not {self.sampling.chains}.")
            notes.add("The paper's protocol runs one chain.")
        self.backend = backend_of_analysis(
            backend, follows_paper=bool(self.sampling.protocol), sampler=self.sampling.sampler
        )

    def posterior(self, findings: Findings, name: str, draw: Callable[[Attempt], Drawn], parameters: int) -> Drawn:
        """Call `draw` for longer and longer runs as needed, and add the fit to the findings."""
        if self.backend == "both":
            drawn, native, check = on_both(
                lambda backend, ess: self._precise(draw, backend, ess),
                lambda a, b: crosscheck(a.compared, b.compared),
                parameters,
                self.sampling,
                self.notes,
                name,
            )
            findings.append("crosscheck", check.assign(fit=name))
            runs = {name: drawn, f"{name} (pymc)": native}
        else:
            drawn = self._precise(draw, self.backend, self.sampling.ess)
            runs = {name: drawn}
        for label, each in runs.items():
            findings.fits[label] = each.fit
            findings.versions |= each.fit.provenance["versions"]
            self._warn_of_trouble(label, each)
        findings.scripts.append(drawn.script)
        findings.shortfall = findings.shortfall or drawn.shortfall
        worst = {"ess": drawn.estimates["ess"].min(), "rhat": drawn.estimates["rhat"].max()}
        findings.append("convergence", pd.DataFrame([{"fit": name, "draws": len(drawn.fit.draws), **worst}]))
        if drawn.watched is not None:
            findings.append("heidel", self._stationarity(name, drawn.watched, drawn.fit.provenance["backend"]))
        return drawn

    def _warn_of_trouble(self, label: str, drawn: Drawn) -> None:
        for text in drawn.fit.notes:
            self.notes.warn(f"{label}: {text}")
        short = imprecise(drawn.estimates, self.sampling.ess)
        if len(short) and not drawn.shortfall:
            limit = "the paper's chain length" if self.sampling.protocol else "its cap of ever longer runs"
            self.notes.warn(
                f"{label}: sampling reached {limit} with {counted(len(short), 'estimate')} less precise than asked. "
                f"The tables show which: the ESS is under {self.sampling.ess}, or R-hat over {RHAT}."
            )

    def _precise(self, draw: Callable[[Attempt], Drawn], backend: str, ess: int) -> Drawn:
        effort = ess = max(ess, LEAST_ESS)
        for attempt in range(1 if self.sampling.protocol else ATTEMPTS):
            drawn = draw(Attempt(backend, effort, ess, self.sampling, self.seed))
            short = imprecise(drawn.estimates, ess)
            if short.empty and drawn.shortfall and drawn.incidental is not None:
                short = drawn.incidental.assign(ess=drawn.incidental["ess"] * ess / LEAST_ESS)
            if short.empty or (attempt > 0 and short["rhat"].max() > _HOPELESS):
                break
            least = short["ess"].min()
            effort = math.ceil(max(effort, 500) * np.clip(1.5 * ess / least, 2, 8))
        return drawn

    def _stationarity(self, name: str, draws: pd.DataFrame, backend: str) -> pd.DataFrame:
        with muted():  # its warning only points to the corrected test, which is the one read here
            chains = [coda.heidel_diag(own, backend=backend) for _, own in draws.groupby("chain")]
        table = pd.concat(chains, keys=range(1, len(chains) + 1), names=["chain", "parameter"]).reset_index()
        table = table.assign(fit=name, stationary=table["stest_corrected"] == 1, halfwidth_passed=table["htest"] == 1)
        passed = table.groupby("parameter", sort=False)["stationary"].mean()
        failed = passed.index[passed < 0.5]
        if len(failed):
            self.notes.warn(
                f"{name}: the draws of {counted(len(failed), 'estimate')} had not settled, by the Heidelberger-Welch "
                "test. The table 'heidel' shows which. Ask for a larger effective sample size."
            )
        return table[["fit", "parameter", "chain", "stationary", "start", "pvalue", "halfwidth", "halfwidth_passed"]]

    def result(
        self,
        analysis: str,
        trial: Trial,
        findings: Mapping[str, Findings] | Findings,
        *,
        preamble: str,
        priors: str | None,
        options: Mapping[str, object],
        failed: Failures | None = None,
        traits: Sequence[str] = (),
    ) -> Result:
        """From each trait's findings, or from those on all `traits` together."""
        if isinstance(findings, Findings):
            parts = [findings]
            subjects = {listing(traits, quote=False): findings}
            unconverged = list(traits) if findings.shortfall else []
            tables = findings.tables
        else:
            parts = list(findings.values())
            subjects = dict(findings)
            traits = list(findings)
            unconverged = [trait for trait, part in findings.items() if part.shortfall]
            tables = common.stacked({trait: own.tables for trait, own in findings.items()})
        last = ("convergence", "heidel", "crosscheck")
        tables = {name: tables[name] for name in sorted(tables, key=lambda name: name in last)}
        record = common.describe(
            trial,
            traits,
            backend=self.backend,
            versions={name: version for part in parts for name, version in part.versions.items()},
            priors=priors,
            seed=self.seed,
            options={**options, **asdict(self.sampling)},
            failed=failed,
        )
        fits = {name: fit for part in parts for name, fit in part.fits.items()}
        lines = [line for subject, part in subjects.items() for line in self._conclusion(subject, part)]
        lines += common.crosscheck_sentence(tables)
        opening = [preamble, "results <- list()"] if preamble else []
        script = "\n\n".join([*opening, *(text for part in parts for text in part.scripts)])
        return Result(
            analysis,
            "\n".join(lines),
            tables,
            fits,
            tuple(self.notes),
            record | common.samplers_of(fits) | {"unconverged": unconverged},
            script + "\n",
        )

    def _conclusion(self, subject: str, findings: Findings) -> list[str]:
        if findings.shortfall is None:
            return findings.lines
        verdict = no_conclusion(subject, findings.shortfall, self.backend)
        self.notes.warn(verdict)
        return [verdict]
