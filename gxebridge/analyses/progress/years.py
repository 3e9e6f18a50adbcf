"""Each genotype's year of release."""

import pandas as pd

from gxebridge.errors import InputError, listing
from gxebridge.results.provenance import Notes
from gxebridge.trials.trial import Trial, book_of
from gxebridge.trials.values import numbers


def release_years(trial: Trial, column: str, notes: Notes) -> pd.Series:
    book = book_of(trial)
    years = numbers(book.column(column, "given as the release year").astype(object))
    given = pd.DataFrame({"genotype": book.data[trial.roles["genotype"]].array, "year": years.to_numpy()})
    distinct = given.dropna().drop_duplicates().astype({"genotype": str})
    twice = distinct[distinct.duplicated("genotype", keep=False)]
    if len(twice):
        cases = [
            f"{name!r} ({listing((f'{year:g}' for year in sorted(own)), quote=False)})"
            for name, own in twice.groupby("genotype")["year"]
        ]
        raise InputError(
            f"A genotype has one release year, but {column!r} gives more for {listing(cases, quote=False)}. Correct "
            "the years, or give different cultivars different names."
        )
    undated = sorted(set(given["genotype"].dropna().astype(str)) - set(distinct["genotype"]))
    if undated:
        notes.warn(f"These genotypes have no release year and are left out of the trend: {listing(undated)}.")
    return distinct.set_index("genotype")["year"]
