"""The area under the disease progress curve, as a new trait."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from gxebridge.analyses.common import as_list
from gxebridge.errors import InputError, check_between, listing, missing_column, warn
from gxebridge.trials.roles import Roles, columns_of, design_of
from gxebridge.trials.trial import Trial, book_of, with_data
from gxebridge.trials.values import numbers

_Table = TypeVar("_Table", Trial, pd.DataFrame)
_NEW = ("audpc", "relative_audpc")


def audpc(
    data: _Table,
    severity: str | Mapping[str, Any],
    *,
    time: str | None = None,
    plot: str | Sequence[str] | None = None,
    maximum: float = 100,
) -> _Table:
    """A Trial or DataFrame with a row per plot, and the new columns `audpc` and `relative_audpc`.

    AUDPC = Σ (yᵢ + yᵢ₊₁)/2 · (tᵢ₊₁ − tᵢ), the trapezoid rule over the actual times. The relative AUDPC divides
    that by `maximum` × the days spanned. A missing score is bridged, but a plot that lacks its first or last
    score gets no value, since its area would be too small. Times are days, dates, or text such as "2021-03-15".

    Parameters
    ----------
    data
        The disease scores, as a Trial or a DataFrame.
    severity
        The column of scores, if there is a row per plot and date. If there is a column per date, a mapping from
        each column to its time, such as {"week1": 7, "week2": 14}.
    time
        With a row per date: the column of times.
    plot
        With a row per date: the columns that tell plots apart, beside a Trial's roles. Other columns are kept
        if they are constant within every plot.
    maximum
        The top of the scale.

    Returns
    -------
    Trial or DataFrame
        Of the same kind as `data`.

    Examples
    --------
    >>> scores = pd.DataFrame({"plot": 1, "day": [7, 14, 21], "severity": [10, 40, 50]})
    >>> gx.audpc(scores, "severity", time="day", plot="plot")["audpc"].tolist()
    [490.0]
    """
    if not isinstance(data, Trial | pd.DataFrame):
        raise InputError(f"data must be a Trial or a DataFrame, not {type(data).__name__}.")
    table = data.data if isinstance(data, Trial) else data
    roles: Roles = book_of(data).roles if isinstance(data, Trial) else {}
    maximum = check_between("maximum", maximum, 0, np.inf)
    taken = [name for name in _NEW if name in table.columns]
    if taken:
        raise InputError(f"The data already have the columns {listing(taken)}. Rename them.")
    for name in as_list(severity) if isinstance(data, Trial) else ():
        book_of(data).column(name, "given as a severity")  # raises what the reader found wrong with it
    if isinstance(severity, Mapping):
        if time is not None or plot is not None:
            raise InputError("With a column per date, `severity` gives the times: leave out `time` and `plot`.")
        plots = table
        scores = _from_columns(table, severity)
    else:
        labelling: list[Any] = [name for name in columns_of(roles, *design_of(roles), "plot") if name in table]
        keys = list(dict.fromkeys([*labelling, *as_list(plot)]))
        plots, scores = _from_rows(table, severity, time, keys)
    outside = (scores["score"] < 0) | (scores["score"] > maximum)
    if outside.any():
        raise InputError(
            f"Scores must lie between 0 and {maximum:g}, and do not in rows {_rows(scores.index[outside])}. Correct "
            "them, or give the top of the scale as `maximum`."
        )
    area, span = _areas(scores, plots.index)
    places = [plots[name].to_numpy() for name in roles.get("environment", [])] or np.zeros(len(plots))
    if (span.round(6).groupby(places).nunique() > 1).any():
        warn(
            f"The plots were scored over different periods, from {span.min():g} to {span.max():g} days, so their "
            "AUDPCs can't be compared. Compare those of one period, or use 'relative_audpc'."
        )
    plots = plots.assign(audpc=area.to_numpy(), relative_audpc=(area / (maximum * span)).to_numpy())
    return with_data(data, plots) if isinstance(data, Trial) else plots


def _rows(index: pd.Index) -> str:
    return listing(index.unique(), quote=False)


def _column(table: pd.DataFrame, name: Any, role: str) -> pd.Series:
    if name not in table.columns:
        raise missing_column(name, f"given as {role}", table.columns)
    return table[name]


def _days(times: pd.Series) -> np.ndarray:
    try:
        if times.dtype.kind not in "mM":
            return numbers(times).to_numpy()
    except InputError as error:
        try:
            times = pd.to_datetime(times.astype(object), format="ISO8601")
        except (ValueError, TypeError):
            raise InputError(f"Times must be days, or dates such as 2021-03-15. {error}") from None
    return ((times - times.min()) / pd.Timedelta(days=1)).to_numpy()


def _from_columns(table: pd.DataFrame, times: Mapping[str, Any]) -> pd.DataFrame:
    """A row per score: its plot's position, its day and its value."""
    days = _days(pd.Series(list(times.values()), list(times), name="time"))
    if len(days) < 2 or len(set(days[np.isfinite(days)])) < len(days):
        raise InputError(f"`severity` needs two or more columns, each with a time of its own, not {dict(times)}.")
    return pd.concat(
        pd.DataFrame({"plot": range(len(table)), "day": day, "score": numbers(_column(table, name, "a severity"))})
        for name, day in zip(times, days, strict=True)
    )


