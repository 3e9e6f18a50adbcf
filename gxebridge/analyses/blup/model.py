"""The mixed model that REML fits to one trait."""

from collections.abc import Sequence

import pandas as pd

from gxebridge.models.formula import parse_formula
from gxebridge.models.mixed.model import MixedModel
from gxebridge.models.mixed.term import Term

_TERMS = {
    "plot": Term("genotype", "replicate", alias="plot"),
    "interaction": Term("genotype", "replicate", alias="interaction"),
    "subblock": Term("subblock"),
}


def reml_model(plots: pd.DataFrame, components: Sequence[str]) -> MixedModel:
    """Blocks are fixed. Genotypes are random, and so are the other variance `components`."""
    terms = (Term("genotype"), *(_TERMS[name] for name in components))
    cells = pd.Categorical(plots.groupby(["genotype", "replicate"], observed=True).ngroup())
    frame = plots.assign(**{term.alias: cells for term in terms if term.alias})
    return MixedModel(frame, parse_formula("y ~ 0 + block", []), terms)
