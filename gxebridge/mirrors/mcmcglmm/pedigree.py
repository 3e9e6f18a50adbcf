"""The functions inverseA and prunePed."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from gxebridge.backends.choice import choose_backend
from gxebridge.backends.pymc import pedigree as native
from gxebridge.backends.r import pedigree as in_r
from gxebridge.errors import InputError, listing
from gxebridge.models.mixed.kinship import from_pedigree
from gxebridge.models.relationships import labelled_sparse
from gxebridge.results.provenance import Notes
from gxebridge.support.labels import label


@dataclass(frozen=True, eq=False, repr=False)
class _InverseA:
    Ainv: pd.DataFrame
    inbreeding: pd.Series
    dii: pd.Series

    def __repr__(self) -> str:
        return (
            f"Ainv, inbreeding and dii of {len(self.dii):,} individuals; mean inbreeding {self.inbreeding.mean():.3g}"
        )


def inverseA(pedigree: pd.DataFrame, *, backend: str = "auto") -> _InverseA:
    """The inverse of a pedigree's additive relationship matrix, as `MCMCglmm::inverseA` gives it.

    Parameters
    ----------
    pedigree
        Three columns: individual, dam and sire. Unlike in R, parents may come after their offspring or have no row.
    backend
        "r", "pymc" or "auto".

    Returns
    -------
    object
        `Ainv`, a sparse DataFrame; each individual's coefficient of `inbreeding`; and `dii`, its variance of
        Mendelian sampling. All are labelled by individual, with parents before their offspring.

    Examples
    --------
    >>> parents = {"dam": [None, None, "A", "C"], "sire": [None, None, "B", "B"]}
    >>> pedigree = pd.DataFrame({"tree": ["A", "B", "C", "D"]} | parents)
    >>> gx.inverseA(pedigree, backend="pymc").inbreeding.tolist()
    [0.0, 0.0, 0.0, 0.25]
    """
    kinship = from_pedigree(pedigree)
    engine = in_r if choose_backend(backend) == "r" else native
    related = engine.relationships(kinship)
    return _InverseA(
        Ainv=labelled_sparse(related.inverse, kinship.levels, kinship.levels),
        inbreeding=pd.Series(related.inbreeding, kinship.levels, name="inbreeding"),
        dii=pd.Series(related.mendelian, kinship.levels, name="dii"),
    )


def prunePed(
    pedigree: pd.DataFrame, keep: Iterable[object], make_base: bool = False, *, backend: str = "auto"
) -> pd.DataFrame:
    """The rows of some individuals and of their ancestors, as `MCMCglmm::prunePed` gives them.

    Parameters
    ----------
    pedigree
        Its first three columns are individual, dam and sire.
    keep
        The individuals that have records. Any that the pedigree lacks are named in a warning.
    make_base
        Also drop the ancestors that link no two of those. Their offspring get a missing parent.
    backend
        "r", "pymc" or "auto".

    Returns
    -------
    DataFrame
        The rows that stay, in their order and with all their columns.

    Examples
    --------
    >>> parents = {"dam": [None, None, "A", "A"], "sire": [None, None, "B", None]}
    >>> pedigree = pd.DataFrame({"tree": ["A", "B", "C", "D"]} | parents)
    >>> gx.prunePed(pedigree, ["D"], backend="pymc")["tree"].tolist()
    ['A', 'D']
    """
    kinship = from_pedigree(pedigree.iloc[:, :3] if isinstance(pedigree, pd.DataFrame) else pedigree)
    assert kinship.parents is not None
    individuals = pd.Index(kinship.levels)
    named = pd.Series(list(keep) if pd.api.types.is_list_like(keep) else [keep], dtype=object)
    wanted = pd.Index(named.dropna().map(label)).unique()
    is_wanted = individuals.isin(wanted)
    if not is_wanted.any():
        raise InputError(f"The pedigree has none of the individuals in keep: {listing(wanted)}.")
    if len(absent := wanted.difference(individuals)):
        Notes().warn(f"The pedigree lacks these individuals of keep: {listing(absent)}.")
    engine = in_r if choose_backend(backend) == "r" else native
    stays = engine.needed(kinship.parents, is_wanted, make_base=bool(make_base))
    places = individuals.get_indexer(pedigree.iloc[:, 0].astype(object).map(label))
    pruned = pedigree[stays[places]].copy()
    is_dropped = np.append(~stays, False)[kinship.parents[places[stays[places]]]]  # an unknown parent is at −1
    for column, dropped in zip(pruned.columns[1:3], is_dropped.T, strict=True):
        pruned[column] = pruned[column].mask(dropped)
    return pruned
