"""A trial: plots, and the roles of their columns."""

import html
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, Self

import pandas as pd

from gxebridge.errors import InputError, listing, warn
from gxebridge.support.files import PathLike
from gxebridge.trials.assignment import book_of_frame
from gxebridge.trials.book import Book
from gxebridge.trials.checks.findings import Finding, Outcome, accepted_kinds, with_outcome
from gxebridge.trials.reading import FileOptions, read_trial
from gxebridge.trials.roles import roles_among
from gxebridge.trials.subsamples import by_plot
from gxebridge.trials.values import labels


class Trial:
    """A table with a row per plot, and the columns that say what grew where.

    Roles are factors even when their labels are numbers. Any other column can be analysed as a trait. If the genotype
    is not named, the roles that are left out are guessed from the columns' names; "none" rules one out.

    Parameters
    ----------
    data
        The table. It is copied.
    genotype
        The column of genotypes.
    environment
        One column, or several whose combinations are the environments. A site or a year among them gets that role.
    site, year
        An environment is a site in a year. Given beside them, `environment` names the trials at a site.
        Labels such as Ames_2023 give both.
    block, subblock
        Blocks nest in environments and treatments, and sub-blocks in blocks, so their labels may repeat.
    treatment
        A management factor, such as nitrogen, or several whose combinations are the treatments.
    zone
        Groups of environments.
    row, column
        Each plot's position within its environment.
    plot
        The plots' labels. Several rows of one plot, such as its plants, are averaged for an analysis.
    accept
        The kinds of finding of which the data are as meant, such as "units". An analysis that stops names the kind.

    Examples
    --------
    >>> import gxebridge as gx
    >>> gx.Trial(gx.examples.barley().data).roles
    {'genotype': 'variety', 'environment': ['site', 'year'], 'site': 'site', 'year': 'year'}
    """

    def __init__(
        self,
        data: pd.DataFrame,
        *,
        genotype: str | None = None,
        environment: str | Sequence[str] | None = None,
        block: str | None = None,
        subblock: str | None = None,
        treatment: str | Sequence[str] | None = None,
        zone: str | None = None,
        site: str | None = None,
        year: str | None = None,
        row: str | None = None,
        column: str | None = None,
        plot: str | None = None,
        accept: str | Sequence[str] | None = None,
    ) -> None:
        if not isinstance(data, pd.DataFrame):
            raise InputError(f"data must be a DataFrame, not {type(data).__name__}. For a file, use Trial.read.")
        if data.empty:
            raise InputError("The data have no rows.")
        self._book = book_of_frame(data, roles_among(locals()), accepted_kinds(_several(accept)))
        for finding in warnings_raised(self):
            warn(str(finding))

    @classmethod
    def read(
        cls,
        path: PathLike | Sequence[PathLike],
        *,
        genotype: str | int | None = None,
        environment: str | int | Sequence[str | int] | None = None,
        block: str | int | None = None,
        subblock: str | int | None = None,
        treatment: str | int | Sequence[str | int] | None = None,
        zone: str | int | None = None,
        site: str | int | None = None,
        year: str | int | None = None,
        row: str | int | None = None,
        column: str | int | None = None,
        plot: str | int | None = None,
        trait: str | Sequence[str] | None = None,
        sheet: str | None = None,
        across: str | None = None,
        decimal: str | None = None,
        missing: str | Sequence[str] | None = None,
        separator: str | None = None,
        encoding: str | None = None,
        accept: str | Sequence[str] | None = None,
    ) -> Self:
        """Read a trial from text, xlsx, xls, ods, rds or RData. Where the file is ambiguous, the error says so.

        Roles that are left out are guessed from the headers, unless the genotype and another factor are both named.

        Parameters
        ----------
        path
            The file. Its content decides the format, not its name. The pages of a BrAPI response may be a list.
        genotype, environment, block, subblock, treatment, zone, site, year, row, column, plot
            As in `Trial`. A column is given by its name, in any letter case, or by its position from 1. "none" rules
            a role out.
        trait
            The traits that will be analysed, which are checked at once. It names the values of a wide table, which
            are otherwise "value".
        sheet
            A workbook's sheet, or a data frame in an RData file.
        across
            What the columns of a wide table are: "genotype", "environment", "block", "treatment" or "none".
        decimal
            "point" or "comma".
        missing
            Further marks for a lost plot, such as "-9".
        separator, encoding
            For text: "comma", "semicolon", "tab", "space" or "bar", and any encoding that Python knows.
        accept
            As in `Trial`.

        Returns
        -------
        Trial
            The plots, with the roles that were named or guessed.

        Examples
        --------
        >>> gx.examples.barley().data.to_csv("barley.csv", index=False)
        >>> gx.Trial.read("barley.csv").roles["genotype"]
        'variety'
        """
        options = FileOptions(
            sheet=sheet,
            across=across,
            decimal=decimal,
            missing=_several(missing),
            separator=separator,
            encoding=encoding,
            accepted=accepted_kinds(_several(accept)),
        )
        paths = list(path) if isinstance(path, Sequence) and not isinstance(path, str) else [path]
        if not paths:
            raise InputError("Name the trial's file.")
        trial = object.__new__(cls)
        trial._book = read_trial(paths, roles_among(locals()), _several(trait), options)
        for finding in warnings_raised(trial):
            warn(str(finding))
        return trial

    @property
    def data(self) -> pd.DataFrame:
        """A copy of the table, with the factors' columns as Categoricals. Plants keep their own rows here."""
        return self._book.table

    @property
    def roles(self) -> dict[str, Any]:
        """The columns by role, so that `Trial(data, **trial.roles)` has the same design."""
        sources = self._book.reading.parts
        roles = {role: [sources.get(name, name) for name in names] for role, names in self._book.roles.items()}
        return {role: names[0] if len(names) == 1 else names for role, names in roles.items()}

    @cached_property
    def _by_plot(self) -> Book:
        return by_plot(self._book)

    def __repr__(self) -> str:
        data = self._book.data
        parts = [
            f"{role} = {' × '.join(map(str, names))} ({len(data[names].dropna().drop_duplicates())})"
            for role, names in self._book.roles.items()
        ]
        return f"Trial of {len(data):,} rows: {', '.join(parts)}"

    def _repr_html_(self) -> str:
        return f"<p>{html.escape(repr(self))}</p>{self._book.table.head().to_html()}"


