"""What a release decision needs of the trial: zones, checks, years, and sound environments."""

import re
from typing import Any

import numpy as np
import pandas as pd

from gxebridge.analyses import common
from gxebridge.analyses.common import Tables
from gxebridge.analyses.units import ALL
from gxebridge.errors import InputError, listing
from gxebridge.numerics.linear import two_way
from gxebridge.results.provenance import Notes
from gxebridge.trials.factors import combined
from gxebridge.trials.trial import Trial, book_of
from gxebridge.trials.words import fold

_YEAR_COLUMN = re.compile(r"((trial|harvest|crop)[ _.]?)?(year|yr|ano|anio|jahr|annee|safra)")
_YEAR = re.compile(r"(?<![0-9])(?:19|20)[0-9]{2}(?![0-9])")


def check_zones(trial: Trial) -> None:
    """Some column of the environment, which is the site, must keep to one zone at each of its levels."""
    book = book_of(trial)
    if "zone" not in book.roles or "environment" not in book.roles:
        return
    zones, strays = book.data[trial.roles["zone"]], []
    if ALL in zones.cat.categories:
        raise InputError(f"The table of decisions keeps the zone {ALL!r} for the whole trial. Rename that zone.")
    for name in book.roles["environment"]:
        found = zones.astype(object).groupby(book.data[name], observed=True).agg(lambda z: tuple(z.dropna().unique()))
        strays.append((found.map(len).gt(1).mean(), found[found.map(len) > 1]))
    share, sites = min(strays, key=lambda pair: pair[0])
    if share:
        cases = listing((f"{site!r} ({listing(own)})" for site, own in sites.items()), quote=False)
        raise InputError(f"A site lies in one zone, but these are listed in several: {cases}. Correct their zones.")


def prepared(plots: pd.DataFrame, trait: str, notes: Notes) -> pd.DataFrame:
    own = common.across_environments(plots.drop(columns="zone", errors="ignore"), trait, notes)
    if own["environment"].nunique() < 2:
        raise InputError(f"{trait!r} has one environment, which is too little to recommend on. Use blup or select.")
    codes = (own[role].cat.codes.to_numpy() for role in ("genotype", "environment"))
    if (parts := two_way(own["y"].to_numpy(), *codes).column_parts).any():
        notes.warn(
            f"{trait}: the trial falls into disconnected parts. No genotype links "
            f"{listing(own['environment'].cat.categories[parts > 0])} with the other environments, so comparisons "
            "between the parts rest on the assumption that their genotypes are equally good on average."
        )
    if not own.duplicated(["genotype", "environment"]).any():
        notes.warn(f"{trait}: with one value per cell, the interaction includes plot error, and so does stability.")
    return own.assign(zone=plots["zone"]) if "zone" in plots else own


def year_columns(trial: Trial) -> list[Any]:
    return [name for name in book_of(trial).data.columns if _YEAR_COLUMN.fullmatch(fold(str(name)))]


def warn_of_one_year(trial: Trial, notes: Notes) -> None:
    """Years come from a column named so, or from the environments' labels."""
    book = book_of(trial)
    years = {str(year) for name in year_columns(trial)[:1] for year in book.data[name].dropna().unique()}
    for name in () if years else book.roles.get("environment", ()):
        years |= {year for level in book.data[name].dropna().unique() for year in _YEAR.findall(level)[:1]}
    risk = "Genotypes may rank differently in another year, which the probabilities don't allow for."
    if len(years) == 1:
        notes.warn(f"The trial has only one year. {risk}")
    elif not years:
        notes.warn(f"The data name no year, so they may hold only one year. If so: {risk[0].lower()}{risk[1:]}")


def validity(trial: Trial, plots: pd.DataFrame, classical: Tables) -> pd.DataFrame:
    """Each environment's summary, with the heritability of its genotype means, 1 − 1/F, and its lost plots."""
    table = classical["environments"].set_index("environment")
    tests = classical["anova_by_environment"].query("source == 'genotype'").set_index("environment")["f"]
    layout = book_of(trial).layout
    where = combined([layout[role] for role in ("environment", "treatment") if role in layout])
    rows = layout.groupby([np.asarray(where), "genotype"], observed=True).size()
    # A genotype that was sown has at least the usual number of plots, whether or not the lost ones have rows.
    sown = np.maximum(rows, rows.groupby(level=0).transform(lambda own: own.mode().max())).groupby(level=0).sum()
    table = table.assign(heritability=(1 - 1 / tests).clip(lower=0), lost=sown - table["plots"])
    if "zone" in plots:
        table.insert(0, "zone", plots.groupby("environment", observed=True)["zone"].first().astype(str).to_numpy())
    return table.astype({"lost": int}).reset_index()


def raw_means(plots: pd.DataFrame) -> pd.Series:
    """Each genotype's mean of cell means in each zone, with no adjustment for where it grew."""
    cells = plots.groupby([r for r in ("zone", "genotype", "environment") if r in plots], observed=True)["y"].mean()
    parts = [(ALL, cells), *(cells.groupby("zone", observed=True) if "zone" in plots else ())]
    means = {str(zone): own.groupby("genotype", observed=True).mean().rename(str) for zone, own in parts}
    return pd.concat(means, names=["zone", "genotype"])
