"""How well recommend predicts what it has not seen.

python benchmarks/predictions.py [cells] [environments] [years] [fields]. Add a trial's name to run only that one.
"""

import sys
import warnings
from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd
from common import DATA, cpu_seconds

import gxebridge as gx

# The model is the default. Fewer draws and no refits change no prediction beyond Monte Carlo error.
QUICK = {"sensitivity": False, "sampling": gx.Sampling(ess=100), "seed": 1}
PLACES = {  # what an environment's name says
    "dasilva": None,
    "drops10": None,
    "george": r"(?P<site>.+)_(?P<year>\d{4})",
    "barrero": r"(?P<year>\d{4})(?P<site>.+)",
}
LEFT_OUT = {"wheat_vargas2001": r"(.+)", "maize_drops25": r"(.+)[RW]"}  # together: a site's trials of one year
FIELDS = ["wheat_stroup1994_field", "wheat_gilmour1997_field", "wheat_slatehall1978_field"]
TRENDS = ("none", "spline", "ar1")
SOWINGS = 4


def wanted(names: list[str]) -> list[str]:
    return [name for name in names if name in sys.argv] or names


def chosen(result: gx.Result) -> str:
    return result.tables["interaction_models"].query("chosen")["model"].item()


def compared(cells: pd.DataFrame) -> str:
    """The columns of a row. `cells` have `yield`, `baseline`, the `model` and its `mean`, `lower` and `upper`."""
    errors = cells[["mean", "baseline"]].sub(cells["yield"], axis=0)
    rmse = np.sqrt((errors**2).mean())
    r = cells.groupby("env")[["mean", "baseline", "yield"]].corr()["yield"].groupby(level=1).mean()
    held = cells["yield"].between(cells["lower"], cells["upper"]).mean()
    models = ", ".join(f"{name} {count}" for name, count in cells.groupby("model")["fold"].nunique().items())
    change = rmse["mean"] / rmse["baseline"] - 1
    return f"{models} | {change:+.1%} | {r['mean']:.3f} | {r['baseline']:.3f} | {held:.1%} |"


def header(first: str) -> str:
    names = [first, "`auto` took, in folds", "RMSE", "r", "Baseline's r", "95% intervals held"]
    return "| " + " | ".join(names) + " |\n" + "|---" * len(names) + "|"


def with_predictions(hidden: pd.DataFrame, result: gx.Result) -> pd.DataFrame:
    predictions = result.tables["predictions"].set_index(["genotype", "environment"])[["mean", "lower", "upper"]]
    return hidden.join(predictions, on=["gen", "env"]).assign(model=chosen(result))


def cells() -> Iterator[str]:
    yield header("Hidden cells of")
    for name in wanted(list(PLACES)):
        table = pd.read_csv(DATA / "reference" / f"{name}_folds.csv", dtype={"gen": str})
        roles = {"environment": "env"}
        if pattern := PLACES[name]:
            table = table.join(table["env"].str.extract(pattern))
            table["env"] = table["site"] + " / " + table["year"]
            roles = {"site": "site", "year": "year"}
        folds = []
        for fold in range(5):
            kept = table.loc[table["fold"] != fold, ["gen", *roles.values(), "yield"]]
            result = gx.recommend(gx.Trial(kept, genotype="gen", **roles), "yield", **QUICK)
            folds.append(with_predictions(table[table["fold"] == fold], result))
        yield f"| `{name}` | {compared(pd.concat(folds))}"


def environments() -> Iterator[str]:
    """All is taken from each environment's mean, which no model foresees. The baseline is each genotype's mean."""
    yield header("Hidden environments of")
    for name in wanted(list(LEFT_OUT)):
        table = pd.read_csv(DATA / f"{name}_means.csv", dtype={"gen": str, "env": str})
        table["fold"] = table["env"].str.extract(LEFT_OUT[name])
        centred = table["yield"] - table.groupby("env")["yield"].transform("mean")
        folds = []
        for fold, hidden in table.assign(**{"yield": centred}).groupby("fold"):
            is_kept = table["fold"] != fold
            trial = gx.Trial(table.loc[is_kept, ["gen", "env", "yield"]], genotype="gen", environment="env")
            result = gx.recommend(trial, "yield", covariates=DATA / f"{name}_covariates.csv", **QUICK)
            own = with_predictions(hidden, result)
            estimates = ["mean", "lower", "upper"]
            own[estimates] = own[estimates].sub(own.groupby("env")["mean"].transform("mean"), axis=0)
            folds.append(own.assign(baseline=own["gen"].map(centred[is_kept].groupby(table["gen"]).mean())))
        yield f"| `{name}` | {compared(pd.concat(folds))}"


