"""A series in time: each plot's year as a number, and the year in which its genotype entered."""

import pandas as pd

from gxebridge.errors import InputError, listing
from gxebridge.trials.seasons import seasons_of

TIME, FIRST_YEAR = "time", "first_year"


def dated(plots: pd.DataFrame) -> pd.DataFrame:
    """With the columns TIME and FIRST_YEAR. The seasons of one year have one number."""
    seasons = seasons_of(plots["year"].cat.categories)
    if undated := [label for label, season in seasons.items() if season.year is None]:
        raise InputError(
            f"The years {listing(undated)} have no number, so they can't be put in time. Give each its year."
        )
    time = plots["year"].map({label: season.year for label, season in seasons.items()}).astype(float)
    first_year = time.groupby(plots["genotype"], observed=True).transform("min")
    return plots.assign(**{TIME: time, FIRST_YEAR: first_year})