def _several(names: object) -> list[str]:
    if names is None:
        return []
    return [str(name) for name in (names if isinstance(names, list | tuple | set) else [names])]


# The package's own ways into a Trial. They are functions, so that a Trial shows its user only `data` and `roles`.


def book_of(trial: Trial) -> Book:
    """What an analysis reads: a row per plot, with plants or subplots averaged."""
    if not isinstance(trial, Trial):
        raise InputError(f"The first argument must be a Trial, not {type(trial).__name__}: Trial(data, genotype=…).")
    return trial._by_plot


def trial_of(book: Book) -> Trial:
    trial = object.__new__(Trial)
    trial._book = book
    return trial


def warnings_raised(trial: Trial) -> list[Finding]:
    """Those that the user saw when the trial was made."""
    return with_outcome(trial._book.reading.findings, Outcome.WARNING)


def with_data(trial: Trial, data: pd.DataFrame) -> Trial:
    """The same design and record of reading, for a table made from `trial.data`."""
    book = trial._book
    for name, source in book.reading.parts.items():
        part_of = dict(zip(book.data[source], book.data[name], strict=True))
        data = data.assign(**{name: data[source].astype(object).map(part_of)})
    roles = {role: names for role, names in book.roles.items() if set(names) <= set(data.columns)}
    return trial_of(replace(book, data=data, roles=roles))


def split(trial: Trial, by: str) -> dict[str, Trial]:
    """A trial for each label in a column."""
    book = trial._book
    names = labels(book.column(by, "given to split the trials by"))
    if names.isna().any():
        raise InputError(f"{by!r} is blank in rows {listing(names.index[names.isna()], quote=False)}. Fill it in.")
    return {name: trial_of(book.only_rows((names == name).to_numpy())) for name in names.cat.categories}
