"""The speed of our REML, on one core: python benchmarks/reml.py [PART ...] [--small]

GXEBRIDGE_GLMMTMB names an Rscript that has glmmTMB, which the part `fa1` needs. conda-forge has it as r-glmmtmb.
Our time is the whole call's, as the median of three after one to warm up. In R only the fit is timed, with the
package's defaults. `--small` cuts every trial down, to show that the parts run.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
import tracemalloc
import warnings
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from common import DATA, T, command
from threadpoolctl import threadpool_limits

import gxebridge as gx
from gxebridge.backends.r.locate import require_r

RUNS = 3
GLMMTMB = "GXEBRIDGE_GLMMTMB"
# The dispersion is the logarithm of each cell's known SD.
FA1_IN_R = """glmmTMB::glmmTMB(yield ~ env + rr(0 + env | gen, d = 1) + diag(0 + env | gen), d, REML = TRUE,
  dispformula = ~ offset(log(var) / 2), start = list(betadisp = 0), map = list(betadisp = factor(NA)))"""
BARRERO = "yield ~ env + (1 | gen) + (1 | gen:year) + (1 | gen:loc) + (1 | gen:env) + (1 | env:rep)"


class Row(NamedTuple):
    case: str
    ours: str
    other: str = ""
    ratio: str = ""
    target: str = ""
    log_likelihood: str = ""


def timed(job: Callable[[], T]) -> tuple[T, float]:
    value = job()
    times = []
    for _ in range(RUNS):
        start = time.perf_counter()
        job()
        times.append(time.perf_counter() - start)
    return value, float(np.median(times))


def timed_in_r(
    call: str, table: pd.DataFrame, rscript: str | Path, environment: Mapping[str, str]
) -> tuple[float, float]:
    """The log-likelihood and the seconds of one fit to `d`, once its package is loaded."""
    script = f"""
        d <- read.csv("trial.csv", stringsAsFactors = TRUE)
        d$gen <- factor(d$gen)
        library({call.partition("::")[0]})
        seconds <- system.time(fit <- {call})[["elapsed"]]
        cat(format(if (isS4(fit)) as.numeric(logLik(fit)) else -fit$fit$objective, digits = 15), seconds)
    """  # glmmTMB's logLik is NA where a variance is 0
    with tempfile.TemporaryDirectory() as folder:
        table.to_csv(Path(folder, "trial.csv"), index=False)
        Path(folder, "fit.R").write_text(script, encoding="utf-8")
        one_thread = {**environment, "OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
        run = [rscript, "--vanilla", "fit.R"]
        printed = subprocess.run(run, cwd=folder, env=one_thread, check=True, stdout=subprocess.PIPE).stdout
    log_likelihood, seconds = map(float, printed.split())
    return log_likelihood, seconds


def against(case: str, ours: tuple[gx.RemlFit, float], name: str, theirs: tuple[float, float], target: int) -> Row:
    (fit, seconds), (their_likelihood, their_seconds) = ours, theirs
    return Row(
        case,
        f"{seconds:.2f} s",
        f"{name}: {their_seconds:.1f} s",
        f"{their_seconds / seconds:.1f} times as fast",
        f"{target} times",
        f"{fit.log_likelihood:.3f}; {name} {their_likelihood:.3f}",
    )


def trial(name: str, *, small: bool) -> pd.DataFrame:
    table = pd.read_csv(DATA / f"{name}.csv").dropna(subset="yield")
    return table[table["env"].isin(table["env"].unique()[::8])] if small else table


def george(*, small: bool) -> pd.DataFrame:
    """In t/ha, as glmmTMB starts from variances of 1."""
    means = trial("wheat_george2019_cellmeans", small=small)
    return means.assign(**{"yield": means["yield"] / 1e3, "var": means["var"] / 1e6})


def factors(means: pd.DataFrame, rank: int) -> gx.RemlFit:
    return gx.reml("yield ~ env", f"~fa(env, {rank}):gen", data=means, error_variance="var")


def fa1(*, small: bool) -> Iterator[Row]:
    means = george(small=small)
    ours = timed(partial(factors, means, 1))
    theirs = timed_in_r(FA1_IN_R, means, os.environ[GLMMTMB], os.environ)
    yield against(f"George's wheat, {len(means):,} means: FA1", ours, "glmmTMB", theirs, 50)


def fa2(*, small: bool) -> Iterator[Row]:
    means = george(small=small)
    fit, seconds = timed(partial(factors, means, 2))
    case = f"George's wheat, {len(means):,} means: FA2"
    yield Row(case, f"{seconds:.2f} s", target="10 s", log_likelihood=f"{fit.log_likelihood:.3f}")


def lupins(*, small: bool) -> Iterator[Row]:
    plots = trial("lupin_vsn_3fields", small=False)
    plots = plots[plots["row"] <= 10] if small else plots
    is_line = plots["gen"].between(7, 336)
    kind = plots["gen"].astype(str).where(plots["gen"] <= 6, "other").mask(is_line, "line")
    plots = plots.assign(kind=kind, is_line=is_line.map({True: "yes", False: "no"}))
    random = "~at(env):col + at(env, 3):row + at(is_line, 'yes'):fa(env, 1):gen"
    residual = "~dsum(~ar1(col):ar1(row) + id(col):ar1(row) | env, levels = list(1:2, 3))"
    fit, seconds = timed(partial(gx.reml, "yield ~ env * kind", random, residual, data=plots))
    case = f"Lupins, {len(plots):,} plots: FA1 with AR1 × AR1"
    yield Row(case, f"{seconds:.2f} s", target="3 s", log_likelihood=f"{fit.log_likelihood:.3f}")


def barrero(*, small: bool) -> Iterator[Row]:
    plots = trial("maize_barrero2013_large", small=small)[["year", "loc", "env", "rep", "gen", "yield"]]
    plots = plots.assign(year="Y" + plots["year"].astype(str), gen="G" + plots["gen"].astype(str))
    ours = timed(partial(gx.reml, "yield ~ env", "~gen + gen:year + gen:loc + gen:env + env:rep", data=plots))
    install = require_r()
    theirs = timed_in_r(f"lme4::lmer({BARRERO}, d)", plots, install.rscript, install.environment())
    yield against(f"Barrero's maize, {len(plots):,} plots: site and year terms", ours, "lmer", theirs, 5)


def simulated_means(genotypes: int, environments: int = 20) -> pd.DataFrame:
    """Two factors, with half the cells filled."""
    rng = np.random.default_rng(1)
    loadings = np.array([rng.normal(1, 0.3, environments), rng.normal(0, 0.6, environments)])
    cells = rng.normal(size=(genotypes, 2)) @ loadings + rng.normal(0, 0.7, (genotypes, environments))
    g, e = np.nonzero(rng.random(cells.shape) < 0.5)
    labels = pd.DataFrame({"gen": g, "env": e}).map("L{}".format)
    return labels.assign(**{"yield": rng.normal(cells[g, e], 0.5), "var": 0.25})


def peak_megabytes(job: Callable[[], object]) -> float:
    """What the job allocates, without the interpreter and its libraries, which would flatter the ratio."""
    tracemalloc.start()
    job()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def growth(*, small: bool) -> Iterator[Row]:
    few = 40 if small else 500
    jobs = [partial(factors, simulated_means(count), 2) for count in (few, 10 * few)]
    case = f"Simulated FA2 in 20 environments: {10 * few:,} genotypes against {few}"
    for what, unit, (less, more) in [
        ("time", "s", [timed(job)[1] for job in jobs]),
        ("memory", "MB", [peak_megabytes(job) for job in jobs]),
    ]:
        ratio = f"{more / less:.1f} times as much"
        yield Row(f"{case}, {what}", f"{more:.2f} {unit}", f"{less:.2f} {unit}", ratio, "at most 15 times")


def simulated_harvests(genotypes: int, traits: int) -> pd.DataFrame:
    """3 blocks and 4 harvests, with 5% lost. The traits are independent, which gives the most factors and work."""
    rng = np.random.default_rng(1)
    g, b, h = np.indices((genotypes, 3, 4)).reshape(3, -1)
    table = pd.DataFrame({"genotype": g, "block": b, "harvest": h}).map("L{}".format)
    for k in range(traits):
        effects = rng.normal(0, 2, genotypes)[g] + rng.normal(size=(genotypes, 3))[g, b] + rng.normal(size=(3, 4))[b, h]
        table[f"t{k + 1}"] = np.where(rng.random(len(g)) < 0.05, np.nan, rng.normal(50 + effects, 3))
    return table


def select(*, small: bool) -> Iterator[Row]:
    genotypes, traits = (40, 3) if small else (1000, 20)
    flags = ["--genotype=genotype", "--environment=harvest", "--block=block", "--seed=1"]
    flags += [f"--trait=t{k + 1}" for k in range(traits)]
    costs = {}
    with tempfile.TemporaryDirectory() as folder:
        simulated_harvests(genotypes, traits).to_csv(path := Path(folder, "trial.csv"), index=False)
        for backend in ("pymc", "r"):
            arguments = ["-m", "gxebridge", "select", path, *flags, f"--backend={backend}"]
            costs[backend] = "{:.0f} s, {:.2f} GB".format(
                *command([*arguments, "--out", Path(folder, backend)], memory=True)
            )
    case = f"The command `select`: {genotypes:,} simulated genotypes, {traits} traits"
    yield Row(case, costs["pymc"], f"R backend: {costs['r']}")


PARTS = {part.__name__: part for part in (fa1, fa2, lupins, barrero, growth, select)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"of {', '.join(PARTS)}; by default all")
    parser.add_argument("--small", action="store_true")
    asked = parser.parse_args()
    parts = asked.parts or list(PARTS)
    if unknown := set(parts) - set(PARTS):
        sys.exit(f"There is no part {', '.join(sorted(unknown))}. The parts are {', '.join(PARTS)}.")
    if "fa1" in parts and GLMMTMB not in os.environ:
        sys.exit(f"The part fa1 needs glmmTMB. Set {GLMMTMB} to an Rscript that has it, or name the other parts.")
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    threadpool_limits(1)
    warnings.simplefilter("ignore")
    print("| Case | Ours | Against | Ratio | Target | Log-likelihood |\n|---|---|---|---|---|---|")
    for part in parts:
        for row in PARTS[part](small=asked.small):
            print(f"| {' | '.join(row)} |", flush=True)


if __name__ == "__main__":
    main()
