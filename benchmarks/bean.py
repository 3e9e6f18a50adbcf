"""The bean paper's workflow: python benchmarks/bean.py"""

import tempfile
from functools import partial
from pathlib import Path

from common import DATA, ROLES, command, cpu_seconds

import gxebridge as gx
from gxebridge.analyses.ammi.design import model_of
from gxebridge.analyses.common import across_environments
from gxebridge.backends.pymc import ammi as native
from gxebridge.backends.r import ammi as in_r
from gxebridge.backends.r.client import stop_workers
from gxebridge.models.run import Run
from gxebridge.numerics.mixing import ess_and_rhat
from gxebridge.results.provenance import Notes
from gxebridge.trials.trial import book_of


def ammi_rates() -> list[float]:
    """The smallest bulk ESS of any parameter per CPU second, on 40 genotypes × 8 environments × 4 blocks."""
    plots = across_environments(book_of(gx.examples.simulate_bean().trial).plots("yield"), "yield", Notes())
    model, rates = model_of(plots, 7, None), []
    for engine in (in_r, native):
        engine.sample(model, Run(1, 10, 0, 1, 1))
        sampled, seconds = cpu_seconds(partial(engine.sample, model, Run(4, 2000, 500, 1, 1)))
        rates.append(ess_and_rhat(sampled.values)[0].min() / seconds)
    stop_workers()
    return rates


def main(folder: Path) -> None:
    print("| Measure | R | PyMC | Ratio |\n|---|---|---|---|")
    r, pymc = ammi_rates()
    print(f"| AMMI, effective draws per CPU second | {r:,.0f} | {pymc:,.0f} | {pymc / r:.0f} |")
    whole = ["-m", "gxebridge", "interactions", DATA / "wheat_briwecs_gxnxe.csv", *ROLES, "--treatment", "nitrogen"]
    r, pymc = (command([*whole, "--out", folder, "--backend", on])[0] for on in ("r", "pymc"))
    print(f"| The whole of `interactions` | {r:.0f} s | {pymc:.0f} s | {r / pymc:.1f} |")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
