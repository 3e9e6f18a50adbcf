"""Labels that are spelt in two ways.

Two spellings that were sown side by side are two things. Two that never meet are one.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable
from itertools import groupby

import numpy as np
import pandas as pd

from gxebridge.errors import listing
from gxebridge.trials import words
from gxebridge.trials.columns import Columns
from gxebridge.trials.roles import ColumnName, Roles, columns_of
from gxebridge.trials.seasons import seasons_of
from gxebridge.trials.table import Reading, row_list
from gxebridge.trials.values import labels

_SEPARATOR = re.compile(r"(?<!\d)[ _.–-]+|[ _.–-]+(?![\d _.–-])")  # but not that of 1-10, which is not 11-0
_PADDING = re.compile(r"(?<![\d.,])0+(?=\d{1,3}(?!\d))")  # of a counter; in a longer code, a zero is a digit
_WHOLE = re.compile(r"^(\d+)[.,]0+$")


def spelt_alike(data: pd.DataFrame, roles: Roles, reading: Reading) -> pd.DataFrame:
    for role in ("genotype", "environment", "site", "year", "treatment", "zone", "block"):
        for name in roles.get(role, []):
            if role in ("site", "year") and name in roles.get("environment", []):
                continue
            mended = _mended(data, roles, role, name, reading)
            if mended is not None:
                data = data.copy()
                data[name] = mended
    return data


def _mended(data: pd.DataFrame, roles: Roles, role: str, name: ColumnName, reading: Reading) -> pd.Categorical | None:
    columns = Columns(data)
    spellings = [text for text in columns.coded(name).texts if text]
    twins = _twins(spellings, is_a_year=name in roles.get("year", []), is_a_genotype=role == "genotype")
    if not twins:
        return None
    column = labels(data[name])
    others = columns_of(roles, "genotype", "environment", "treatment", "block")
    cell = columns.groups(*(other for other in others if other != name))
    apart = _sown_side_by_side(column, twins, cell)
    same = [group for group, is_apart in zip(twins, apart, strict=True) if not is_apart]
    # Where case or spacing tells most such labels apart, it may tell the others apart too.
    unsure, same = (same, []) if 2 * sum(apart) >= len(twins) else ([], same)
    called = f"Labels of the {words.called(role, name)} ({name!r})"
    if unsure:
        reading.add(
            "names",
            f"{called} differ only in case, spaces or zeros: {_described(column, unsure)}. If they are the same, spell "
            "them alike.",
        )
    text = f"{called} that differ only in case, accents, spaces or the like count as one: {_described(column, same)}."
    if not same or not reading.mends("spelling", text):
        return None
    usual = _usual_spellings(column, same)
    levels = [level for level in column.cat.categories if usual.get(level, level) == level]
    return pd.Categorical(column.astype(object).map(lambda level: usual.get(level, level)), levels)


def _plain(label: str) -> str:
    return _SEPARATOR.sub("", words.fold(label)) or label


def _twins(spellings: list[str], *, is_a_year: bool, is_a_genotype: bool) -> list[list[str]]:
    seasons = seasons_of(spellings) if is_a_year else {}
    alike: dict[Hashable, list[str]] = defaultdict(list)
    for label in spellings:
        whole = label if is_a_genotype else _WHOLE.sub(r"\1", label)
        signed = whole[:1] == "-" and whole[1:2].isdigit()
        alike[seasons.get(label) or (signed, _PADDING.sub("", _plain(whole)))].append(label)
    return [sorted(group) for group in alike.values() if len(group) > 1]


def _sown_side_by_side(column: pd.Series, twins: list[list[str]], cell: np.ndarray) -> list[bool]:
    """For each group, whether it would have too many plots as one label, in most cells of its rarest spelling."""
    group_of = {label: number for number, group in enumerate(twins) for label in group}
    table = pd.DataFrame({"label": column.astype(object).to_numpy(), "cell": cell}).dropna()
    usual = table.groupby(["label", "cell"]).size().median()
    table = table.assign(group=table["label"].map(group_of)).dropna()
    by_cell = table.groupby(["group", "cell"])["label"]
    table["meets"] = (by_cell.transform("nunique") > 1) & (by_cell.transform("size") > usual)
    shares = table.groupby(["group", "label"])["meets"].mean().groupby("group").max()
    return (shares.reindex(range(len(twins)), fill_value=0) >= 0.5).tolist()


def _usual_spellings(column: pd.Series, twins: Iterable[list[str]]) -> dict[str, str]:
    """That in the style of most other labels, and then that of most plots."""
    styles = Counter(map(_style, column.cat.categories))
    plots = column.value_counts()
    usual: dict[str, str] = {}
    for group in twins:
        others = styles - Counter(map(_style, group))
        best = max(group, key=lambda label: (others[_style(label)], plots.get(label, 0), label.istitle()))
        usual |= dict.fromkeys(group, best)
    return usual


def _style(label: str) -> str:
    """A-09, of GX-012."""
    classes = ("A" if char.isupper() else "a" if char.isalpha() else char for char in re.sub(r"[1-9]\d*", "9", label))
    return "".join(kind for kind, _ in groupby("".join(classes)))


def _described(column: pd.Series, twins: list[list[str]]) -> str:
    """Each group's spellings, and the rows of the less usual ones."""
    usual = _usual_spellings(column, twins)
    cases = []
    for group in twins[:4]:
        odd = [label for label in group if label != usual[label]]
        cases.append(f"{usual[group[0]]!r} and {listing(odd)} ({row_list(column.index[column.isin(odd)].unique())})")
    return "; ".join(cases) + (f"; and {len(twins) - 4:,} more" if len(twins) > 4 else "")
