"""Can a trait's plots tell genetic differences from the plots' own, the interaction and error?"""

import pandas as pd

from gxebridge.errors import InputError, listing
from gxebridge.numerics.linear import one_way, two_way
from gxebridge.results.provenance import Notes

OR_SITES = "If the environments are different fields, not harvests of the same plots, use --model sites."


def separable_terms(plots: pd.DataFrame, trait: str, model: str, notes: Notes) -> list[str]:
    """Those of "plot", "interaction" and "subblock" that unrelated genotypes show. Too few repeats are refused."""
    y = plots["y"].to_numpy()
    block, genotype = (plots[name].cat.codes.to_numpy() for name in ("block", "genotype"))
    cells = plots.groupby(["genotype", "replicate"], observed=True)
    spread, blocks = one_way(y, block)
    fit = two_way(y, genotype, block)
    if fit.rank == blocks:
        raise InputError(f"No block has values of {trait!r} for two genotypes, so they can't be compared.")
    terms = []
    repeats = cells.size() if model == "sites" else cells["block"].nunique()
    if repeats.max() > 1:
        finer = two_way(y, cells.ngroup().to_numpy(), block)
        if model == "repeatability":
            _check_plots(plots, trait, separable=finer.rank > fit.rank)
        if finer.rank > fit.rank:
            terms = ["interaction" if model == "sites" else "plot"]
            fit = finer
        else:
            notes.warn(f"{trait}: with genotypes at one site only, their variance includes the interaction with it.")
    elif model == "sites":
        notes.add(f"{trait}: with one value of a genotype at each site, the residual includes the interaction.")
    if fit.rank == len(y):
        raise InputError(f"{trait!r} has too few repeated plots to tell genetic differences from error.")
    if fit.rss <= 1e-9 * spread or spread <= 1e-20 * y.var() * len(y):
        copied = " If it was measured once and copied, keep it at one harvest only." if "plot" in terms else ""
        raise InputError(f"{trait!r} repeats exactly, so it has no error variance and REML has no solution.{copied}")
    if "subblock" in plots and blocks < plots["subblock"].nunique() < len(y):
        terms.append("subblock")
    elif "subblock" in plots:
        notes.add(f"{trait}: the sub-blocks are whole blocks or single plots, so they are left out of the model.")
    return terms


def _check_plots(plots: pd.DataFrame, trait: str, *, separable: bool) -> None:
    twice = plots["genotype"][plots.duplicated(["genotype", "block"])]
    if not twice.empty:
        raise InputError(
            f"{listing(twice.unique())} have several values of {trait!r} in one block and harvest, so their plots "
            f"can't be followed. Average those rows. {OR_SITES}"
        )
    if not separable:
        raise InputError(
            f"{trait!r} was measured on one plot of each genotype, so genetic and plot effects can't be told apart. "
            f"That needs two or more blocks. {OR_SITES}"
        )
