"""Which effects a Gibbs sampler draws together.

All at once mixes best. But where many blocks are crossed with many genotypes, the equations fill in. Drawing the
genotypes' terms and the field's terms in turn, each with the fixed effects, then costs far less, and mixes nearly as
well, because a good design keeps the two almost orthogonal.
"""

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from gxebridge.backends.pymc.mixed.gibbs.blocks import SparseBlock
from gxebridge.backends.pymc.mixed.precision import Precision
from gxebridge.models.mixed.system import System
from gxebridge.numerics.linear_design import LinearDesign

# benchmarks/samplers.py varies these.
_COST_OF_A_ROW = 300  # what the rest of a sweep spends on each, in multiplications of a factorisation
_LEAST_SAVING = 2.5
_LARGEST_SHARE = 0.2  # of the rows, in one connected part


def blocks_of(system: System, of_residuals: Precision) -> list[SparseBlock]:
    every = range(len(system.random))
    whole = SparseBlock(system, every, of_residuals)
    rest_of_the_sweep = _COST_OF_A_ROW * len(system.y)
    if whole.cost < _LEAST_SAVING * rest_of_the_sweep:
        return [whole]
    first = _nested_terms(system)
    second = [term for term in every if term not in first]
    if not first or not second:
        return [whole]
    split = [SparseBlock(system, terms, of_residuals) for terms in (first, second)]
    saving = (whole.cost + rest_of_the_sweep) / (sum(block.cost for block in split) + 1.5 * rest_of_the_sweep)
    return split if saving > _LEAST_SAVING else [whole]


def _nested_terms(system: System) -> list[int]:
    """From the term with the most effects, as many terms as leave the rows in many small, unconnected parts."""
    terms = range(len(system.random))
    chosen = [max(terms, key=lambda term: system.random[term].count)]
    while len(chosen) < len(terms):
        largest = {term: _largest_part(system, [*chosen, term]) for term in terms if term not in chosen}
        best = min(largest, key=lambda term: largest[term])
        if largest[best] > _LARGEST_SHARE * len(system.y):
            break
        chosen.append(best)
    return sorted(chosen)


def _pattern(design: LinearDesign) -> sparse.csr_array:
    return design.at(np.ones(design.loadings))


def _largest_part(system: System, terms: list[int]) -> int:
    """The most rows that these terms' effects connect."""
    design = sparse.hstack([_pattern(system.random[term].loaded) for term in terms])
    _, part = csgraph.connected_components(sparse.block_array([[None, design], [design.T, None]]), directed=False)
    return int(np.bincount(part[: len(system.y)]).max())
