"""The functions inverseA, rbv and prunePed."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from gxebridge.backends.choice import choose_backend
from gxebridge.backends.pymc import pedigree as native
from gxebridge.backends.r import pedigree as in_r
from gxebridge.errors import InputError, listing
from gxebridge.mirrors.arguments import mirror
from gxebridge.mirrors.mcmcglmm.descent import Descent, Nodes, Source
from gxebridge.mirrors.mcmcglmm.matrices import covariance_matrix
from gxebridge.models.mixed.kinship import from_pedigree
from gxebridge.models.phylogeny import Phylogeny
from gxebridge.models.relationships import labelled_sparse
from gxebridge.results.provenance import Notes
from gxebridge.support.labels import as_factor, label
from gxebridge.support.seeds import choose_seed


@dataclass(frozen=True, eq=False, repr=False)
class _InverseA:
    Ainv: pd.DataFrame
    inbreeding: pd.Series
    dii: pd.Series

    def __repr__(self) -> str:
        return (
            f"Ainv, inbreeding and dii of {len(self.dii):,} individuals; mean inbreeding {self.inbreeding.mean():.3g}"
        )


@mirror
def inverseA(pedigree: Source, nodes: Nodes = "ALL", scale: bool = True, *, backend: str = "auto") -> _InverseA:
    """The inverse of the relationships in a pedigree or a phylogeny, as `MCMCglmm::inverseA` gives it.

    Parameters
    ----------
    pedigree
        Three columns: individual, dam and sire. Unlike in R, parents may come after their offspring or have no row.
        Or a phylogeny: Newick text, a file of that, ape's `phylo` in an rds file, or one from `r_data`.
    nodes
        "ALL", "TIPS" of a phylogeny, or a list of a pedigree's individuals. The others are integrated out.
    scale
        Scale a phylogeny so that its tips are 1 from its root.
    backend
        "r", "pymc" or "auto".

    Returns
    -------
    object
        `Ainv`, a sparse DataFrame; each individual's coefficient of `inbreeding`; and `dii`, its variance of
        Mendelian sampling. All are labelled by individual, with parents before their offspring. For a phylogeny,
        the last two are both the branch lengths.

    Examples
    --------
    >>> parents = {"dam": [None, None, "A", "C"], "sire": [None, None, "B", "B"]}
    >>> pedigree = pd.DataFrame({"tree": ["A", "B", "C", "D"]} | parents)
    >>> gx.inverseA(pedigree, backend="pymc").inbreeding.tolist()
    [0.0, 0.0, 0.0, 0.25]
    """
    descent = Descent.of(pedigree, nodes, scale=bool(scale))
    engine = in_r if choose_backend(backend) == "r" else native
    related = engine.relationships(descent.whole, descent.chosen)
    return _InverseA(
        Ainv=labelled_sparse(related.inverse, descent.chosen_labels, descent.chosen_labels),
        inbreeding=pd.Series(related.inbreeding, descent.labels, name="inbreeding"),
        dii=pd.Series(related.mendelian, descent.labels, name="dii"),
    )


@mirror
def rbv(
    pedigree: Source,
    G: ArrayLike,
    nodes: Nodes = "ALL",
    scale: bool = True,
    ggroups: Sequence[object] | None = None,
    gmeans: ArrayLike | None = None,
    *,
    seed: int | None = None,
    backend: str = "auto",
) -> pd.DataFrame:
    """Simulate breeding values down a pedigree or a phylogeny, as `MCMCglmm::rbv` does.

    Parameters
    ----------
    pedigree, nodes, scale
        As in `inverseA`.
    G
        The genetic variance, or the covariance matrix of several traits.
    ggroups, gmeans
        A genetic group for each row of a pedigree, and the means of the groups, in their order, by trait. An unknown
        parent has the mean of its offspring's group.
    seed
        On R, an ordered pedigree gets the values that follow `set.seed(seed)`.
    backend
        "r", "pymc" or "auto".

    Returns
    -------
    DataFrame
        A row for each individual, with parents before their offspring, and a column for each trait.

    Examples
    --------
    >>> gx.rbv("((a:1,b:1):2,c:3);", np.eye(2), nodes="TIPS", seed=1, backend="pymc").index.tolist()
    ['a', 'b', 'c']
    """
    descent = Descent.of(pedigree, nodes, scale=bool(scale))
    covariance = covariance_matrix("G", G)
    groups = means = None
    if ggroups is not None or gmeans is not None:
        groups = _groups(descent, pedigree, ggroups)
        means = np.asarray(gmeans, dtype=float)
        means = means[:, None] if means.ndim == 1 else means
        shape = (len(groups.categories), len(covariance))
        if means.shape != shape or not np.isfinite(means).all():
            raise InputError(f"gmeans must have a row for each group and a column for each trait: {shape}.")
    engine = in_r if choose_backend(backend) == "r" else native
    values = engine.breeding_values(descent.whole, covariance, groups, means, choose_seed(seed))
    return pd.DataFrame(values, descent.labels).loc[descent.chosen_labels]


def _groups(descent: Descent, pedigree: Source, ggroups: Sequence[object] | None) -> pd.Categorical:
    """In the order of the descent's individuals."""
    if isinstance(descent.whole, Phylogeny) or not isinstance(pedigree, pd.DataFrame):
        raise InputError("Only a pedigree can have genetic groups.")
    groups = as_factor(pd.Series(ggroups))
    if not len(descent.labels) == len(pedigree) == groups.count() == len(groups):
        raise InputError("ggroups must give the group of each row of the pedigree, and every parent must have a row.")
    rows = pd.Index(pedigree.iloc[:, 0].astype(object).map(label)).get_indexer(descent.labels)
    return pd.Categorical(groups.iloc[rows])


@mirror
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
