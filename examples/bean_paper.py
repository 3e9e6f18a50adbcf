"""The whole workflow of Zeffa et al. (2020), doi:10.3389/fpls.2020.01168, on a simulated trial of its design.

    python examples/bean_paper.py [OUT] [--backend auto|r|pymc|both] [--protocol paper]

Forty simulated bean cultivars, two levels of nitrogen, four environments and four blocks. Each part writes its
report into a folder under OUT. The paper's own data are not public. docs/papers.md says what is where.
"""

import argparse
from pathlib import Path

import gxebridge as gx

parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
parser.add_argument("out", nargs="?", default="bean-paper", type=Path)
parser.add_argument("--backend", default="pymc")
parser.add_argument("--protocol", choices=["paper"])
arguments = parser.parse_args()
run = {"sampling": gx.Sampling(protocol=arguments.protocol), "seed": 1, "backend": arguments.backend}

simulated = gx.examples.simulate_bean(seed=1)
plots = simulated.trial.data
# As in the paper, only two of the environments have the laboratory's measurements.
unsampled = plots["environment"].isin(plots["environment"].cat.categories[2:])
plots.loc[unsampled, ["straw", "seed_n", "straw_n"]] = float("nan")

trial = gx.nitrogen_indices(
    gx.Trial(plots, **simulated.trial.roles),
    seed_mass=("yield", "kg/ha"),
    straw_mass=("straw", "kg/ha"),
    n_supply=("n_supply", "kg/ha"),
    seed_n=("seed_n", "%"),
    straw_n=("straw_n", "%"),
)
traits = ["yield", "protein", "harvest_index", "nupe", "nute", "nuse"]

for analysis, own in (
    (gx.interactions, traits),
    (gx.progress, traits),
    (gx.correlations, traits),
    (gx.pca, traits),
    (gx.ammi, "yield"),
):
    result = analysis(trial, own, **run)
    report = gx.write_report(result, arguments.out / result.analysis)
    print(f"== {result.analysis}\n{result.conclusion}\nReport: {report}\n")

print("The simulation's true gains per year:", simulated.truth["slopes"].to_string(index=False), sep="\n")
