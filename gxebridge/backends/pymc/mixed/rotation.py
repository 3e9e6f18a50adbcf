"""Make related lines independent, by turning the data to the eigenvectors of their kinship.

Let every line have the same plots. Then the rows form a grid of plots × lines, and with K = UΛUᵀ, multiplying each
plot's row of the grid by Uᵀ gives the same model for unrelated lines, whose effects have the variances Λ. Its equations
are as sparse as those of a trial without kinship (Thompson & Shaw 1990, Biometrics 46:399). Plots that a line lacks are
added as missing responses. Lines with no plots at all are left out, and drawn afterwards given the others.
"""

from dataclasses import replace

import numpy as np
from scipy import sparse

from gxebridge.backends.pymc.mixed.grid import Grid, grid_of
from gxebridge.models.mixed.covariances.variances import Variances
from gxebridge.models.mixed.covariances.wishart_matrix import WishartMatrix
from gxebridge.models.mixed.kinship import Kinship, Spectrum
from gxebridge.models.mixed.system import RandomEffects, System, Values
from gxebridge.numerics.estimates import batches
from gxebridge.support.cores import one_blas_thread

_FEWEST_LINES = 40  # with fewer, the dense equations are cheap as they are. benchmarks/samplers.py varies it
_MOST_ENTRIES = 50_000_000  # in the turned design of the effects that lines share

# For a pedigree, whose equations were sparse before. The turning of each sweep grows with the square of its size.
_MOST_ANIMALS = 3000
_MOST_FIXED = 40


def is_animal_model_of_scores(system: System) -> bool:
    """Whether it has threshold traits, perhaps Gaussian ones, and two plain covariance matrices over them all."""
    if len(system.random) != 1 or len(system.residuals) != 1 or system.random[0].kinship is None:
        return False
    traits = system.residuals[0].rows.shape[1]
    kind = Variances if traits == 1 else WishartMatrix
    is_plain = all(type(own) is kind and own.size == traits for own in system.covariances)
    return is_plain and bool(system.outcomes) and all(outcome.family.decisive for outcome in system.outcomes)


def _kinship_to_turn(system: System) -> Kinship | None:
    """A dense one. Or a pedigree with one record for each animal, where `gibbs/collapsing.py` repays the turning."""
    dense = [term for term in system.random if term.kinship is not None and term.kinship.is_dense]
    if dense:
        return max(dense, key=lambda term: term.count).kinship
    if not is_animal_model_of_scores(system) or system.fixed.count > _MOST_FIXED:
        return None
    term = system.random[0]
    assert term.kinship is not None
    has_single_records = (term.design.data == 1).all() and term.design.sum(axis=0).max() == 1
    return term.kinship if has_single_records and len(term.kinship.levels) <= _MOST_ANIMALS else None


def _spectrum(kinship: Kinship, levels: np.ndarray) -> Spectrum:
    if kinship.is_dense:
        return kinship.spectrum(levels)
    with one_blas_thread():  # sibs share eigenvalues, so rounding decides their eigenvectors, and then the draws
        return Kinship(kinship.levels, given=kinship.inverse.toarray()).spectrum(levels)


