"""The genetic and the non-genetic trend in a series of trials (Piepho et al. 2014, TAG 127:1009).

    mean of a cell = β·(its genotype's first year) + γ·(its year) + the places' and the genotypes' terms + error

Raw means would hold γ as well as β, and BLUPs would shrink β away.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from gxebridge.analyses import mixed
from gxebridge.analyses.job import Attempt, Drawn, Findings, Job
from gxebridge.analyses.trial_model.cohorts import FIRST_YEAR, TIME, dated
from gxebridge.analyses.trial_model.model import FILE_ROW, TrialModel, only
from gxebridge.analyses.trial_model.survey import Survey
from gxebridge.analyses.wording import counted, interval, number
from gxebridge.backends import scripts
from gxebridge.backends.dispatch import Combinations, Solution
from gxebridge.backends.r import rcode
from gxebridge.errors import InputError
from gxebridge.mirrors.mcmcglmm.labelled import LabelledDraws
from gxebridge.models.mixed.model import MixedModel
from gxebridge.models.mixed.term import Term
from gxebridge.results.draws import draws_table, estimate_table, is_established
from gxebridge.trials.trial import Trial, book_of

TRENDS = ("genetic", "non_genetic")
_FEWEST_YEARS = 3  # a line through two leaves nothing for the years' own scatter
_SWEEPS = 2  # for each effective draw of the slopes
_FOR_VARIANCES = 0.1  # of the kept draws. Only the slopes are reported


@dataclass(frozen=True, eq=False)
class Series:
    """The plots of `of_cells` are the cells' means, freed of their fields, and dated."""

    of_cells: TrialModel

    @property
    def cells(self) -> pd.DataFrame:
        return self.of_cells.plots

    @property
    def obstacle(self) -> str | None:
        """Why the two trends can't be told apart, if they can't."""
        cells = self.cells
        if cells[TIME].nunique() < _FEWEST_YEARS:
            return f"it has {counted(cells[TIME].nunique(), 'year')}, and a trend needs {_FEWEST_YEARS}"
        if cells[FIRST_YEAR].nunique() < 2:
            return "all its genotypes entered in the same year"
        if (cells[TIME] == cells[FIRST_YEAR]).all():
            return "no genotype was grown in two years, so breeding can't be told from the seasons"
        return None

    @property
    def without_the_first_year(self) -> "Series":
        return Series(replace(self.of_cells, plots=only(self.cells, self.cells[FIRST_YEAR] > self.cells[TIME].min())))

    @cached_property
    def described(self) -> MixedModel:
        cells, start = self.cells, self.cells[TIME].min()
        places: list[str] = []
        for role in ("site", "year", "environment"):
            repeats_another = any(self._are_alike(role, other) for other in places if role in cells)
            if role in cells and cells[role].nunique() > 1 and not repeats_another:
                places.append(role)
        treatment = ["treatment"] if "treatment" in cells and cells["treatment"].nunique() > 1 else []
        data = cells.assign(**{name: cells[name] - start for name in (FIRST_YEAR, TIME)})
        terms = [*self.of_cells.genetic_terms.values(), *map(Term, places)]
        return mixed.model_of(data, mixed.formula(["y"], FIRST_YEAR, TIME, *treatment, intercept=True), terms)

    def _are_alike(self, role: str, other: str) -> bool:
        pairs = self.cells.groupby([role, other], observed=True).ngroups
        return pairs == self.cells[role].nunique() == self.cells[other].nunique()

    def slopes(self, draws: LabelledDraws) -> np.ndarray:
        """(trends, draws). Effects of relatives can drift over the years, and their drift is genetic trend too."""
        genetic, non_genetic = draws.fixed(FIRST_YEAR, TIME)
        for term in (term for term in self.described.terms if term.kinship):
            entries = self.cells.drop_duplicates("genotype")
            since = entries[FIRST_YEAR].to_numpy() - entries[FIRST_YEAR].mean()
            effects = draws.effects(term)
            genetic = genetic + since @ effects.draws[effects.places(entries[["genotype"]])] / (since @ since)
        return np.array([genetic, non_genetic])

    @property
    def at_the_start(self) -> np.ndarray:
        """(cells, fixed effects): the design, had every cell been of the first year and its entries."""
        design = self.described.design
        return design.values * ~pd.Index(design.names).isin([FIRST_YEAR, TIME])


def series_of(trial: Trial, trait: str, model: TrialModel) -> Series:
    cells = dated(Survey.of(model).cells)
    book = book_of(trial)
    if "treatment" in book.roles:
        treatments = book.data[trial.roles["treatment"]].iloc[model.plots[FILE_ROW]].to_numpy()
        of_environments = dict(zip(model.plots["environment"], treatments, strict=True))
        cells["treatment"] = cells["environment"].map(of_environments).astype(str).astype("category")
    series = Series(TrialModel(cells, model.genotypes, pooled=True, kinship=model.kinship))
    if series.obstacle:
        raise InputError(
            f"The series of {trait!r} shows no trend, as {series.obstacle}. If the genotypes' years of release are "
            "known, name their column with --release-year."
        )
    return series


