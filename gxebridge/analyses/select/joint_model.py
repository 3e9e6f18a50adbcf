"""All traits in one model, so that each informs the others.

It has the terms of a single trait's model. Those of the genotypes, and the residual, get a free covariance between the
traits. Those of the field get a variance for each.

Across environments it is fitted to the cells' means, which each trait's own model has freed of the field. With equal
replication they say as much about the genotypes as the plots do, and the residual then holds the interaction.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy import sparse

from gxebridge.analyses import mixed
from gxebridge.analyses.blup.genetics import Genetics
from gxebridge.analyses.blup.layout import Layout
from gxebridge.mirrors.mcmcglmm.labelled import LabelledDraws
from gxebridge.models.formula import columns_of
from gxebridge.models.mixed.model import MixedModel
from gxebridge.models.mixed.priors import WishartPrior
from gxebridge.models.mixed.structures.base import Variance
from gxebridge.models.mixed.structures.diagonal import Diagonal, Identical
from gxebridge.models.mixed.structures.unstructured import Unstructured
from gxebridge.models.mixed.term import Term
from gxebridge.models.rsyntax import Call, Name

PRIORS = (
    "The traits are standardised within environments. Flat on the fixed effects. Half-t with 2 degrees of freedom on "
    "each genetic SD, half-Cauchy on each SD of the field, and uniform on each correlation. The residual has an "
    "inverse Wishart that is worth two values, about each trait's own REML estimate."
)
_PLOTS_IN_THE_PRIOR = 2
_LEAST_ERROR = 1e-6  # of a trait's variance, as REML may put a residual at zero


@dataclass(frozen=True, eq=False)
class JointModel:
    """Its responses are the traits in units of their `sd`, so that no draw depends on the traits' own.

    `averaged` is as in a `GeneticModel`, for the first terms of `described`.
    """

    described: MixedModel
    averaged: list[int]
    sd: dict[str, float]

    @property
    def effects_of_values(self) -> int:
        return sum(self.described.layouts[term].count for term in self.described.terms[: len(self.averaged)])

    def effects(self, draws: LabelledDraws, genotypes: pd.Index, rng: np.random.Generator) -> dict[str, np.ndarray]:
        """By trait, the genetic values (genotypes, draws) in its own units, less their mean."""
        terms = zip(self.described.terms, self.averaged, strict=False)
        standard = np.sum([_mean_effects(draws, term, count, genotypes, rng) for term, count in terms], axis=0)
        standard -= standard.mean(axis=1, keepdims=True)
        return {trait: sd * each for (trait, sd), each in zip(self.sd.items(), standard, strict=True)}


def _mean_effects(
    draws: LabelledDraws, term: Term, count: int, genotypes: pd.Index, rng: np.random.Generator
) -> np.ndarray:
    """(traits, genotypes, draws): the mean of a genotype's `count` effects. One that has no plots is drawn afresh."""
    effects = draws.effects(term)
    owners = genotypes.get_indexer(effects.levels["genotype"])
    traits, names = pd.factorize(effects.levels["column"])
    wanted = np.flatnonzero(owners >= 0)
    places = (traits[wanted] * len(genotypes) + owners[wanted], wanted)
    adding = sparse.csr_array((np.ones(len(wanted)), places), (len(names) * len(genotypes), len(owners)))
    totals = (adding @ effects.draws).reshape(len(names), len(genotypes), -1)
    unseen = count - adding.sum(axis=1)[: len(genotypes)]
    if unseen.any():
        roots = np.linalg.cholesky(draws.covariance(term).reshape(len(names), len(names), -1).T)
        totals += np.sqrt(unseen)[:, None] * np.einsum("dts,sgd->tgd", roots, rng.standard_normal(totals.shape))
    return totals / count


def _plots(genetics: Genetics, rows: pd.Index) -> tuple[pd.Series, float]:
    """The trait in these rows, and its error variance."""
    return genetics.plots["y"].reindex(rows), max(genetics.prediction.variances["residual"], _floor(genetics))


def _cell_means(genetics: Genetics, layout: Layout, rows: pd.Index) -> tuple[pd.Series, float]:
    """The trait's means in the cells of these rows, and the variance of their interaction and error."""
    cell_of_row = layout.design.groupby(["genotype", "environment"], observed=True).ngroup()
    by_cell = genetics.plots["adjusted"].groupby(cell_of_row)
    variances = genetics.prediction.variances
    error = variances.get("genotype:environment", 0) + variances["residual"] / by_cell.size().median()
    return cell_of_row.loc[rows].map(by_cell.mean()), max(error, _floor(genetics))


def _floor(genetics: Genetics) -> float:
    return _LEAST_ERROR * genetics.plots["adjusted"].var()


def joint_model(layout: Layout, fitted: Mapping[str, Genetics]) -> JointModel:
    of_cells = layout.model == "sites"
    shared, rows = layout.shared_model({trait: each.model for trait, each in fitted.items()}, of_cells=of_cells)
    level = "block" if layout.is_the_papers else "environment"
    responses, sd, errors = {}, {}, []
    for number, (trait, each) in enumerate(fitted.items(), start=1):
        y, error = _cell_means(each, layout, rows) if of_cells else _plots(each, rows)
        centred = y - y.groupby(layout.design.loc[rows, level], observed=True).transform("mean")
        sd[trait] = float(centred.std())
        # Rounded, so that a change of units changes no bit, and so no draw.
        responses[f"y{number}"] = (centred / sd[trait]).round(9).to_numpy()
        errors.append(float(f"{error / sd[trait] ** 2:.2g}"))
    data = shared.model.frame.assign(**responses)
    nu = len(fitted) - 1 + _PLOTS_IN_THE_PRIOR
    prior = WishartPrior(np.diag(errors) * _PLOTS_IN_THE_PRIOR / nu, nu)

    names = [*shared.averaged, *(name for name in shared.terms if name not in shared.averaged)]
    terms = [shared.terms[name] for name in names]
    if len(fitted) == 1:
        fixed, residual = replace(shared.model.fixed, response=Name("y1")), Term("units", prior=prior)
        terms = [term.changed(prior=None) for term in terms]
    else:
        factors = [name for name in columns_of(shared.model.fixed.right) if data[name].nunique() > 1]
        by_trait = [("trait", name) for name in factors]
        fixed = mixed.formula(list(responses), *([] if level in factors else ["trait"]), *by_trait)
        residual = Term(Unstructured("trait"), "units", prior=prior)
        terms = [part for term in terms for part in _for_all_traits(term, len(fitted))]
    return JointModel(mixed.model_of(data, fixed, terms, residual), list(shared.averaged.values()), sd)


def _for_all_traits(term: Term, traits: int) -> list[Term]:
    groups = [structure for structure in term.structures if not isinstance(structure, Variance)]
    if "genotype" in term.factors:
        roles = columns_of(term.variance.variables)  # of an interaction that markers relate
        return [term.changed(Unstructured("trait"), *roles, *groups, prior=None)]
    if term.columns is None:
        return [term.changed(Diagonal("trait"), *groups, prior=None)]
    in_one_trait = (Call("at.level", (Name("trait"), float(number))) for number in range(1, traits + 1))
    columns = Call("(", (term.columns,))
    return [term.changed(Identical(Call(":", (only, columns))), *groups, prior=None) for only in in_one_trait]