def _from_rows(table: pd.DataFrame, severity: str, time: Any, keys: list[str]) -> tuple[pd.DataFrame, pd.DataFrame]:
    """A row per plot, and a row per score."""
    if time is None or not keys:
        raise InputError("With a row per date, name the column of times with `time`, and the plots' with `plot`.")
    if time in keys:
        raise InputError(f"{time!r} holds the times, so it can't also tell plots apart or have a role in the Trial.")
    score = numbers(_column(table, severity, "the severity"))
    day = _days(_column(table, time, "the time"))
    blank = np.any([np.isnan(day), *(_column(table, key, "the plot").isna() for key in keys)], axis=0)
    unplaced = blank & score.notna().to_numpy()
    if unplaced.any():
        raise InputError(f"Rows {_rows(table.index[unplaced])} have a score, but lack one of {listing([time, *keys])}.")
    table = table[~blank].drop(columns=[severity, time])
    groups = table.reset_index(drop=True).groupby(keys, observed=True, sort=False)
    scores = pd.DataFrame({"plot": groups.ngroup().to_numpy(), "day": day[~blank], "score": score[~blank]})
    again = scores.duplicated(["plot", "day"])
    if again.any():
        raise InputError(
            f"Rows {_rows(scores.index[again])} repeat a time within one plot, going by {listing(keys)}. Add the "
            "column that tells those plots apart to `plot`, or average the rows."
        )
    varying = (groups.nunique(dropna=False) > 1).any()
    plots = table.drop_duplicates(keys).drop(columns=varying.index[varying])
    return plots, scores


def _areas(scores: pd.DataFrame, rows: pd.Index) -> tuple[pd.Series, pd.Series]:
    """Each plot's area and the days that it spans."""
    scores = scores.sort_values(["plot", "day"]).reset_index(drop=True)
    known = scores.dropna()
    before = known.groupby("plot").shift()
    area = ((known["score"] + before["score"]) / 2 * (known["day"] - before["day"])).groupby(known["plot"]).sum()
    planned, span = (t.groupby("plot")["day"].max() - t.groupby("plot")["day"].min() for t in (scores, known))
    span = span.reindex(planned.index)
    whole = (span == planned) & (span > 0)
    short = ~whole & span.notna()
    if short.any():
        warn(f"The plots in rows {_rows(rows[short])} lack a first or last score, and get no AUDPC.")
    return area.reindex(planned.index).where(whole), span.where(whole)
