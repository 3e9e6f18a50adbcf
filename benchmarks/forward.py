"""Predict each of the Californian series' last five years from those before: python benchmarks/forward.py"""

import warnings

import numpy as np
import pandas as pd
from common import DATA

import gxebridge as gx

QUICK = {"residual": "pooled", "sensitivity": False, "sampling": gx.Sampling(ess=100), "seed": 1, "backend": "pymc"}
MODELS = {
    "With genotype × site and genotype × year": {"site": "loc", "year": "year"},
    "With each trial as an unrelated environment": {"environment": "trial"},
}


def season(earlier: pd.DataFrame, later: pd.DataFrame, roles: dict[str, str]) -> pd.DataFrame:
    """For the genotypes that were grown before: predicted and seen departures from the others in the same trials."""
    plots = earlier[["gen", "rep", "yield", *roles.values()]]
    tables = gx.recommend(gx.Trial(plots, genotype="gen", block="rep", **roles), "yield", **QUICK).tables
    values = tables["decisions"].set_index("genotype")
    variances = tables["variances"].set_index("component")["mean"]
    cells = later[later["gen"].isin(values.index)].groupby(["trial", "gen"])["yield"].agg(seen="mean", plots="size")
    cells["predicted"] = values["mean"][cells.index.get_level_values("gen")].to_numpy()
    cells[["seen", "predicted"]] -= cells.groupby("trial")[["seen", "predicted"]].transform("mean")
    of_a_site = variances.get("genotype:site", 0) + variances["genotype:environment"]
    cells["variance"] = of_a_site + variances["residual"] / cells["plots"]
    by_genotype = cells.groupby("gen")
    means = by_genotype.mean()
    variance = (
        values["sd"][means.index] ** 2 + variances.get("genotype:year", 0) + means["variance"] / by_genotype.size()
    )
    return means.assign(held=(means["seen"] - means["predicted"]).abs() < 1.96 * np.sqrt(variance))


def main() -> None:
    data = pd.read_csv(DATA / "wheat_george2019_years.csv", dtype={"gen": str}).dropna()
    data["trial"] = data.groupby(["year", "loc"]).ngroup().map("T{}".format)
    print("| Model | 95% intervals that held | Mean rank correlation |\n|---|---|---|")
    for name, roles in MODELS.items():
        years = np.unique(data["year"])[-5:]
        seasons = [season(data[data["year"] < year], data[data["year"] == year], roles) for year in years]
        held = pd.concat(seasons)["held"]
        correlation = np.mean([own["seen"].corr(own["predicted"], method="spearman") for own in seasons])
        print(f"| {name} | {held.mean():.1%} of {len(held)} | {correlation:.3f} |", flush=True)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    main()
