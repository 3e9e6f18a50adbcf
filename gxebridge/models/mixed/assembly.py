"""From a Gaussian MCMCglmm model to its matrices, with the effects in R's order and under R's names."""

from collections.abc import Collection
from dataclasses import dataclass
from itertools import compress

import numpy as np
import pandas as pd
from scipy import linalg, sparse

from gxebridge.errors import InputError, UnsupportedError, listing
from gxebridge.models.design import Columns, Evaluator
from gxebridge.models.mixed.model import MixedModel
from gxebridge.models.mixed.system import RandomEffects, Residuals, Structure, System
from gxebridge.models.mixed.terms import VarianceTerm
from gxebridge.models.rsyntax import Name, r_name

_FLAT_VARIANCE = 1e10


def unsupported(feature: str) -> UnsupportedError:
    return UnsupportedError(f"The PyMC backend does not support {feature}. Use backend='r'.")


def check_supported(model: MixedModel) -> None:
    if not model.is_gaussian:
        raise unsupported(f"the family {next(name for name in model.families if name != 'gaussian')!r}")
    for term in (*model.random, *model.residual):
        if term.linking or term.function not in (None, "us", "idh"):
            raise unsupported(f"{term.linking or term.function}(), in the term {term.label}")
        if not term.groups:
            raise unsupported(f"a variance function without a grouping factor, as in {term.label}")
        if set(term.groups) & set(model.kinships) and term in model.residual:
            raise unsupported(f"kinship in the residual term {term.label}")


def assemble(model: MixedModel) -> System:
    check_supported(model)
    seen = ~np.isnan(model.response)
    # Each row's variance is that of its own trait.
    spread = np.repeat(np.nanvar(model.response.reshape(len(model.traits), -1), axis=1, ddof=1), len(model.frame))
    design, kept = model.full_design, model.estimable
    mean, covariance = np.zeros(kept.sum()), _FLAT_VARIANCE * np.eye(kept.sum())
    if "B" in model.prior:
        mean, covariance = np.array(model.prior["B"]["mu"]), np.array(model.prior["B"]["V"])
        if len(mean) > kept.sum():
            mean, covariance = mean[kept], covariance[np.ix_(kept, kept)]
    random = []
    for term in model.random:
        own, structure = (
            random_design(term, model.evaluator, model.kinships),
            _structure(term, model.inside(term), spread),
        )
        columns = np.array([column for column, _ in own.keys], dtype=int)
        random.append(RandomEffects(structure, own.z[seen], columns, own.names, model.kinships.get(term.groups[0])))
    return System(
        model.response[seen],
        design.values[np.ix_(seen, kept)],
        list(compress(design.names, kept)),
        mean,
        linalg.cho_solve(linalg.cho_factor(covariance), np.eye(len(mean))),
        random,
        _residuals(model, seen, spread),
    )


def _groups(factors: list[pd.Series]) -> tuple[np.ndarray, list[tuple[str, ...]]]:
    """Each row's group, and the groups' levels. The first factor changes fastest."""
    if len(factors) == 1:
        return factors[0].cat.codes.to_numpy(dtype=np.int64), [(level,) for level in factors[0].cat.categories.tolist()]
    codes = np.zeros(len(factors[0]), dtype=np.int64)
    for factor in reversed(factors):
        _, first, codes = np.unique(
            codes * len(factor.cat.categories) + factor.cat.codes.to_numpy(), return_index=True, return_inverse=True
        )
    return codes, list(zip(*(factor.iloc[first].tolist() for factor in factors), strict=True))


@dataclass(frozen=True, eq=False)
class RandomDesign:
    z: sparse.csr_array
    keys: list[tuple[int, tuple[str, ...]]]  # each effect's column and levels, which unlike names never coincide
    names: list[str]

    def in_columns_of(self, fitted: "RandomDesign", remedy: str) -> sparse.csr_array:
        """These rows' Z for the effects of a fitted model."""
        position = {key: i for i, key in enumerate(fitted.keys)}
        places = np.array([position.get(key, -1) for key in self.keys], dtype=int)[self.z.indices]
        if (places < 0).any():
            unseen = listing(self.names[i] for i in np.unique(self.z.indices[places < 0]))
            raise InputError(f"The model was not fitted to the effects {unseen}. {remedy}")
        return sparse.csr_array((self.z.data, places, self.z.indptr), (self.z.shape[0], len(fitted.keys)))


def random_design(term: VarianceTerm, evaluator: Evaluator, related: Collection[str] = ()) -> RandomDesign:
    """Independent effects exist only where there are rows; those of a `related` factor, at all its levels."""
    inside = term.columns(evaluator)
    codes, labels = _groups([evaluator.factor(Name(name)) for name in term.groups])
    rows, columns = np.nonzero(inside.values)
    places = columns * len(labels) + codes[rows]
    effects = np.unique(places)
    if term.groups[0] in related:
        effects = np.arange(len(inside.names) * len(labels))
    elif term.function == "us":
        effects = (np.arange(len(inside.names))[:, None] * len(labels) + np.unique(codes[rows])).ravel()
    entries = (inside.values[rows, columns], (rows, np.searchsorted(effects, places)))
    stems = [f"{name}{'.' if name else ''}{':'.join(map(r_name, term.groups))}" for name in inside.names]
    keys = [(effect // len(labels), labels[effect % len(labels)]) for effect in effects.tolist()]
    names = [".".join((stems[column], *levels)) for column, levels in keys]
    return RandomDesign(sparse.csr_array(entries, (len(codes), len(effects))), keys, names)


def _structure(term: VarianceTerm, inside: Columns, spread: np.ndarray) -> Structure:
    group, squares = ":".join(map(r_name, term.groups)), inside.values**2
    if term.function == "us":
        names = [f"{a}:{b}.{group}" for b in inside.names for a in inside.names]
    else:
        names = [f"{name}.{group}" if name else group for name in inside.names]
    used = squares.any(axis=0)
    scale = np.full(len(used), spread.mean())
    scale[used] = spread @ (squares > 0)[:, used] / squares.sum(axis=0)[used]
    return Structure(term.label, len(used), term.function == "us" and len(used) > 1, names, scale)


def _residuals(model: MixedModel, seen: np.ndarray, spread: np.ndarray) -> list[Residuals]:
    units = pd.Series(pd.Categorical(np.arange(len(seen)) % len(model.frame)))
    position, covered, found = np.where(seen, np.cumsum(seen) - 1, -1), np.zeros(len(seen)), []
    for term in model.residual:
        inside = model.inside(term)
        if not np.isin(inside.values, (0, 1)).all():
            raise unsupported(f"a covariate in the residual term {term.label}")
        codes, labels = _groups([units if n == "units" else model.evaluator.factor(Name(n)) for n in term.groups])
        rows, columns = np.nonzero(inside.values)
        if len(np.unique(columns * len(labels) + codes[rows])) < len(rows):
            raise InputError(
                f"In rcov, {term.label} gives several observations the same residual. With several traits, write "
                "~us(trait):units or ~idh(trait):units."
            )
        places = np.full((len(labels), len(inside.names)), -1)
        places[codes[rows], columns] = position[rows]
        covered += inside.values.sum(axis=1)
        found.append(Residuals(_structure(term, inside, spread), places[(places >= 0).any(axis=1)]))
    if (covered != 1).any():
        raise InputError(
            f"rcov must give every observation one residual, but {(covered != 1).sum()} get none or several."
        )
    return found
