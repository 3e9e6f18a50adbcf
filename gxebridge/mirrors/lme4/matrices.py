"""The design matrix of a formula."""

import pandas as pd

from gxebridge.errors import InputError
from gxebridge.mirrors.arguments import mirror
from gxebridge.models.design import Evaluator, design_matrix
from gxebridge.models.formula import columns_of, parse_formula
from gxebridge.models.frame import as_table, is_factor, model_frame
from gxebridge.models.rsyntax import Name
from gxebridge.support.labels import label

_NO_RESPONSE = "(response)"


@mirror
def model_matrix(object: str, data: pd.DataFrame) -> pd.DataFrame:
    """The columns that a formula makes of the data, as R's `model.matrix` gives them.

    As in R, incomplete rows are left out, and a Categorical's unused levels get columns of zeros.

    Parameters
    ----------
    object
        An R formula without group terms, such as "~ 0 + variety". It may have a response.
    data
        A row for each observation, with the columns that the formula names.

    Returns
    -------
    pandas.DataFrame
        With R's default contrasts, and its names for the columns.

    Examples
    --------
    >>> list(gx.lme4.model_matrix("~ variety", gx.examples.oats().data))
    ['(Intercept)', 'varietyMarvellous', 'varietyVictory']
    """
    if not isinstance(object, str):
        raise InputError(f"model_matrix takes a formula as text, such as '~ variety', not a {type(object).__name__}.")
    table = as_table(data)
    is_one_sided = object.lstrip().startswith("~")
    formula = parse_formula(f"`{_NO_RESPONSE}` {object}" if is_one_sided else object, list(table.columns))
    frame = model_frame(table, columns_of(formula.right if is_one_sided else formula.tree))
    is_complete = frame.notna().all(axis=1)
    for name in frame:
        if is_factor(table[name]):
            frame[name] = frame[name].cat.set_categories([label(level) for level in table[name].cat.categories])
        elif is_factor(frame[name]) and any(Name(name) in term for term in formula.terms):
            frame[name] = frame[name].where(is_complete).cat.remove_unused_categories()
    complete = frame[is_complete]
    # As in R, centres, scales and a factor's levels come from all the rows, but those of text from the complete ones.
    design = design_matrix(formula, Evaluator(complete, frame))
    return pd.DataFrame(design.values, complete.index, design.names)
