"""Marker models against BGLR, and their predictions: python benchmarks/genomic.py [speed] [prediction] [size]

`speed` needs an Rscript with BGLR (r-bglr, on conda-forge), named in the variable BGLR_RSCRIPT.
"""

import os
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from common import DATA, command
from mixed import smallest_ess
from threadpoolctl import threadpool_limits

import gxebridge as gx

MARKERS = DATA / "wheat_crossa2010_markers.csv.gz"
QUICK = {"sensitivity": False, "sampling": gx.Sampling(ess=200), "seed": 1, "backend": "pymc"}
BGLR = """
library(BGLR)
K <- as.matrix(read.csv("kinship.csv", row.names = 1))
y <- as.matrix(read.csv("yields.csv", row.names = 1))
model <- list(list(K = K, model = "RKHS"))
kept <- function(file) as.matrix(read.table(file))[-(1:1000), ]
one <- system.time(BGLR(y[, 1], ETA = model, nIter = 13000, burnIn = 1000, thin = 1, verbose = FALSE))
write.csv(cbind(kept("ETA_1_varU.dat"), kept("varE.dat"), kept("mu.dat")), "one.csv", row.names = FALSE)
four <- system.time(
  Multitrait(y, ETA = model, resCov = list(type = "DIAG"), nIter = 13000, burnIn = 1000, thin = 1, verbose = FALSE)
)
write.csv(cbind(kept("Omega_1.dat"), kept("R.dat")), "four.csv", row.names = FALSE)
writeLines(format(c(one[["elapsed"]], four[["elapsed"]])), "seconds")
"""


def wheat() -> pd.DataFrame:
    return pd.read_csv(DATA / "wheat_crossa2010_genomic.csv")


