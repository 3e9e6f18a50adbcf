"""From a programme's export to one dossier: what to release, what pays, what breeding gains, and what to sow next.

    python examples/californian_series.py EXPORT [FOLDER]

EXPORT has a row per plot, with the columns year, loc, rep, gen and yield (kg/ha). It was written for the Californian
wheat trials of George & Lundy (2019), Crop Sci 59:1960, which tests/rebuild_trials.R fetches as
wheat_george2019_years.csv. The price and the costs are made up: put your own in their place.
"""

import sys
from pathlib import Path

import gxebridge as gx

PRICE = 0.22  # of a kilogram
COSTS = {"plot": 40, "site": 3000}
BUDGET = 100_000  # for testing one year's entries


def standard_of(trial: gx.Trial) -> str:
    """Of the last year's entries, the one that has been grown most."""
    plots = trial.data
    years = plots["year"].astype(int)
    current = plots.loc[years == years.max(), "gen"]
    return plots.loc[plots["gen"].isin(current), "gen"].value_counts().idxmax()


def main(export: Path, folder: Path) -> None:
    trial = gx.Trial.read(export)
    check = standard_of(trial)
    results = [
        gx.recommend(trial, "yield", check=check, sensitivity=False, seed=1),
        gx.select(trial, "yield", prices={"yield": PRICE}, check=check, fraction=0.05, seed=1),
        gx.progress(trial, "yield", seed=1),
        gx.plan(trial, "yield", costs=COSTS, budget=BUDGET, seed=1),
    ]
    for result in results:
        print(f"{result.analysis}\n{result.conclusion}\n")
    print(f"The dossier: {gx.write_report(results, folder / 'dossier.html', title=export.stem)}")


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2] if len(sys.argv) > 2 else "series"))
