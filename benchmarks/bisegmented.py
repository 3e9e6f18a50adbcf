"""The speed of bisegmented regression on maize_dasilva2015: python benchmarks/bisegmented.py"""

from functools import partial

from common import DATA, cpu_seconds

import gxebridge as gx
from gxebridge.analyses.bisegmented import priors
from gxebridge.analyses.bisegmented.means import means_of
from gxebridge.backends import dispatch
from gxebridge.backends.r.client import stop_workers
from gxebridge.models.run import Run
from gxebridge.numerics.mixing import ess_and_rhat
from gxebridge.trials.trial import book_of

GENOTYPES = 15
TRIAL = DATA / "maize_dasilva2015.csv"


def effective_draws_per_cpu_second(backend: str) -> float:
    """The smallest bulk ESS of each of the first genotypes, summed, from 4 unthinned chains of 3,000 draws."""
    plots = book_of(gx.Trial.read(TRIAL, genotype="gen", environment="env", block="rep")).plots("yield")
    models = list(priors.models(means_of(plots, 2, "yield"), "scaled", None).values())[:GENOTYPES]
    runs = [Run(4, 3000, 1000, 1, seed) for seed in range(len(models))]
    dispatch.sample_stability(models[:1], runs[:1], backend, "loading")
    sampled, seconds = cpu_seconds(partial(dispatch.sample_stability, models, runs, backend, backend))
    return sum(ess_and_rhat(each.values)[0].min() for each in sampled) / seconds


def main() -> None:
    print("| Measure | R | PyMC | Ratio |\n|---|---|---|---|")
    rate = {backend: effective_draws_per_cpu_second(backend) for backend in ("pymc", "r")}
    stop_workers()
    ratio = rate["pymc"] / rate["r"]
    print(f"| Effective draws per CPU second, loading apart | {rate['r']:,.0f} | {rate['pymc']:,.0f} | {ratio:,.0f} |")


if __name__ == "__main__":
    main()