def speed(folder: Path) -> Iterator[str]:
    """Both sides start from the kinship matrix, keep the effects, and have BGLR's priors as nearly as can be."""
    data, kinship = wheat(), gx.kinship(MARKERS)
    kinship.to_csv(folder / "kinship.csv")
    data.pivot(index="gen", columns="env", values="yield").loc[kinship.index].to_csv(folder / "yields.csv")
    (folder / "bglr.R").write_text(BGLR, encoding="utf-8")
    one_thread = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    subprocess.run([os.environ["BGLR_RSCRIPT"], "bglr.R"], cwd=folder, env=one_thread, check=True, capture_output=True)

    def native(plots: pd.DataFrame, *formulas: str, draws: int = 10_000) -> tuple[float, float]:
        size = plots["env"].nunique()
        prior = {"V": 0.7 * np.eye(size), "nu": size + 4}
        start = time.perf_counter()
        inverse = pd.DataFrame(np.linalg.inv(kinship + 1e-4 * np.eye(len(kinship))), kinship.index, kinship.index)
        run = {"chains": 4, "nitt": draws // 4, "burnin": 0, "thin": 1, "pr": True, "seed": 1, "backend": "pymc"}
        fit = gx.MCMCglmm(*formulas, data=plots, prior={"R": prior, "G": [prior]}, ginverse={"gen": inverse}, **run)
        seconds = time.perf_counter() - start
        return seconds, smallest_ess(pd.concat([fit.Sol.iloc[:, :size], fit.VCV], axis=1))

    models = {
        "GBLUP of E1": ("one", data[data["env"] == "E1"], "yield ~ 1", "~gen"),
        "`us(env)` with kinship, `idh(env)` residuals": (
            "four",
            data,
            "yield ~ 0 + env",
            "~us(env):gen",
            "~idh(env):units",
        ),
    }
    yield "| Model | BGLR, s | BGLR, ESS | PyMC, s | PyMC, ESS | Ratio |\n|---|---|---|---|---|---|"
    for (name, (file, *model)), peer_seconds in zip(models.items(), np.loadtxt(folder / "seconds"), strict=True):
        with threadpool_limits(1):
            native(*model, draws=40)  # loads the compiled code
            seconds, ess = native(*model)
        peer_ess = smallest_ess(pd.read_csv(folder / f"{file}.csv"))
        ratio = ess / seconds / (peer_ess / peer_seconds)
        yield f"| {name} | {peer_seconds:.1f} | {peer_ess:,.0f} | {seconds:.2f} | {ess:,.0f} | {ratio:.0f} |"


def predicted(plots: pd.DataFrame) -> pd.Series:
    """By environment and genotype."""
    trial = gx.Trial(plots, genotype="gen", environment="env")
    tables = gx.recommend(trial, "yield", markers=MARKERS, **QUICK).tables
    return tables["predictions"].set_index(["environment", "genotype"])["mean"]


def prediction(folder: Path) -> Iterator[str]:
    data = wheat()
    yields = data.set_index(["env", "gen"])["yield"]

    def accuracy(predictions: pd.Series) -> str:
        by_environment = predictions.groupby(level=0)
        return " | ".join(f"{own.corr(yields[own.index]):.3f}" for _, own in by_environment)

    def of(predictions: pd.Series, plots: pd.DataFrame) -> pd.Series:
        return predictions[pd.MultiIndex.from_frame(plots[["env", "gen"]])]

    folds = [
        of(predicted(own[own["fold"] != fold]), own[own["fold"] == fold])
        for _, own in data.groupby("env")
        for fold in range(1, 11)
    ]
    lots = pd.Series(np.random.default_rng(1).random(len(data)))
    hidden = lots.groupby(data["gen"]).rank() <= 2
    alone = pd.concat([predicted(own) for _, own in data[~hidden].groupby("env")])
    yield f"| Correlation of prediction and yield | {' | '.join(sorted(set(data['env'])))} |\n|---|---|---|---|---|"
    yield f"| Ten folds, each environment alone | {accuracy(pd.concat(folds))} |"
    yield f"| Each line hidden in two environments: each alone | {accuracy(of(alone, data[hidden]))} |"
    yield f"| The same, by the joint model | {accuracy(of(predicted(data[~hidden]), data[hidden]))} |"


def size(folder: Path) -> Iterator[str]:
    """Simulated: 3,000 inbred lines in 30 families, with 20,000 markers."""
    rng = np.random.default_rng(0)
    parents = rng.random((60, 20_000)) < rng.uniform(0.1, 0.9, 20_000)
    family = np.arange(3000) % 30
    from_the_dam = np.cumsum(rng.random((3000, 20_000)) < 0.002, axis=1) % 2 == rng.integers(2, size=(3000, 1))
    dosages = 2 * np.where(from_the_dam, parents[2 * family], parents[2 * family + 1]).astype("int8")
    names = [f"L{number}" for number in range(3000)]
    pd.DataFrame(dosages, index=names).add_prefix("m").to_csv(folder / "markers.csv")
    values = dosages @ (rng.normal(size=(20_000, 1)) + 0.7 * rng.normal(size=(20_000, 4)))
    yields = 10 + (values - values.mean(axis=0)) / values.std() + rng.normal(size=values.shape)
    plots = pd.DataFrame(yields, pd.Index(names, name="gen"), pd.Index(list("ABCD"), name="env"))
    plots.stack().rename("yield").to_csv(folder / "plots.csv")
    flags = ["--trait=yield", "--check=L0", "--backend=pymc", "--seed=1", "--out", folder / "out"]
    whole = ["-m", "gxebridge", "recommend", folder / "plots.csv", "--markers", folder / "markers.csv", *flags]
    seconds, peak = command(whole, memory=True)
    yield f"3,000 simulated lines × 20,000 markers × 4 environments, as one command: {seconds:.0f} s and {peak:.1f} GB."


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for part in (speed, prediction, size):
        if part.__name__ in sys.argv or not sys.argv[1:]:
            with tempfile.TemporaryDirectory() as scratch:
                print(*part(Path(scratch)), "", sep="\n", flush=True)
