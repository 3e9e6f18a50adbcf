"""Is there an interaction for the axes to describe?"""

import numpy as np
import pandas as pd
from scipy import special

from gxebridge.analyses.anova import INTERACTION
from gxebridge.models.ammi import AmmiModel

_LEVEL = 0.05
_LEVEL_OF_MEANS = 0.01  # stricter, as a table of means can't show its own error
_SIMULATIONS = 2000


def axis_test(model: AmmiModel, axis: int) -> float:
    """The p-value of an axis's share of what the earlier ones leave, against that of the first axis of pure noise.

    This is the simple parametric bootstrap of Forkman & Piepho (2014), Biometrics 70:639. Axes count from 0.
    """
    squares = model.least_squares.singular_values[axis:] ** 2
    if len(squares) < 2 or not squares.sum():
        return 1.0
    # A normal matrix has the singular values of this bidiagonal one (Silverstein 1985, Ann Probab 13:1364).
    rng, steps = np.random.default_rng(0), np.arange(len(squares))
    noise = np.zeros((_SIMULATIONS, len(steps), len(steps)))
    noise[:, steps, steps] = rng.chisquare(max(model.shape) - 1 - axis - steps, noise.shape[:2]) ** 0.5
    noise[:, steps[1:], steps[:-1]] = rng.chisquare(steps[:0:-1], (_SIMULATIONS, len(steps) - 1)) ** 0.5
    simulated = np.linalg.eigvalsh(noise @ noise.swapaxes(1, 2))
    return float((simulated[:, -1] / simulated.sum(axis=1) >= squares[0] / squares.sum()).mean())


def established_axes(model: AmmiModel, most: int) -> int:
    """In a table of means with no known error: how many axes stand out from the rest."""
    return next((axis for axis in range(most) if axis_test(model, axis) >= _LEVEL_OF_MEANS), most)


def interaction_test(model: AmmiModel, anova: pd.DataFrame) -> tuple[float, bool]:
    """The p-value, and whether it shows an interaction."""
    df, ss, p = anova.set_index("source").loc[INTERACTION, ["df", "ss", "p"]]
    if "residual" in set(anova["source"]):
        return p, p < _LEVEL
    p = special.chdtrc(df, ss / model.error_variance) if model.error_variance else axis_test(model, 0)
    return p, p < _LEVEL_OF_MEANS
