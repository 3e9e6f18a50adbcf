"""The order and the names that lme4 and rstanarm give to group terms and their effects."""

from collections import Counter
from typing import Any

import numpy as np

from gxebridge.errors import InputError
from gxebridge.models.mixed.layout import Layout
from gxebridge.models.mixed.model import MixedModel
from gxebridge.models.mixed.term import Term


def group_label(term: Term) -> str:
    return Term(*term.factors).label


def in_order(model: MixedModel) -> list[Term]:
    """The terms with the most groups come first."""
    sizes = np.array([len(np.unique(model.layouts[term].group)) for term in model.terms])
    if (np.diff(sizes) <= 0).all():
        return list(model.terms)
    return [model.terms[place] for place in np.argsort(sizes, kind="stable")[::-1]]


def effects(layout: Layout) -> list[str]:
    """In the layout's order."""
    label = group_label(layout.term)
    names = [f"b[{column} {label}:{':'.join(levels)}]" for column, levels in layout.keys]
    twice = [name for name, count in Counter(names).items() if count > 1]
    if twice:
        raise InputError(f"Two groups of {label} would have the effect {twice[0]!r}. Rename one.")
    return names


def effect_order(layout: Layout) -> np.ndarray:
    """Group by group, with the last factor changing fastest."""
    return np.lexsort((layout.column, *layout.groups.codes[layout.group].T[::-1]))


def covariance_names(model: MixedModel, term: Term) -> np.ndarray:
    """(columns, columns). rstanarm keeps only those whose first place is the earlier."""
    columns, group = model.columns(term).names, group_label(term)
    return np.array([[f"Sigma[{group}:{row},{column}]" for row in columns] for column in columns])


def lower_triangle(model: MixedModel, term: Term, value: Any) -> dict[str, Any]:
    """The cells of a term's covariance over draws, column by column."""
    size = len(model.columns(term).names)
    names = covariance_names(model, term)
    if size == 1:
        return {str(names[0, 0]): value[:, 0]}
    return {str(names[j, i]): value[:, i, j] for j in range(size) for i in range(j, size)}
