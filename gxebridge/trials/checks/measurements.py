"""The checks of a trait's values. Each finding is worded to follow the trait's name and a colon."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse import csgraph

from gxebridge.errors import listing
from gxebridge.trials.checks import copies, suspects, units
from gxebridge.trials.checks.findings import Finding
from gxebridge.trials.factors import place_of
from gxebridge.trials.survey import counted
from gxebridge.trials.table import row_list

_COMMON = 0.02  # of the other environments' plots; a value that is so common is a natural one
_SKEWED = 0.6  # a CV above which a trait's values run down to zero, as a disease's do; a third of it for a share


def findings(plots: pd.DataFrame, layout: pd.DataFrame) -> Iterator[Finding]:
    """`plots` are indexed by their rows in the file."""
    absent = layout["genotype"].cat.categories.difference(plots["genotype"].cat.categories).tolist()
    if absent:
        yield Finding("untested", f"no values for the genotypes {listing(absent)}, which are left out.")
    if plots["y"].nunique() == 1:
        yield Finding("uniform", f"it is constant ({plots['y'].iloc[0]:g} in every plot), so it can't be analysed.")
        return
    by_place = plots["y"].groupby(place_of(plots), observed=True)
    constant = ((by_place.transform("size") > 3) & (by_place.transform("nunique") == 1)).to_numpy()
    yield from _constant_places(plots[constant], plots[~constant])
    if not constant.all():
        yield from units.other_units(plots[~constant])
        yield from copies.copied_plots(plots[~constant])
        yield from _suspect_values(plots[~constant])
    yield from _disconnected_parts(plots)


def _constant_places(constant: pd.DataFrame, others: pd.DataFrame) -> Iterator[Finding]:
    """A score may well be the same all over a field. A yield can't be."""
    if constant.empty:
        return
    y = others["y"]
    by_place = y.groupby(place_of(others), observed=True)
    natural = [value for value, share in y.value_counts(normalize=True).items() if share >= _COMMON]
    natural = natural if y.nunique() <= len(y) / 3 else [value for value in natural if value in (y.min(), y.max())]
    natural += [top for top in (1, 100) if top / 2 < y.max() <= top]  # of a proportion or a percentage
    may_be_a_share = y.max() <= 1 or (y.max() <= 100 and (y % 1 == 0).all())
    natural += [0] if (by_place.std() / by_place.mean()).median() > _SKEWED / (3 if may_be_a_share else 1) else []
    for is_natural, plots in constant.groupby((constant["y"].isin(natural) | y.empty).to_numpy()):
        values = plots["y"].groupby(place_of(plots), observed=True).first()
        cases = listing((f"{name!r} ({value:g})" for name, value in values.items()), quote=False)
        yield Finding(
            "uniform" if is_natural else "constant",
            f"every plot has the same value in {cases} ({row_list(plots.index.unique())}), which shrinks the "
            "differences between genotypes. If the trait was not measured or not expressed there, leave those values "
            "blank.",
        )


def _suspect_values(plots: pd.DataFrame) -> Iterator[Finding]:
    stand_ins, outliers = suspects.suspects(plots)
    if stand_ins.any():
        values = [f"{value:g}" for value in plots["y"][stand_ins].unique()]
        yield Finding(
            "lost",
            f"{listing(values, quote=False)} in {row_list(plots.index[stand_ins])} is suspect: it is far from the "
            f"rest, and may stand for a lost plot. If so, leave it blank, or add --missing={values[0]}.",
        )
    if outliers.any():
        listed = suspects.described(plots[outliers], most=4)
        yield Finding(
            "outliers",
            f"{counted(int(outliers.sum()), 'suspect value')}, far from the rest and kept: {'; '.join(listed)}"
            f"{'; …' if outliers.sum() > len(listed) else ''}. Check them against the field book.",
        )


def _disconnected_parts(plots: pd.DataFrame) -> Iterator[Finding]:
    """Groups of environments that share no genotype with each other."""
    if "environment" not in plots:
        return
    names = plots["environment"].cat.categories
    environment, genotype = (plots[role].cat.codes.to_numpy().astype(int) for role in ("environment", "genotype"))
    size = len(names) + genotype.max() + 1
    links = sparse.coo_array((np.ones(len(plots)), (environment, len(names) + genotype)), shape=(size, size))
    part = csgraph.connected_components(links, directed=False)[1][: len(names)]
    parts = [f"({listing(group, 4)})" for _, group in pd.Series(names).groupby(part)]
    if len(parts) > 1:
        yield Finding(
            "disconnected",
            f"the design is disconnected: it falls into {len(parts)} parts that share no genotype, namely the "
            f"environments {listing(parts, 4, quote=False)}. The data can't compare genotypes across parts. Analyse "
            "each part alone, or link them with a common check.",
        )
