"""A model in the terms that MCMCglmm has, or a refusal that names what it lacks."""

from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
from scipy import sparse

from gxebridge.backends.dialects.mcmcglmm_names import has_further_parameters
from gxebridge.errors import UnsupportedError
from gxebridge.models.mixed.kinship import Kinship
from gxebridge.models.mixed.model import MixedModel
from gxebridge.models.mixed.structures.diagonal import Identical
from gxebridge.models.mixed.structures.known import Known
from gxebridge.models.mixed.term import Term
from gxebridge.support.labels import as_factor


@dataclass(frozen=True, eq=False)
class Repeated(Kinship):
    """Unrelated copies of one kinship."""

    original: Kinship = field(kw_only=True)


def for_mcmcglmm(model: MixedModel) -> MixedModel:
    """The same posterior, with its parameters in the same order.

    MCMCglmm relates a factor in every term that has it, and in no interaction. So a related term gets a factor of its
    own where that would be wrong.
    """
    if model.relative_variances is not None:
        raise _refusal("known residual variances")
    for term in (*model.terms, *model.residual):
        _check(model, term)
    frame = model.frame.copy(deep=False)
    terms = tuple(_put(model, term, frame) for term in model.terms)
    residual = tuple(_put(model, term, frame) for term in model.residual)
    return replace(model, frame=frame, terms=terms, residual=residual)


def _put(model: MixedModel, term: Term, frame: pd.DataFrame) -> Term:
    if term.foreign or term.link:  # only MCMCglmm's own syntax makes these
        return term
    return _related(model, term, frame) if term.knowns and term in model.terms else _in_order(term)


def _refusal(what: str) -> UnsupportedError:
    return UnsupportedError(f"MCMCglmm can't fit {what}. The PyMC backend can.")


def _check(model: MixedModel, term: Term) -> None:
    if has_further_parameters(term) or term.within or len(term.knowns) > 1:
        raise _refusal(f"the term {term.whole or term.label}")
    if term.kinship is not None and term.kinship.dependent:
        raise _refusal(f"the singular matrix in {term.label}")
    has_one_variance = term.columns is not None and isinstance(term.variance, Identical)
    is_unrelated = term.groups and not term.knowns and not term.link
    if has_one_variance and is_unrelated and term in model.terms and model.size(term) is not None:
        layout = model.layouts[term]  # MCMCglmm 2.36 miscounts the effects where a group lacks a column
        if len(layout.column) < len(np.unique(layout.column)) * len(np.unique(layout.group)):
            raise UnsupportedError(
                f"MCMCglmm can't fit {term.label}, as some groups have no rows in some columns. For factors, a plain "
                "interaction such as site:genotype is the same model. The PyMC backend fits either."
            )


def _in_order(term: Term, *groups: str | Known) -> Term:
    """With any variance function first."""
    variance = [] if term.columns is None else [term.variance]
    return term.changed(*variance, *(groups or term.factors), spelling=None)


def _related(model: MixedModel, term: Term, frame: pd.DataFrame) -> Term:
    """The frame gets the term's factor, with all the kinship's levels."""
    (known,) = term.knowns
    kinship, name = known.kinship, known.factor
    if len(term.factors) > 1 or (term.columns is not None and isinstance(term.variance, Identical)):
        return _with_a_level_for_each_effect(model, term, frame)
    others = [other for other in (*model.terms, *model.residual) if name in other.members]
    if any(other.kinship is not kinship for other in others if other in model.terms):
        name = f"related{model.terms.index(term) + 1}_{name}"
    frame[name] = as_factor(model.frame[known.factor]).cat.set_categories(kinship.levels, ordered=False)
    return _in_order(term, Known(name, kinship))


def _with_a_level_for_each_effect(model: MixedModel, term: Term, frame: pd.DataFrame) -> Term:
    """MCMCglmm 2.36 crashes on idv() with related groups, so that becomes a plain factor too."""
    design, kinship = model.layouts[term].design, term.kinship
    assert kinship is not None
    is_a_factor = (np.diff(design.indptr) == 1).all() and (design.data == 1).all() and len(frame) == design.shape[0]
    if not is_a_factor or not isinstance(term.variance, Identical):
        raise _refusal(f"kinship in {term.label}")
    copies = design.shape[1] // len(kinship.levels)
    levels = [f"{copy + 1}.{level}" for copy in range(copies) for level in kinship.levels]
    inverse = sparse.csr_array(sparse.kron(sparse.eye_array(copies), kinship.inverse, "csr"))
    name = f"related{model.terms.index(term) + 1}_{term.knowns[0].factor}"
    frame[name] = pd.Categorical.from_codes(design.indices, levels)
    return Term(Known(name, Repeated(levels, given=inverse, original=kinship)), prior=term.prior)