class Rotation:
    """A model in its turned form.

    Attributes
    ----------
    system
        The model of the turned rows. It has no missing responses: those of the grid are 0 in it.
    grid
        The same, with the responses as they lie on the grid before it is turned.
    """

    def __init__(self, original: System, spectrum: Spectrum, grid: Grid) -> None:
        self._original = original
        self._spectrum = spectrum
        self._nested = grid.nested
        self._layout = grid
        self._lines = len(spectrum.values)
        y = np.full(len(grid.example) * self._lines, np.nan)
        #: Multiplications in turning all rows once.
        self.cost = len(y) * self._lines
        y[grid.place] = original.y
        self.system = System(
            self._forward(np.nan_to_num(y)),
            replace(original.fixed, design=self._turned(sparse.csr_array(original.fixed.design)).toarray()),
            tuple(self._term(index, term) for index, term in enumerate(original.random)),
            grid.residuals,
        )
        outcomes = tuple(replace(outcome, rows=grid.place[outcome.rows]) for outcome in original.outcomes)
        self.grid = replace(self.system, y=y, outcomes=outcomes)

    @classmethod
    def of(cls, system: System) -> "Rotation | None":
        """None unless the model has a kinship that is worth turning, and comes near to a grid."""
        kinship = _kinship_to_turn(system)
        if (
            kinship is None
            or system.weights is not None
            or system.relative_variances is not None
            or system.stand_ins is not None
        ):
            return None
        grid = grid_of(system, kinship)
        if grid is None or len(grid.levels) < _FEWEST_LINES:
            return None
        lines = len(grid.levels)
        shared = [term.design for index, term in enumerate(system.random) if index not in grid.nested]
        by_plot = sparse.csr_array((np.ones(len(system.y)), (grid.place // lines, np.arange(len(system.y)))))
        columns = sum(sparse.csr_array(by_plot @ abs(design)).nnz for design in (system.fixed.design, *shared))
        return None if columns * lines > _MOST_ENTRIES else cls(system, _spectrum(kinship, grid.levels), grid)

    def _forward(self, values: np.ndarray) -> np.ndarray:
        return (values.reshape(-1, self._lines) @ self._spectrum.vectors).ravel()

    def backward(self, errors: np.ndarray) -> np.ndarray:
        """From turned rows (rows, draws) to the grid's."""
        return (self._spectrum.vectors @ errors.reshape(-1, self._lines, errors.shape[1])).reshape(errors.shape)

    def window(self, rows: np.ndarray) -> "Window":
        return Window(self._spectrum.vectors, rows)

    def _turned(self, design: sparse.csr_array) -> sparse.csr_array:
        """The design of effects that lines share. A missing response has none of them, so that they mix freely."""
        plots, lines = np.divmod(self._layout.place, self._lines)
        parts = []
        for plot in range(len(self._layout.example)):
            rows = np.flatnonzero((plots == plot) & ~self._original.hidden)
            own = design[rows]
            columns = np.unique(own.indices)
            block = (own[:, columns].T @ self._spectrum.vectors[lines[rows]]).T
            places = np.tile(columns, self._lines), np.arange(self._lines + 1) * len(columns)
            parts.append(sparse.csr_array((block.ravel(), *places), (self._lines, design.shape[1])))
        return sparse.vstack(parts, "csr")

    def _term(self, index: int, term: RandomEffects) -> RandomEffects:
        if index not in self._nested:
            return replace(term, design=self._turned(term.design))
        nested, example = self._nested[index], self._layout.example
        entries = term.design[example].tocoo()
        pattern = sparse.csr_array(
            (entries.data, (entries.row, nested.column[entries.col])), (len(example), len(nested.variance))
        )
        kinship = None
        if nested.related:
            names = [str(number) for number in range(self._lines)]
            kinship = Kinship(names, given=sparse.diags_array(1 / self._spectrum.values, format="csr"))
        design = sparse.csr_array(sparse.kron(pattern, sparse.eye_array(self._lines), "csr"))
        return RandomEffects(term.covariance, design, np.repeat(nested.variance, self._lines), kinship)

    def restored(self, effects: np.ndarray, values: Values, rng: np.random.Generator) -> np.ndarray:
        """Draws (effects, draws) of the original model's effects, from those of the turned one."""
        fixed = self.system.fixed.count
        if len(effects) == fixed:
            return effects
        original = np.empty((self._original.places[-1].stop, effects.shape[1]))
        original[:fixed] = effects[:fixed]
        for draws in batches(effects.shape[1], len(effects)):
            for index, (source, target) in enumerate(zip(self.system.places, self._original.places, strict=True)):
                turned = effects[source, draws]
                if index in self._nested:
                    turned = self._restored_term(index, turned, values[index][draws], rng)
                original[target, draws] = turned
        return original

    def _restored_term(self, index: int, turned: np.ndarray, value: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        nested, spectrum = self._nested[index], self._spectrum
        turned = turned.reshape(-1, self._lines, turned.shape[1])
        term = self._original.random[index]
        column, line = nested.column[: term.count], nested.line[: term.count]
        effects = (spectrum.vectors @ turned)[column, line]
        if (line < 0).any():
            noise = spectrum.root_of_the_rest @ rng.standard_normal((len(turned), len(spectrum.slopes), len(value)))
            roots = term.covariance.roots(value)
            if term.covariance.width > 1:
                noise = np.einsum("dij,jld->ild", roots, noise)
            else:
                noise *= roots.diagonal(axis1=1, axis2=2)[:, nested.variance[: len(turned)]].T[:, None]
            effects[line < 0] = (spectrum.slopes @ turned + noise).reshape(-1, len(value))
        return effects


class Window:
    """Some rows of the grid, in ascending order, which are read and changed where the errors are kept turned."""

    def __init__(self, vectors: np.ndarray, rows: np.ndarray) -> None:
        self._count = len(rows)
        size = len(vectors)
        plots, lines = np.divmod(rows, size)
        self._parts = []
        for plot in np.unique(plots):
            own = plots == plot
            of_own_lines = vectors if own.sum() == size else vectors[lines[own]]
            self._parts.append((slice(plot * size, (plot + 1) * size), own, of_own_lines))

    def read(self, errors: np.ndarray) -> np.ndarray:
        values = np.empty((self._count, errors.shape[1]))
        for turned, own, vectors in self._parts:
            values[own] = vectors @ errors[turned]
        return values

    def add(self, errors: np.ndarray, changes: np.ndarray) -> None:
        for turned, own, vectors in self._parts:
            errors[turned] += vectors.T @ changes[own]
