"""Remake the manual's figures, from the example trials: python docs/figures.py"""

import re
import tempfile
import warnings
from contextlib import chdir
from pathlib import Path

import gxebridge as gx

DOCS = Path(__file__).resolve().parent


def programme() -> dict[str, gx.Result]:
    """Run that page's own code."""
    names: dict[str, gx.Result] = {}
    for code in re.findall(r"(?s)```python\n(.*?)```", (DOCS / "programme.md").read_text(encoding="utf-8")):
        exec(code, names)
    return names


def tutorial_series() -> gx.Result:
    """Run the tutorial's own code, so that its figures show what a reader gets."""
    chapter = (DOCS / "tutorial.md").read_text(encoding="utf-8").partition("Which variety where")[2]
    names = {"gx": gx}
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        exec(re.search(r"(?s)```python\n(.*?)```", chapter)[1], names)
    return names["where"]


warnings.simplefilter("ignore", gx.GxEWarning)
run = {"seed": 1, "backend": "pymc"}
bean, barley, coffee = gx.examples.simulate_bean().trial, gx.examples.barley(), gx.examples.simulate_coffee().trial
traits = ["yield", "straw", "seed_n", "straw_n"]
measured = [name for name in coffee.data if name not in coffee.roles.values()]
series, of_a_programme = tutorial_series(), programme()
figures = {
    "bisegmented": (gx.bisegmented(barley, "yield", **run), "response_lines"),
    "interactions": (gx.interactions(bean, "yield", **run), "variances"),
    "progress": (gx.progress(bean, "yield", **run), "trend"),
    "correlations": (gx.correlations(bean, traits, unit="genotype", **run), "correlation_map"),
    "pca": (gx.pca(bean, traits, **run), "biplot"),
    "ammi": (gx.ammi(gx.examples.simulate_bean(seed=1).trial, "yield", **run), "biplot"),
    "select": (gx.select(coffee, measured, lower=["litres_per_bag", "cercospora"], **run), "gains"),
    "recommend": (gx.recommend(barley, "yield", check="Manchuria", residual="pooled", **run), "ranking"),
    "trends": (of_a_programme["gain"], "trend"),
    "plan": (of_a_programme["network"], "networks"),
    "site_groups": (series, "site_groups"),
    "genetic_correlations": (series, "genetic_correlations"),
}
for page, (result, name) in figures.items():
    gx.plot(result, name).savefig(DOCS / "figures" / f"{page}.png", dpi=80)
