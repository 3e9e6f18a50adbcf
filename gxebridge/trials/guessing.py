"""The roles that the headers suggest, as far as the cells bear them out."""

from collections import defaultdict
from collections.abc import Collection

import numpy as np
import pandas as pd

from gxebridge.errors import InputError, listing
from gxebridge.trials import genotypes, positions, repeats, words
from gxebridge.trials.checks.findings import Finding
from gxebridge.trials.columns import Columns
from gxebridge.trials.environments import describes, holds_years
from gxebridge.trials.roles import ROLES, ColumnName, Roles, Use, columns_of, design_of
from gxebridge.trials.subsamples import plot_of_repeats, plot_of_samples

_LEAST_GENOTYPES_PER_TREATMENT = 1.5  # on average; an entry code has one, but for slips of the pen
_LEAST_CROSSING = 0.7  # of all the pairs of a genotype and a level


def states_the_design(named: Roles) -> bool:
    """Whoever names the genotype and another factor may have left a column out on purpose."""
    return "genotype" in named and sum(map(bool, design_of(named).values())) > 1


class Guess:
    """The roles that are not named. Each role is guessed knowing those before it.

    Parameters
    ----------
    reserved
        Columns that are wanted for something else, such as traits.
    sections
        A column made of the titles of stacked tables, if there is one.
    """

    def __init__(
        self, columns: Columns, named: Roles, reserved: Collection[ColumnName] = (), sections: str | None = None
    ) -> None:
        self.findings: list[Finding] = []  # on guesses that the cells did not bear out
        self._columns = columns
        self._named = named
        self._sections = sections
        self._roles: Roles = dict(named)
        self._free = [name for name in columns.names if name not in reserved and name not in columns_of(named)]
        self._ranks: dict[str, dict[ColumnName, int]] = defaultdict(dict)  # of the free columns, by kind
        for name in columns.names:
            header = words.header_of(name)
            if header is None or header.role is None or name in reserved or columns.blank(name).all():
                continue
            shared = ("environment",) if header.role.use is Use.PART_OF_ENVIRONMENT else ()
            if all(role in shared for role, names in named.items() if name in names):
                self._ranks[header.kind][name] = header.rank

    def design(self) -> Roles:
        """The factors."""
        self._genotype()
        self._environment()
        self._treatment()
        self._named_trials()
        self._site_and_year()
        if self._roles.get("environment"):
            self._settle("zone", self._best("zone", "zone"))
        self._blocks()
        return self._guessed()

    def field(self) -> Roles:
        """Where each plot lies, given the design."""
        self._plot()
        self._row_and_column()
        return self._guessed()

    def axes(self) -> Roles:
        """The columns of the plots' positions, whether or not they map the field.

        Only as a pair, since a lone "row" may say whether a barley has two or six. A range can be either.
        """
        rows, ranges, columns = (self._positions(kind) for kind in ("row", "range", "column"))
        rows = self._named.get("row", rows)
        columns = self._named.get("column", columns)
        if not rows and "row" not in self._named:
            rows = ranges
        elif not columns and "column" not in self._named:
            columns = ranges
        return {"row": rows, "column": columns} if rows and columns else {}

    def _guessed(self) -> Roles:
        return {role: names for role, names in self._roles.items() if names and role not in self._named}

    def _settle(self, role: str, names: list[ColumnName]) -> None:
        self._roles.setdefault(role, names)

    def _of(self, *roles: str) -> list[ColumnName]:
        return columns_of(self._roles, *roles)

    def _ranked(self, kind: str) -> list[ColumnName]:
        """The free columns of a kind, the surest first."""
        return sorted(self._ranks[kind], key=self._ranks[kind].__getitem__)

    def _best(self, kind: str, role: str) -> list[ColumnName]:
        """The surest column of a kind, if there is one. Two that are as sure must say the same."""
        names = [name for name in self._ranked(kind) if self._is_borne_out(name, kind)]
        tied = [name for name in names if self._ranks[kind][name] == self._ranks[kind][names[0]]]
        tied.sort(key=self._columns.is_numeric)  # a name beats a number
        finest = [name for name in tied if self._columns.levels(name) == self._columns.levels(*tied)]
        numbering = [name for name in tied[1:] if genotypes.is_number_of(self._columns, name, tied[0])]
        if len(finest) == len(tied) or (role == "genotype" and numbering == tied[1:]):
            return tied[:1]
        if finest and role in ("site", "environment"):
            # A site's name may be that of a location in a year.
            years = self._years() if role == "site" else []
            return [name for name in tied if not self._columns.splits(finest[0], [name, *years])][-1:]
        if role in self._named or (role in ("site", "year") and "environment" in self._named):
            return []
        raise InputError(f"{listing(tied)} could each be the {role}. Choose one with --{role}.")

    def _is_borne_out(self, name: ColumnName, kind: str) -> bool:
        """Days to harvest, or a content of nitrogen, are numbers that go with the plots and not across them."""
        columns = self._columns
        if kind == "genotype":
            filled = [other for other in self._ranks[kind] if genotypes.is_filled(columns, other)]
            return name in filled or not filled
        if not columns.is_factor(name):
            return False
        may_be_measured = kind in ("season", "harvest", "management") and columns.is_numeric(name)
        if not may_be_measured or not self._of("genotype") or holds_years(columns, name):
            return True
        place = self._of("environment") or columns.of_kind("environment", "site", "year", "trial")
        is_crossed = columns.crossing(name, self._of("genotype"), within=place) >= _LEAST_CROSSING
        return is_crossed or columns.comes_in_stretches(*place, name)

    def _crosses_genotypes(self, name: ColumnName) -> bool:
        """A year that never changes within a genotype is the year of its release."""
        return not self._of("genotype") or self._columns.splits(name, self._of("genotype"))

    def _genotype(self) -> None:
        if "genotype" in self._named:
            return
        unsure = genotypes.unsure_headers(self._columns, self._free)
        names = self._best("genotype", "genotype") or unsure[:1]
        if names:
            others = [name for name in self._ranked("genotype") if genotypes.is_filled(self._columns, name)] + unsure
            names = [genotypes.borne_out(self._columns, names[0], others + self._ranked("treatment"), self._free)]
        elif self._has_a_row_per_plot():
            names = self._best("treatment", "treatment")  # in a variety trial, the treatments are the genotypes
            self._ranks["treatment"].clear()
        self._settle("genotype", names)

    def _has_a_row_per_plot(self) -> bool:
        """With many unknown columns of numbers and no trait among them, the genotypes may be those columns."""
        unknown = [str(name) for name in self._columns.names if not words.kind_of(name)]
        treatments = max(map(self._columns.levels, self._ranks["treatment"]), default=0)
        return len(unknown) <= max(treatments, 2) or any(map(words.names_a_trait, unknown))

    def _environment(self) -> None:
        """A site in a year. A column that adds no environments is left out of their labels."""
        if "environment" in self._named:
            return
        places = self._best("environment", "environment") + (self._sites() or self._trials()[:1])
        places += [self._sections] if self._sections else []
        parts = places[:1]
        for name in (*places[1:], *self._years(), *self._seasons(), *self._seasons("harvest")):
            if self._columns.splits(name, parts):
                parts.append(name)
        self._roles["environment"] = parts

    def _named_trials(self) -> None:
        """Two trials at a site in a year are two environments, unless they are only its two treatments."""
        for name in [] if "environment" in self._named else self._trials():
            parts = self._of("environment")
            if self._columns.splits(name, self._of("environment", "treatment")):
                tells_all = self._columns.levels(name) == self._columns.levels(*parts, name)
                self._roles["environment"] = [name] if tells_all else [*parts, name]

    def _site_and_year(self) -> None:
        years = self._years() or [name for name in self._seasons() if holds_years(self._columns, name)]
        self._settle("site", list(filter(self._describes_environments, self._sites())))
        self._settle("year", list(filter(self._describes_environments, years)))

    def _sites(self) -> list[ColumnName]:
        return self._named.get("site", self._best("site", "site"))

    def _trials(self) -> list[ColumnName]:
        return list(filter(self._columns.is_factor, self._ranked("trial")))

    def _seasons(self, kind: str = "season") -> list[ColumnName]:
        return list(filter(self._crosses_genotypes, self._best(kind, "environment")))

    def _years(self) -> list[ColumnName]:
        if "year" in self._named:
            return self._named["year"]
        years = self._best("year", "year")
        sown = [name for name in years if self._crosses_genotypes(name) or self._columns.levels(name) == 1]
        return sown or self._best("trial year", "year")

    def _describes_environments(self, name: ColumnName) -> bool:
        return describes(self._columns, name, self._of("environment"))

    def _treatment(self) -> None:
        """One column or, in a factorial, each that divides the plots further."""
        managements = [name for name in self._ranked("management") if self._is_borne_out(name, "management")]
        parts: list[ColumnName] = []
        for name in self._best("treatment", "treatment") + managements:
            is_crossed = self._crosses_genotypes(name) and not is_entry_code(self._columns, name, self._roles)
            if is_crossed and self._columns.splits(name, [*self._of("environment"), *parts] if parts else []):
                parts.append(name)
        self._settle("treatment", parts)

    def _blocks(self) -> None:
        """With both replicates and blocks, the blocks are the sub-blocks."""
        replicates = [name for name in self._best("replicate", "block") if not self._only_counts(name)]
        names = replicates + self._best("block", "block") + self._best("subblock", "subblock")
        names = [name for name in names if self._columns.levels(name) > 1]
        self._settle("block", names[:1])
        if self._of("block"):
            blocks = self._of("environment", "site", "year", "treatment", "block")
            self._settle("subblock", [name for name in names if self._columns.splits(name, blocks)][-1:])

    def _only_counts(self, replicate: ColumnName) -> bool:
        """Whether it only counts the checks, wherever it has several labels."""
        counted = repeats.only_counted(self._columns, replicate, self._roles) if self._of("genotype") else None
        if counted is None or not counted.any() or "block" in self._named:
            return False
        rows = {"place": self._columns.groups(*self._of("environment", "treatment"))}
        others = pd.DataFrame(rows | {"label": self._columns.coded(replicate).codes})[~counted]
        is_a_block_elsewhere = bool((others.groupby("place")["label"].nunique() > 1).any())
        where = " in some environments" if is_a_block_elsewhere else ""
        text = f"{replicate!r} is no block{where}: it only counts the plots of the few genotypes that have several."
        self.findings.append(Finding("roles", text))
        return not is_a_block_elsewhere

    def _plot(self) -> None:
        """The column whose plots the rows are samples of, or else one that gives each row a plot of its own."""
        names = plot_of_samples(self._columns, self._roles)
        if names is None:
            design = self._of(*ROLES["plot"].within)
            complete = [name for name in self._ranked("plot") if not self._columns.blank(name).any()]
            names = [name for name in complete if self._columns.levels(*design, name) == self._columns.rows][:1]
            names = names or plot_of_repeats(self._columns, self._roles | self.axes())
        self._settle("plot", names)

    def _row_and_column(self) -> None:
        axes = self.axes()
        if not axes:
            return
        field = positions.field_of(self._columns, self._roles | axes)
        if np.isfinite(field.positions["row"] + field.positions["column"]).any():
            self._roles = axes | self._roles
        elif field.unmapped.any() and not set(axes) <= set(self._named):
            names = " and ".join(map(repr, columns_of(axes)))
            text = f"{names} were not taken as positions in the field, since many plots would lie where others do."
            self.findings.append(Finding("roles", text))

    def _positions(self, kind: str) -> list[ColumnName]:
        return [name for name in self._ranked(kind) if positions.count_plots(self._columns, name)][:1]


def is_entry_code(columns: Columns, name: ColumnName, roles: Roles) -> bool:
    """Whether a "treatment" only numbers the genotypes, perhaps afresh in each environment."""
    genotype = columns_of(roles, "genotype")
    environment = columns_of(roles, "environment")
    if not genotype or columns.levels(*environment, *genotype) == columns.levels(*environment):
        return False
    codes = columns.levels(*environment, name)
    return columns.levels(*environment, name, *genotype) < _LEAST_GENOTYPES_PER_TREATMENT * codes


def by_position(columns: Columns) -> Roles:
    """The layout of the GENES program: whole numbers for environment, genotype and block, then the traits."""
    names = columns.names[:3]
    if len(columns.names) < 4 or not all(text.isdigit() for name in names for text in columns.coded(name).texts):
        return {}
    environments, genotypes, blocks = map(columns.levels, names)
    crossed = columns.levels(*names) == columns.rows >= environments * genotypes * blocks / 2
    if not crossed or blocks >= genotypes:
        return {}
    return {role: [name] for role, name in zip(("environment", "genotype", "block"), names, strict=True)}
