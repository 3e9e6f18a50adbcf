"""WAASB, a measure of instability, and WAASBY, which weighs it against performance."""

import numpy as np

from gxebridge.analyses import mixed
from gxebridge.analyses.trial_model.model import TrialModel
from gxebridge.backends.dispatch import Solution
from gxebridge.models.mixed.model import MixedModel
from gxebridge.models.mixed.term import Term
from gxebridge.trials.factors import combined


def waasb(interaction: np.ndarray) -> np.ndarray:
    """The mean size of a genotype's scores, each axis weighted by its share (Olivoto et al. 2019, Agron J 111:2949)."""
    left, sizes, _ = np.linalg.svd(interaction, full_matrices=False)
    axes = min(interaction.shape) - 1
    return np.abs(left[:, :axes] * np.sqrt(sizes[:axes])) @ sizes[:axes] ** 2 / max(sizes[:axes] @ sizes[:axes], 1e-300)


def waasby(stability: np.ndarray, merit: np.ndarray) -> np.ndarray:
    """The mean of the two, each rescaled from 0 for the worst to 100 for the best."""
    return np.mean(
        [100 * (own - own.min()) / np.ptp(own) if np.ptp(own) else 50 + 0 * own for own in (-stability, merit)], axis=0
    )


def published_interaction(model: TrialModel) -> np.ndarray | None:
    """The BLUPs (genotypes, environments) of WAASB's own model, with fixed blocks and one error variance.

    None unless the table is complete and replicated. That model would take an empty cell for a stable one.
    """
    plots = model.plots
    cells = plots.groupby(["genotype", "environment"], observed=True).ngroups
    if not model.is_gaussian or cells == len(plots) or cells < plots["genotype"].nunique() * len(model.environments):
        return None
    frame = plots.assign(block=combined([plots[role] for role in ("environment", "block") if role in plots]))
    interaction = Term("genotype", "environment")
    solution = Solution.of(MixedModel(frame, mixed.formula(["y"], "block"), (Term("genotype"), interaction)))
    blups = solution.estimates(solution.of_term(interaction)) * (solution.parameters(interaction)[0] > 0)
    return blups.reshape(len(model.environments), -1).T
