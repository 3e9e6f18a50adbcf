"""The function inverseA."""

from dataclasses import dataclass

import pandas as pd

from gxebridge.backends.choice import choose_backend
from gxebridge.backends.pymc import pedigree as native
from gxebridge.backends.r import pedigree as in_r
from gxebridge.models.mixed.kinship import from_pedigree
from gxebridge.models.relationships import labelled_sparse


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