def season(earlier: pd.DataFrame, later: pd.DataFrame) -> pd.DataFrame:
    """For the genotypes that were grown before: predicted and seen departures from the others in the same trials."""
    result = gx.recommend(gx.Trial(earlier, genotype="gen", block="rep", site="loc", year="year"), "yield", **QUICK)
    values = result.tables["decisions"].set_index("genotype")
    variances = result.tables["variances"].set_index("component")["mean"]
    seen = later[later["gen"].isin(values.index)].groupby(["loc", "gen"])["yield"].agg(seen="mean", plots="size")
    seen["predicted"] = values["mean"][seen.index.get_level_values("gen")].to_numpy()
    seen[["seen", "predicted"]] -= seen.groupby("loc")[["seen", "predicted"]].transform("mean")
    of_a_trial = variances.filter(regex="genotype:(?!year)").sum()
    seen["variance"] = of_a_trial + variances.filter(like="residual").mean() / seen["plots"]
    by_genotype = seen.groupby("gen")
    means = by_genotype.mean()
    variance = values["sd"][means.index] ** 2 + variances["genotype:year"] + means["variance"] / by_genotype.size()
    is_held = (means["seen"] - means["predicted"]).abs() < 1.96 * np.sqrt(variance)
    return means.assign(held=is_held, model=chosen(result))


def years() -> Iterator[str]:
    """Each of the Californian series' last five years, from those before."""
    data = pd.read_csv(DATA / "wheat_george2019_years.csv", dtype={"gen": str}).dropna()
    yield "| Year | `auto` took | Genotypes | Rank correlation | 95% intervals held |\n|---|---|---|---|---|"
    seasons, correlations = [], []
    for year in np.unique(data["year"])[-5:]:
        seasons.append(own := season(data[data["year"] < year], data[data["year"] == year]))
        correlations.append(own["seen"].corr(own["predicted"], method="spearman"))
        yield f"| {year} | {own['model'].iloc[0]} | {len(own)} | {correlations[-1]:.3f} | {own['held'].mean():.1%} |"
    held = pd.concat(seasons)["held"]
    yield f"| All | | {len(held)} | {np.mean(correlations):.3f} | {held.mean():.1%} |"


def fields() -> Iterator[str]:
    """Real fields, sown afresh with simulated genotypes. Their own genotypes' effects become part of the error."""
    yield "| Field | " + " | ".join(f"`{trend}`: r; CPU s" for trend in TRENDS) + " |\n|---|---|---|---|"
    for name in wanted(FIELDS):
        field = pd.read_csv(DATA / f"{name}.csv").dropna(subset="yield")
        rng, runs = np.random.default_rng(0), []
        for _ in range(SOWINGS):
            sown = field.assign(gen=field.groupby("rep")["gen"].transform(rng.permutation).astype(str))
            truth = pd.Series(rng.normal(0, field["yield"].std() / 2, sown["gen"].nunique()), sown["gen"].unique())
            sown["yield"] += sown["gen"].map(truth)
            trial = gx.Trial(sown, genotype="gen", block="rep", row="row", column="col")
            for trend in TRENDS:
                result, seconds = cpu_seconds(partial(gx.recommend, trial, "yield", field=trend, **QUICK))
                runs.append((trend, truth.corr(result.tables["decisions"].set_index("genotype")["mean"]), seconds))
        means = pd.DataFrame(runs).groupby(0, sort=False).mean()
        yield f"| `{name}` | " + " | ".join(f"{r:.3f}; {seconds:.1f}" for r, seconds in means.to_numpy()) + " |"


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    parts = {part.__name__: part for part in (cells, environments, years, fields)}
    for part in wanted(list(parts)):
        for line in parts[part]():
            print(line, flush=True)
        print()
