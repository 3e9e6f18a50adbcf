"""The tables and figures of Scientific Reports 12 (2022), doi:10.1038/s41598-022-15190-x, on a simulated trial.

    python examples/bisegmented_paper.py [OUT] [--backend auto|r|pymc|both] [--protocol paper]

Forty-three simulated coffee clones in three blocks. Four harvests are analysed, as in the paper, and twelve earlier
ones supply its frequentist prior. The paper's own data are not public. docs/papers.md says what is where.
"""

import argparse
from pathlib import Path

import gxebridge as gx

parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
parser.add_argument("out", nargs="?", default="bisegmented-paper", type=Path)
parser.add_argument("--backend", default="pymc")
parser.add_argument("--protocol", choices=["paper"])
arguments = parser.parse_args()

simulated = gx.examples.simulate_bisegmented(environments=16, seed=1)
plots, roles = simulated.trial.data, simulated.trial.roles
# The four to analyse span the range, with two poor harvests and two good ones.
harvests = simulated.truth["environments"].sort_values("index")["environment"]
is_earlier = ~plots["environment"].isin(harvests.iloc[[0, 5, 10, 15]])

result = gx.bisegmented(
    gx.Trial(plots[~is_earlier], **roles),
    "yield",
    prior="frequentist",
    earlier=gx.Trial(plots[is_earlier], **roles),
    compare_priors=True,
    sampling=gx.Sampling(protocol=arguments.protocol),
    seed=1,
    backend=arguments.backend,
)
print(f"Joint analysis of variance (its Table 1)\n{result.tables['anova'].to_string(index=False)}\n")
print(result.conclusion)
print(f"\nThe report on this simulated trial, with the figures: {gx.write_report(result, arguments.out)}")
