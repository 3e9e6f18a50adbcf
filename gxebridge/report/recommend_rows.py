"""Which genotypes the tables and figures of a release decision show, and how they are marked."""

import pandas as pd

from gxebridge.analyses.recommend.rule import ADVANCE, BY_ZONE, CHECK, NOT_CURRENT, RELEASE
from gxebridge.analyses.units import ALL

Tables = dict[str, pd.DataFrame]
PREDICTED = "*"
LOCAL = "†"
MOST_SHOWN = 40


def in_zone(decisions: pd.DataFrame, zone: str = ALL) -> pd.DataFrame:
    """One zone's rows. Overall, `only_in` names the zones of a release that does not hold everywhere."""
    rows = decisions[decisions["zone"] == zone]
    released = decisions[(decisions["zone"] != ALL) & (decisions["decision"] == RELEASE)]
    zones = {genotype: ", ".join(own["zone"]) for genotype, own in released.groupby("genotype", observed=True)}
    only_in = pd.Series([zones.get(genotype, "") for genotype in rows["genotype"]], rows.index, dtype=object)
    return rows.assign(only_in=only_in.where((rows["decision"] != RELEASE) & (zone == ALL), ""))


def leaders(rows: pd.DataFrame, most: int = MOST_SHOWN) -> pd.DataFrame:
    """The first current entries of `in_zone`, all that are released in some zones only, and the checks."""
    is_check = rows["decision"] == CHECK
    entries = ~is_check & (rows["decision"] != NOT_CURRENT)
    return rows[(entries & (entries.cumsum() <= most)) | is_check | (rows["only_in"] != "")]


def with_the_chosen(rows: pd.DataFrame, most: int) -> pd.DataFrame:
    """The leaders, and more of them where more are released or advanced."""
    return leaders(rows, max(most, rows["decision"].isin([RELEASE, ADVANCE, BY_ZONE]).sum()))


def marked(rows: pd.DataFrame) -> pd.Series:
    """The genotypes, with a mark on those that were not grown there."""
    return rows["genotype"].where(rows["environments"] > 0, rows["genotype"] + PREDICTED)


def in_words(rows: pd.DataFrame) -> pd.Series:
    """The decisions. None hides a release in a zone."""
    lead = (rows["decision"] + ", but release in ").mask(rows["decision"] == BY_ZONE, f"{BY_ZONE}: release in ")
    return rows["decision"].where(rows["only_in"] == "", lead + rows["only_in"])


def with_local_marks(rows: pd.DataFrame) -> pd.Series:
    """For figures, whose colours show the overall decision alone."""
    return marked(rows).where(rows["only_in"] == "", marked(rows) + LOCAL)


def local_key(rows: pd.DataFrame) -> str:
    return f" {LOCAL}\N{NO-BREAK SPACE}Released in some zones only." if (rows["only_in"] != "").any() else ""