def analyse(trait: str, series: Series, job: Job) -> Findings:
    findings = Findings()
    start = series.cells[TIME].min()
    whole = _sample(findings, trait, series, job, 1)
    base = np.median(whole.levels)
    if (series.cells["y"] < 0).any() or np.quantile(whole.levels, 0.025) <= 0:
        job.notes.warn(f"{trait}: the fitted value in {start:g} is not clearly above zero, so there is no percentage.")
        base = np.nan
    trends = findings.tables["trends"] = _with_percentages(whole.estimates, base)
    findings.lines += [_finding(trait, row, start) for _, row in trends.iterrows()]

    later = series.without_the_first_year
    founders = series.cells["genotype"].nunique() - later.cells["genotype"].nunique()
    entries = f"{counted(founders, 'genotype')} of {start:g}"
    if later.obstacle:
        findings.lines.append(
            f"The genetic trend rests on the {entries}, which may be much older. Without them {later.obstacle}."
        )
    else:
        partial = _sample(findings, f"{trait} (without the first year's entries)", later, job, 2)
        without = findings.tables["without_first_year"] = _with_percentages(partial.estimates, base)
        findings.lines.append(_dependence(entries, trends.iloc[0], without.iloc[0]))
    findings.tables |= _points(series, trends["median"].to_numpy())
    return findings


@dataclass(frozen=True, eq=False)
class _Trends:
    estimates: pd.DataFrame
    levels: np.ndarray  # draws of the fitted value of the first year's entries in that year


def _sample(findings: Findings, name: str, series: Series, job: Job, key: int) -> _Trends:
    model = series.described
    heading = rcode.comment(f"Cell means of {name}. The years count from {series.cells[TIME].min():g}.")
    findings.scripts.append(f"{heading}\n{scripts.mixed_data_section(model)}")
    is_related = series.of_cells.kinship is not None
    size = len(model.design.names) + is_related * sum(layout.count for layout in model.layouts.values())

    def draw(attempt: Attempt) -> Drawn:
        run = attempt.run(_SWEEPS * attempt.ess, None, size, key, most_thin=1)
        run = replace(run, keep_effects=is_related, effective_share=_FOR_VARIANCES)
        fitted = mixed.fit(model, run, attempt.backend)
        levels = series.at_the_start.mean(axis=0) @ fitted.draws.fixed(*model.design.names)
        by_chain = series.slopes(fitted.draws).reshape(len(TRENDS), run.chains, run.draws)
        draws = draws_table(by_chain, TRENDS)
        section = scripts.mixed_section(model, run, name)
        return Drawn(fitted.fit._saving_effects(0), estimate_table(by_chain, TRENDS), draws, draws, section, levels)

    drawn = job.posterior(findings, name, draw, len(TRENDS))
    return _Trends(drawn.estimates.reset_index(names="trend"), drawn.derived)


def _with_percentages(table: pd.DataFrame, base: float) -> pd.DataFrame:
    columns = {"percent": "median", "percent_lower": "lower", "percent_upper": "upper"}
    percentages = {name: 100 * table[column] / base for name, column in columns.items()}
    return table.assign(**percentages, established=is_established(table))


def _finding(trait: str, row: pd.Series, start: float) -> str:
    source = "Breeding" if row["trend"] == "genetic" else "Husbandry and climate"
    verb = "changes" if row["trend"] == "genetic" else "change"
    text = f"{source} {verb} {trait} by {interval(row, ',.3g')} a year"
    if pd.notna(row["percent"]):
        text += f", or {number(row['percent'], '.2f')}% of its level in {start:g}"
    return text + ("." if row["established"] else ". That trend is not established.")


def _dependence(entries: str, whole: pd.Series, without: pd.Series) -> str:
    shift = without["median"] - whole["median"]
    how_much = "much" if abs(shift) > whole["sd"] else "little"
    return (
        f"The answer depends {how_much} on the {entries}, which may be older than that. Without them the genetic "
        f"trend is {interval(without, ',.3g')}, a change of {number(shift, '+,.3g')}."
    )


def _points(series: Series, slopes: np.ndarray) -> dict[str, pd.DataFrame]:
    """What the trends run through: each genotype's and each year's mean, freed of the other's terms. None is shrunk."""
    model, cells = series.described, series.cells
    solution = Solution.of(model, rough=True)

    def fitted(terms: list[Term]) -> np.ndarray:
        return solution.estimates(Combinations(np.empty((len(cells), 0)), {t: model.layouts[t].design for t in terms}))

    of_genotypes = [term for term in model.terms if "genotype" in term.factors]
    of_places = [term for term in model.terms if term not in of_genotypes]
    of_sites = [term for term in of_places if term.factors == ("site",)]
    since = cells[[FIRST_YEAR, TIME]] - cells[TIME].min()
    genetic, non_genetic = (since * slopes).T.to_numpy()
    levels = series.at_the_start @ solution.fixed
    base = levels.mean()
    y = cells["y"] - (levels - base)
    cells = cells.assign(
        in_the_first_year=y - fitted(of_places) - non_genetic,
        of_the_first_entries=y - fitted(of_genotypes + of_sites) - genetic,
    )
    cohorts = cells.groupby("genotype", observed=True).agg(
        first_year=(FIRST_YEAR, "first"), years=(TIME, "nunique"), mean=("in_the_first_year", "mean")
    )
    years = cells.groupby(TIME).agg(environments=("environment", "nunique"), mean=("of_the_first_entries", "mean"))
    cohorts["fitted"] = base + slopes[0] * (cohorts["first_year"] - cells[TIME].min())
    years["fitted"] = base + slopes[1] * (years.index - cells[TIME].min())
    return {"cohorts": cohorts.reset_index().astype({"genotype": str}), "years": years.reset_index(names="year")}
