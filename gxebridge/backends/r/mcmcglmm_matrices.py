"""MCMCglmm's rIW and posterior.evals, run in R."""

import numpy as np

from gxebridge.backends.r.client import call


def inverse_wishart(v: np.ndarray, nu: float, held: np.ndarray | None, count: int, seed: int) -> np.ndarray:
    fix = None if held is None else len(v) - len(held) + 1
    arguments = {"v": v, "nu": nu, "fix": fix, "n": count, "held": held, "seed": seed}
    return call("gx_inverse_wishart", arguments, packages=["MCMCglmm"]).value.reshape(count, len(v), len(v))


def eigenvalues(matrices: np.ndarray) -> np.ndarray:
    return call("gx_eigenvalues", {"draws": matrices.reshape(len(matrices), -1)}, packages=["MCMCglmm"]).value
