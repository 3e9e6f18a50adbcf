"""The model of Piza et al. (2023), Agronomy 13:2033, for one field that may be harvested several times."""

from collections.abc import Collection

import pandas as pd

from gxebridge.models.formula import parse_formula
from gxebridge.models.mixed.model import MixedModel
from gxebridge.models.mixed.term import Term
from gxebridge.models.prediction import GeneticModel


def papers_model(plots: pd.DataFrame, components: Collection[str]) -> GeneticModel:
    """Harvest × block is fixed. Genotypes are random, and so are the `components`: "plot" and "subblock"."""
    possible = {"plot": Term("genotype", "replicate", alias="plot"), "subblock": Term("subblock")}
    terms = {"genotype": Term("genotype")} | {name: term for name, term in possible.items() if name in components}
    frame = plots.assign(plot=pd.Categorical(plots.groupby(["genotype", "replicate"], observed=True).ngroup()))
    model = MixedModel(frame, parse_formula("y ~ 0 + block", []), tuple(terms.values()))
    return GeneticModel(model, terms, {"genotype": 1}, plots["genotype"].cat.categories)
