"""Relationships between the levels of a random factor, from a pedigree or from the user's inverse matrix."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import linalg, sparse
from scipy.sparse.linalg import SuperLU, splu

from gxebridge.errors import InputError, listing
from gxebridge.numerics.inbreeding import own_and_mendelian
from gxebridge.support.labels import is_unknown_parent, label

_DENSE = 0.25  # the share of entries from which a matrix is kept whole
# As shares of a matrix's largest eigenvalue, or of its largest entry.
_ROUNDING = 1e-4  # a negative one that a file's few decimals explain
_NEGLIGIBLE = 1e-10
_NOISE = 1e-13


@dataclass(frozen=True, eq=False)
class Spectrum:
    """The kinship of some levels, U·diag(values)·Uᵀ with the `vectors` U, and the other levels given those.

    Given Uᵀu, the others' effects have the mean slopes·Uᵀu, and the covariance whose root is `root_of_the_rest`.
    """

    values: np.ndarray
    vectors: np.ndarray
    slopes: np.ndarray
    root_of_the_rest: np.ndarray


@dataclass(frozen=True, eq=False)
class Kinship:
    """Either `parents` (positions in `levels`, −1 if unknown; parents come first) or the `given` inverse.

    Where the matrix is singular, the effects of some `dependent` levels are exact `combinations` of the others'.
    """

    levels: list[str]
    parents: np.ndarray | None = None
    given: sparse.csr_array | np.ndarray | None = None
    dependent: tuple[str, ...] = ()
    combinations: np.ndarray | None = None  # dependent × levels
    _spectra: dict[bytes, Spectrum] = field(default_factory=dict)  # the last one, as refits often need it again

    @property
    def is_dense(self) -> bool:
        return isinstance(self.given, np.ndarray)

    @property
    def every_level(self) -> list[str]:
        return [*self.levels, *self.dependent]

    @cached_property
    def expansion(self) -> sparse.csr_array:
        """Takes the effects of `levels` to those of `every_level`."""
        own = sparse.eye_array(len(self.levels), format="csr")
        return own if self.combinations is None else sparse.vstack([own, sparse.csr_array(self.combinations)], "csr")

    @cached_property
    def log_determinant(self) -> float:
        """Of the kinship of `levels`."""
        if self.parents is not None:
            return float(np.log(self.own_and_mendelian[1]).sum())
        return -float(np.log(_pivots(self.given if self.is_dense else self.inverse)).sum())

    @cached_property
    def inverse(self) -> sparse.csr_array:
        if self.parents is None:
            return sparse.csr_array(self.given)
        step = _less_the_parents(self.parents)
        return sparse.csr_array(step.T @ sparse.diags_array(1 / self.own_and_mendelian[1]) @ step)

    @cached_property
    def own_and_mendelian(self) -> tuple[np.ndarray, np.ndarray]:
        """Of a pedigree: the diagonals of its kinship A, and of D in A⁻¹ = (I − P)ᵀD⁻¹(I − P) (Henderson 1976)."""
        return own_and_mendelian(np.ascontiguousarray(self.parents, dtype=np.int64))

    @cached_property
    def inverse_root(self) -> sparse.csr_array | np.ndarray:
        """A square matrix that, times its transpose, is the `inverse`."""
        if isinstance(self.given, np.ndarray):
            return np.linalg.cholesky(self.given)
        if self.parents is None:
            factors = _factorised(self.inverse)
            return sparse.csr_array(factors.L * np.sqrt(factors.U.diagonal()))[factors.perm_r]
        return sparse.csr_array(_less_the_parents(self.parents).T * self.own_and_mendelian[1] ** -0.5)

    @cached_property
    def root(self) -> np.ndarray:
        """A dense matrix that, times its transpose, is the kinship."""
        inverse = self.given if isinstance(self.given, np.ndarray) else self.inverse.toarray()
        return linalg.solve_triangular(linalg.cholesky(inverse), np.eye(len(inverse)))

    @cached_property
    def mean_variance(self) -> float:
        if self.parents is not None:
            return float(self.own_and_mendelian[0].mean())
        return float((self.root**2).sum() / len(self.levels))

    @cached_property
    def is_of_a_pedigree(self) -> bool:
        """Its least related pair is exactly unrelated, which no matrix from markers has."""
        return self.parents is not None or bool(abs((self.root @ self.root.T).min()) < 1e-6 * self.mean_variance)

    def spectrum(self, positions: np.ndarray) -> Spectrum:
        """Of a dense kinship, for the levels at these ascending positions."""
        key = positions.tobytes()
        spectrum = self._spectra.get(key) or _spectrum(np.asarray(self.given), positions)
        self._spectra.clear()
        self._spectra[key] = spectrum
        return spectrum

    def plain(self) -> dict[str, Any]:
        if self.parents is not None:
            return {"levels": self.levels, "parents": self.parents.tolist()}
        singular = {"dependent": list(self.dependent), "combinations": self.combinations} if self.dependent else {}
        if self.is_dense:
            return {"levels": self.levels, "inverse": self.given} | singular
        entries = self.inverse.tocoo()
        return {"levels": self.levels, "entries": [entries.data, *entries.coords]} | singular

    @classmethod
    def from_plain(cls, stored: dict[str, Any]) -> "Kinship":
        if "parents" in stored:
            return cls(stored["levels"], np.array(stored["parents"]))
        if "inverse" in stored:
            inverse = np.asarray(stored["inverse"])
        else:
            values, *places = stored["entries"]
            inverse = _dense_if_full(sparse.csr_array((values, places)))
        combinations = np.asarray(stored["combinations"]) if "combinations" in stored else None
        return cls(stored["levels"], None, inverse, tuple(stored.get("dependent", ())), combinations)


def _spectrum(inverse: np.ndarray, kept: np.ndarray) -> Spectrum:
    rest = np.setdiff1d(np.arange(len(inverse)), kept)
    precision, slopes, root = inverse, np.empty((0, len(kept))), np.empty((0, 0))
    if len(rest):
        root = linalg.solve_triangular(linalg.cholesky(inverse[np.ix_(rest, rest)]), np.eye(len(rest)))
        explained = root.T @ inverse[np.ix_(rest, kept)]
        precision = inverse[np.ix_(kept, kept)] - explained.T @ explained
        slopes = -root @ explained
    precisions, vectors = np.linalg.eigh(precision)
    return Spectrum(1 / precisions, vectors, slopes @ vectors, root)


def _dense_if_full(matrix: sparse.csr_array | np.ndarray) -> sparse.csr_array | np.ndarray:
    entries = np.count_nonzero(matrix) if isinstance(matrix, np.ndarray) else matrix.nnz
    if entries < _DENSE * matrix.shape[0] ** 2:
        return sparse.csr_array(matrix)
    return matrix if isinstance(matrix, np.ndarray) else matrix.toarray()


def from_pedigree(pedigree: Any) -> Kinship:
    """Three columns: individual, dam, sire. Rows may be in any order, and parents without a row are founders."""
    if not isinstance(pedigree, pd.DataFrame) or pedigree.shape[1] != 3 or pedigree.empty:
        raise InputError("pedigree must be a DataFrame of three columns: individual, dam and sire.")
    rows = [[None if pd.isna(v) else label(v) for v in row] for row in pedigree.astype(object).itertuples(index=False)]
    names = pd.Index([row[0] for row in rows], dtype=object)
    if names.isna().any():
        raise InputError(
            f"The pedigree has no individual in rows {listing(pedigree.index[names.isna()], quote=False)}."
        )
    if names.has_duplicates:
        raise InputError(f"The pedigree lists {listing(names[names.duplicated()].unique())} more than once.")
    family: dict[Any, list[Any]] = {
        name: [
            None if parent is None or (is_unknown_parent(parent) and parent not in names) else parent
            for parent in parents
        ]
        for name, *parents in rows
    }
    founders = [parent for pair in family.values() for parent in pair if parent is not None and parent not in family]
    family = {founder: [None, None] for founder in founders} | family
    position: dict[str, int] = {}
    for start in family:
        path = [] if start in position else [start]
        while path:
            waiting = [parent for parent in family[path[-1]] if parent is not None and parent not in position]
            if not waiting:
                position[path.pop()] = len(position)
            elif waiting[0] in path:
                loop = " ← ".join(map(repr, [*path[path.index(waiting[0]) :], waiting[0]]))
                raise InputError(f"The pedigree has a loop, in which an individual is its own ancestor: {loop}.")
            else:
                path.append(waiting[0])
    return Kinship(
        list(position), np.array([[position.get(parent, -1) for parent in family[name]] for name in position])
    )


def _less_the_parents(parents: np.ndarray) -> sparse.csr_array:
    """I − P, which takes half of each known parent's effect from its offspring's."""
    size = len(parents)
    child, side = np.nonzero(parents >= 0)
    halves = sparse.csr_array((np.full(len(child), 0.5), (child, parents[child, side])), (size, size))
    return sparse.eye_array(size) - halves


def _labelled(what: str, given: Any) -> tuple[sparse.csr_array | np.ndarray, list[str]]:
    """From a labelled DataFrame, or a pair of a dense or sparse matrix and its labels."""
    if isinstance(given, pd.DataFrame):
        given = given.rename(index=label, columns=label)
        if given.index.is_unique and sorted(given.index) == sorted(given.columns):
            given = given[given.index]
        elif list(given.columns) != [str(i) for i in range(len(given))]:
            raise InputError(f"The rows and columns of {what} must carry the same labels, once each.")
        is_sparse = all(isinstance(kind, pd.SparseDtype) and kind.fill_value == 0 for kind in given.dtypes)
        given = (given.sparse.to_coo() if is_sparse and given.size else given.to_numpy(), given.index)
    if not isinstance(given, tuple) or len(given) != 2:
        raise InputError(f"{what} must be a DataFrame labelled by level, or a pair (matrix, levels).")
    levels = [label(level) for level in given[1]]
    try:
        matrix = sparse.csr_array(given[0], dtype=float) if sparse.issparse(given[0]) else np.array(given[0], float)
    except (TypeError, ValueError) as error:
        raise InputError(f"{what} must be a matrix of numbers: {error}") from error
    if matrix.shape != (len(set(levels)),) * 2 or len(levels) != matrix.shape[0] or not np.isfinite(matrix.sum()):
        raise InputError(f"{what} must be a square matrix of finite numbers, with one distinct label per row.")
    return _dense_if_full(matrix), levels


def from_matrix(what: str, given: Any) -> Kinship:
    """From the relationships themselves, which may be singular."""
    matrix, labels = _labelled(what, given)
    matrix = matrix if isinstance(matrix, np.ndarray) else matrix.toarray()
    largest = np.abs(matrix).max()
    if np.abs(matrix - matrix.T).max() > 1e-6 * largest:
        raise InputError(f"{what} must be symmetric. Give both of its triangles.")
    variances, axes = np.linalg.eigh(matrix)
    if variances[0] < -_ROUNDING * variances[-1] or variances[-1] <= 0:
        raise InputError(
            f"{what} is no covariance matrix: it has the negative eigenvalue {variances[0]:.3g}. Work it out again "
            "from the markers, as gx.kinship does."
        )
    is_real = variances > max(_NEGLIGIBLE * variances[-1], -2 * variances[0])
    root = axes[:, is_real] * np.sqrt(variances[is_real])
    order = np.arange(len(root)) if is_real.all() else linalg.qr(root.T, mode="r", pivoting=True)[1]
    kept, dependent = np.sort(order[: root.shape[1]]), np.sort(order[root.shape[1] :])
    inverse_root = np.linalg.inv(root[kept])
    inverse = inverse_root.T @ inverse_root
    inverse[np.abs(inverse) < _NOISE * np.abs(inverse).max()] = 0  # so a pedigree's is sparse again
    return Kinship(
        [labels[place] for place in kept],
        given=_dense_if_full(inverse),
        dependent=tuple(labels[place] for place in dependent),
        combinations=root[dependent] @ inverse_root if len(dependent) else None,
    )


def from_inverse(name: str, given: Any) -> Kinship:
    what = f"ginverse[{name!r}]"
    matrix, levels = _labelled(what, given)
    if abs(matrix - matrix.T).max() > 1e-6 * abs(matrix).max() or not _positive_definite(matrix):
        raise InputError(
            f"The kinship matrix {what} is not symmetric and positive definite. It must be the inverse of the "
            "relationship matrix; if that is singular, add a little (0.01, say) to its diagonal before inverting."
        )
    return Kinship(levels, given=matrix)


def _factorised(matrix: sparse.csr_array) -> SuperLU:
    return splu(matrix.tocsc(), "MMD_AT_PLUS_A", diag_pivot_thresh=0, options={"SymmetricMode": True})


def _pivots(matrix: Any) -> np.ndarray:
    if isinstance(matrix, np.ndarray):
        return np.linalg.cholesky(matrix).diagonal() ** 2
    factors = _factorised(matrix)
    return factors.U.diagonal() * np.array_equal(factors.perm_r, factors.perm_c)


def _positive_definite(matrix: sparse.csr_array | np.ndarray) -> bool:
    try:
        return bool(_pivots(matrix).min() > 1e-12 * matrix.diagonal().max())
    except (RuntimeError, np.linalg.LinAlgError):
        return False
