"""The linear predictor of lmer's or lm's fit, for its own rows or for new ones."""

from collections.abc import Mapping, Sequence
from functools import reduce

import pandas as pd

from gxebridge.backends.dialects import lme4_names
from gxebridge.backends.dialects.lme4_syntax import parse_grouped
from gxebridge.errors import InputError, listing
from gxebridge.mirrors.rstanarm.rows import RowValues, numbers_by_row
from gxebridge.models.design import Evaluator, design_matrix
from gxebridge.models.formula import columns_of
from gxebridge.models.frame import as_table, drop_unused_levels, new_rows
from gxebridge.models.mixed.layout import columns_of_term
from gxebridge.models.mixed.model import OFFSET, MixedModel
from gxebridge.models.mixed.term import Term
from gxebridge.models.rsyntax import Name


def chosen_terms(terms: Sequence[Term], re_form: str | None) -> list[Term]:
    if re_form is None:
        return list(terms)
    if re_form == "NA":
        return []
    if not isinstance(re_form, str) or not re_form.lstrip().startswith("~"):
        raise InputError(f"re_form must be None, 'NA' or a formula such as '~(1 | genotype)', not {re_form!r}.")
    wanted = {term.label for term in parse_grouped(f"y {re_form}", [])[1]}
    labels = [term.label for term in terms]
    if unknown := sorted(wanted.difference(labels)):
        raise InputError(f"re_form has {listing(unknown)}, and the model's group terms are {listing(labels)}.")
    return [term for term in terms if term.label in wanted]


def predicted(
    model: MixedModel,
    fixed: pd.Series,
    effects: Mapping[Term, pd.DataFrame],
    newdata: pd.DataFrame | None = None,
    offset: RowValues = None,
    *,
    allow_new_levels: bool = False,
) -> pd.Series:
    """From the `fixed` effects, and the `effects` of those group terms that are to count."""
    evaluator = _rows(model, list(effects), newdata, offset)
    design = design_matrix(model.fixed, evaluator)
    values = design.values @ fixed.reindex(design.names, fill_value=0).to_numpy() + model.offset_in(evaluator)
    for term, table in effects.items():
        levels = [Evaluator(evaluator.frame).factor(Name(name)).astype(str) for name in term.factors]
        groups = reduce(lambda left, right: left + ":" + right, levels)
        is_new = ~groups.isin(table.index)
        if is_new.any() and not allow_new_levels:
            raise InputError(
                f"{lme4_names.group_label(term)} has levels that the model was not fitted to: "
                f"{listing(groups[is_new].unique())}. Give allow_new_levels=True to take their effects as 0."
            )
        of_rows = table.reindex(groups, fill_value=0).to_numpy()
        values += (columns_of_term(term, evaluator).values * of_rows).sum(axis=1)
    return pd.Series(values, evaluator.frame.index)


def _rows(model: MixedModel, terms: Sequence[Term], newdata: pd.DataFrame | None, offset: RowValues) -> Evaluator:
    wants_offset = newdata is not None and OFFSET in model.frame
    if wants_offset and offset is None:
        raise InputError("The model was fitted with the argument offset, so give the new rows an offset too.")
    if offset is not None and not wants_offset:
        raise InputError("offset is for newdata, and only if the model was fitted with that argument.")
    if newdata is None:
        return model.evaluator
    needed = dict.fromkeys([*columns_of(model.fixed.right), *(name for term in terms for name in term.variables)])
    frame = drop_unused_levels(new_rows(newdata, list(needed)))
    if wants_offset:
        frame[OFFSET] = numbers_by_row(as_table(newdata), offset, "offset")
    return Evaluator(frame, model.frame)
