"""Remake the manual's figures, from the example trials: python docs/figures.py"""

import warnings
from pathlib import Path

import gxebridge as gx

warnings.simplefilter("ignore", gx.GxEWarning)
run = {"seed": 1, "backend": "pymc"}
bean, barley, coffee = gx.examples.simulate_bean().trial, gx.examples.barley(), gx.examples.simulate_coffee().trial
traits = ["yield", "straw", "seed_n", "straw_n"]
measured = [name for name in coffee.data if name not in coffee.roles.values()]
figures = {
    "bisegmented": (gx.bisegmented(barley, "yield", **run), "response_lines"),
    "interactions": (gx.interactions(bean, "yield", **run), "variances"),
    "progress": (gx.progress(bean, "yield", **run), "trend"),
    "correlations": (gx.correlations(bean, traits, unit="genotype", **run), "correlation_map"),
    "pca": (gx.pca(bean, traits, **run), "biplot"),
    "ammi": (gx.ammi(gx.examples.simulate_bean(seed=1).trial, "yield", **run), "biplot"),
    "select": (gx.select(coffee, measured, lower=["litres_per_bag", "cercospora"], **run), "gains"),
    "recommend": (gx.recommend(barley, "yield", check="Manchuria", residual="pooled", **run), "ranking"),
}
for page, (result, name) in figures.items():
    gx.plot(result, name).savefig(Path(__file__).parent / "figures" / f"{page}.png", dpi=80)
