"""The PyMC backend against plain MCMCglmm, both on one core: python benchmarks/mixed.py [CASE ...]

The figure is the smallest ESS (coda's, over variances, cutpoints and fixed effects) per CPU second, with thin=1. PyMC
runs four chains, and its whole call is timed. R runs one, in Rscript, without the bridge. That chain is short, so what
its call takes before the first sweep is left out. Two cases run at once, each on a core of its own.

The gryphons are left out unless their folder is there: `mixed_cases.py` says how to get them.
"""

import multiprocessing
import os
import re
import subprocess
import sys
import tempfile
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import mixed_cases
import new_models
import pandas as pd
from common import command
from mixed_cases import GRYPHONS, Case

import gxebridge as gx
from gxebridge.backends.r.client import stop_workers
from gxebridge.backends.r.locate import require_r

CHAINS = 4
AT_ONCE = 2
LARGE = "maize_barrero2013_large"
CASES = mixed_cases.CASES | new_models.CASES
HEADER = (
    "| Model | R, s | R, ESS | Draws | PyMC, s | PyMC, ESS | Ratio | Short run |\n|---|---|---|---|---|---|---|---|"
)
RARER = "\nRarer structures, priors and families:\n\n"
START_UP = (
    "import gxebridge as gx; gx.MCMCglmm('yield ~ year', '~site', data=gx.examples.barley().data[1:], backend='pymc')"
)
TIMING = """
seconds <- function(sweeps, burn_in) sum(system.time(chains <<- one_chain(sweeps, burn_in))[1:2])
set_up <- min(seconds(2, 0), seconds(2, 0))
writeLines(format(seconds({sweeps}, {sweeps} %/% 10) - set_up), "seconds")
"""
SAVING = 'write.csv(cbind(fit$Sol, fit$VCV, fit$CP), "draws.csv", row.names = FALSE)'


def smallest_ess(draws: pd.DataFrame) -> float:
    moving = draws.loc[:, draws.std() > 1e-9 * draws.mean().abs()]  # a fixed variance may move by rounding
    return gx.coda.effectiveSize(moving / moving.std(), backend="pymc")["ess"].min()


def native(model: dict[str, Any], draws: int) -> tuple[gx.Fit, float]:
    """And its CPU seconds."""
    start = time.process_time()
    fit = gx.MCMCglmm(**model, chains=CHAINS, nitt=draws // CHAINS, burnin=0, thin=1, seed=1, backend="pymc")
    return fit, time.process_time() - start


def plain_r(fit: gx.Fit, sweeps: int) -> tuple[pd.DataFrame, float]:
    """One chain of the fit's own script."""
    code = re.sub(r"chains <- lapply\(c\([^)]*\)", "one_chain <- function(sweeps, burn_in) lapply(1", fit.r_script())
    code = re.sub(r"nitt = \d+L?", "nitt = sweeps", code)
    code = re.sub(r"burnin = \d+L?", "burnin = burn_in", code)
    code = code.replace("\n})\n", "\n})\n" + TIMING.format(sweeps=sweeps)).replace("print(summary(fit))", SAVING)
    install = require_r()
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        (folder / "fit.R").write_text(code, encoding="utf-8")
        run = [str(install.rscript), "--vanilla", "fit.R"]
        subprocess.run(run, cwd=folder, env=install.environment(), check=True, capture_output=True)
        return pd.read_csv(folder / "draws.csv"), float((folder / "seconds").read_text())


def short_draws(case: Case) -> int:
    return 1000 if case.draws > 1000 else 300


def row(name: str) -> str:
    case = CASES[name]
    model = case.model()
    stop_workers()
    native(model, 8 * CHAINS)  # loads the compiled code
    fit, seconds = native(model, case.draws)
    short_fit, short_seconds = native(model, short_draws(case))
    r_draws, r_seconds = plain_r(fit, case.sweeps)
    ess, r_ess = smallest_ess(fit.draws), smallest_ess(r_draws)
    ratio, short_ratio = (
        rate / (r_ess / r_seconds) for rate in (ess / seconds, smallest_ess(short_fit.draws) / short_seconds)
    )
    return (
        f"| {name} | {r_seconds:.1f} | {r_ess:,.0f} | {case.draws:,} | {seconds:.2f} | {ess:,.0f} | {_figure(ratio)} "
        f"| {_figure(short_ratio)} at {short_draws(case):,} |"
    )


def _figure(ratio: float) -> str:
    return f"{ratio:,.0f}" if ratio >= 10 else f"{ratio:.1f}"


def start_up() -> str:
    with tempfile.TemporaryDirectory() as empty:
        code = f"import os; os.environ['NUMBA_CACHE_DIR'] = {empty!r}; {START_UP}"
        cold, warm = (command(["-W", "ignore", "-c", code])[0] for _ in range(2))
    return f"A first small fit in a new Python takes {cold:.1f} s when it must compile, and {warm:.1f} s after."


def memory() -> str:
    code = (
        f"import sys; sys.path.insert(0, {str(Path(__file__).resolve().parent)!r}); import mixed; "
        f"case = mixed.CASES[{LARGE!r}]; mixed.native(case.model(), case.draws)"
    )
    return f"`{LARGE}` peaks at {command(['-c', code], memory=True)[1]:.2f} GB."


def take_a_core(free: "multiprocessing.Queue[int]") -> None:
    """R inherits it."""
    os.sched_setaffinity(0, {free.get()})
    warnings.simplefilter("ignore")


def main(names: list[str]) -> None:
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
    context, cores = multiprocessing.get_context("spawn"), sorted(os.sched_getaffinity(0))[:AT_ONCE]
    free = context.Queue()
    for core in cores:
        free.put(core)
    with ProcessPoolExecutor(len(cores), context, take_a_core, (free,)) as pool:
        rows = {name: pool.submit(row, name) for name in names}
        notes = [pool.submit(note) for note in (start_up, memory) if LARGE in names]
        for title, table in (("", mixed_cases.CASES), (RARER, new_models.CASES)):
            if chosen := [name for name in names if name in table]:
                print(title + HEADER)
                for name in chosen:
                    print(rows[name].result(), flush=True)
        if notes:
            print("", *(note.result() for note in notes), sep="\n")


if __name__ == "__main__":
    main(sys.argv[1:] or [name for name in CASES if GRYPHONS.is_dir() or not name.startswith("gryphons")])
