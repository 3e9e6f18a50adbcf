"""The names and the order that MCMCglmm gives to a model's parameters. A structure that it lacks follows its manner."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from gxebridge.models.mixed.assembly import covariance_of
from gxebridge.models.mixed.layout import Layout
from gxebridge.models.mixed.model import MixedModel
from gxebridge.models.mixed.priors import PooledPrior
from gxebridge.models.mixed.structures.base import Grouping, Link
from gxebridge.models.mixed.structures.diagonal import Diagonal, Identical
from gxebridge.models.mixed.structures.links import Roles
from gxebridge.models.mixed.structures.unstructured import Unstructured
from gxebridge.models.mixed.term import Term
from gxebridge.models.rsyntax import deparse, r_name


def distinct_names(names: Sequence[str]) -> list[str]:
    """R can give two parameters one name: a slope and a variance of `year`, say. The later ones get #2, #3, …"""
    seen: Counter[str] = Counter()
    distinct = []
    for name in names:
        seen[name] += 1
        distinct.append(name if seen[name] == 1 else f"{name}#{seen[name]}")
    return distinct


def has_further_parameters(term: Term) -> bool:
    """Beyond the variances and covariances of its columns, which are all that MCMCglmm knows."""
    is_plain = isinstance(term.variance, Diagonal | Unstructured) and not isinstance(term.prior, PooledPrior)
    return bool(term.correlations) or not is_plain


def _group(term: Term) -> str:
    if not term.groups:
        return ""
    if term.link:
        return "+".join(map(r_name, term.members))
    groupings = [term.alias] if term.alias else [own for own in term.structures if isinstance(own, Grouping)]
    return Term(*groupings, within=term.within, levels=term.levels).label


def variances_of(model: MixedModel, term: Term) -> list[str]:
    """A name for each number in the term's value."""
    columns, group = model.columns(term).names, _group(term)
    if isinstance(term.link, Roles):
        names = [f"{row}.{column}" for column in columns for row in columns]
    elif term.columns is None:
        names = [group]
    elif isinstance(term.variance, Identical):
        formula = deparse(term.columns, lambda name: r_name(name).replace(" ", "\0"))
        formula = formula.replace(" ", "").replace("\0", " ")  # R takes out the spaces, which we spare within names
        names = [f"{formula}.{group}"]
    elif isinstance(term.variance, Diagonal):
        names = [f"{column}.{group}" for column in columns]
    elif isinstance(term.variance, Unstructured):
        names = [f"{row}:{column}.{group}" for column in columns for row in columns]
    else:
        names = [f"{parameter}.{group}" for parameter in term.variance.parameters(columns)]
    further = covariance_of(model, term).own_parameters() if has_further_parameters(term) else []
    return [*names, *(f"{parameter}.{group}" for parameter in further)]


def variances(model: MixedModel) -> list[str]:
    def of(terms: Sequence[Term]) -> list[str]:
        return [name for term in terms for name in variances_of(model, term)]

    known = [] if model.error_variances is None else ["sqrt(mev):sqrt(mev).meta"]
    if model.joined:
        columns = [
            f"{column}.{_group(term)}" if column else _group(term)
            for term in model.joined
            for column in model.columns(term).names
        ]
        shared = [f"{row}:{column}" for column in columns for row in columns]
        return [*of(model.terms[:-1]), *known, *shared, *of(model.residual[1:])]
    return [*of(model.terms), *known, *of(model.residual)]


def _of_linked(layout: Layout, link: Link) -> list[str]:
    """An effect is named after its member or, where the members share it, after the first."""
    members = list(map(r_name, link.members))
    prefixes = []
    for number, column in enumerate(layout.columns.names):
        member = members[0]
        if isinstance(link, Roles):
            member = members[number % len(members)]
            column = column[len(member) + 1 :]
        prefixes.append(f"{column}.{member}" if column else member)
    return [f"{prefix}.{level}" for prefix in prefixes for level in layout.axes[link.members[0]].labels]


def effects_of(layout: Layout) -> list[str]:
    if layout.term.link:
        return _of_linked(layout, layout.term.link)
    group = _group(layout.term)
    columns = np.array(layout.term.variance.effect_columns(layout.columns.names))[
        layout.column[: layout.count]
    ].tolist()
    if not group:
        return [f"{column}.NA.1" for column in columns]
    pairs = zip(columns, layout.levels[: layout.count].to_numpy().tolist(), strict=True)
    return [".".join([column, group, *levels] if column else [group, *levels]) for column, levels in pairs]


def known_errors(model: MixedModel) -> list[str]:
    """A standard normal effect for each row that has a known error variance."""
    if model.error_variances is None:
        return []
    return [f"sqrt(mev).meta.{row}" for row in np.flatnonzero(model.error_variances) + 1]


def effects(model: MixedModel) -> list[str]:
    """The random ones."""
    return [*(name for layout in model.layouts.values() for name in effects_of(layout)), *known_errors(model)]


def cutpoints(model: MixedModel) -> list[str]:
    return [
        f"cutpoint.trait{r_name(trait)}.{number + 1}"
        for trait, family in zip(model.traits, model.latent_responses, strict=False)
        for number in range(len(family.start.cutpoints) if family else 0)
    ]


def latent_values(model: MixedModel) -> list[str]:
    """R gives them no names. They come trait after trait."""
    return [f"Liab.{row + 1}" for row in range(len(model.response))]
