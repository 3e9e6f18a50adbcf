"""Every analysis of Piza et al. (2023), Agronomy 13:2033, on a simulated trial of the same design.

    python examples/coffee_paper.py [FOLDER]

The paper gives no raw data, so none of these numbers is the paper's. R is used where it is installed.
docs/papers.md says what is where.
"""

import sys
from pathlib import Path

import numpy as np

import gxebridge as gx

DAYS = {"january": 0, "february": 31, "march": 59, "april": 90, "may": 120, "june": 151}
TRAITS = ["stem_diameter", "branches", "vigour", "high_screen", "litres_per_bag", "productivity", "audpc"]


def simulated_trial() -> gx.Trial:
    """28 progenies and 2 checks, in 3 blocks and 2 harvests. Leaf spot is scored monthly, in the last season only."""
    trial = gx.examples.simulate_coffee(seed=0).trial
    plots = trial.data
    susceptibility = plots.pop("cercospora").where(plots["harvest"] == "H2") / 120
    for month, day in DAYS.items():
        plots[month] = susceptibility * 30 / (1 + np.exp((80 - day) / 25))
    return gx.audpc(gx.Trial(plots, **trial.roles), DAYS)


def main(folder: Path) -> None:
    result = gx.select(
        simulated_trial(),
        TRAITS,
        lower=["litres_per_bag", "audpc"],
        check=["Check1", "Check2"],
        model="repeatability",
        fraction=0.2,
        weights={"stem_diameter": 0.8, "branches": 0.8, "audpc": 0.8},
        seed=1,
    )
    tables = result.tables
    direct = tables["direct"].query("selected")
    ranking = tables["ranking"].query("selected")
    entries = ranking["genotype"] + " (" + ranking["direct_traits"].astype(str) + ")"
    for title, table in {
        "Genetic parameters (its Table 1)": tables["parameters"].set_index("trait").loc[:, :"p"],
        "Direct selection (its Table 2)": direct.groupby("trait", sort=False)["genotype"].agg(" ".join),
        "Selection indices, with column C (its Table 3)": entries.groupby(ranking["method"], sort=False).agg(" ".join),
        "Gains, % (its Table 4)": tables["gains"].pivot(index="trait", columns="method", values="gain"),
        "Correlations (its Tables S2 and S3)": tables["trait_correlations"].set_index(["x", "y"]),
    }.items():
        print(f"{title}\n{table.to_string(float_format='{:.2f}'.format)}\n")
    print(result.conclusion)
    print(f"\nThe report on this simulated trial, with the figures: {gx.write_report(result, folder)}")


if __name__ == "__main__":
    main(Path(sys.argv[1] if len(sys.argv) > 1 else "coffee-paper"))
