"""Gather joint draws as a sampler makes them."""

from collections.abc import Sequence

import numpy as np

from gxebridge.backends.pymc.mixed.deviance import Deviance, has_deviance
from gxebridge.backends.pymc.mixed.problem import Draws, Problem
from gxebridge.models.mixed.families.base import Latent
from gxebridge.models.mixed.system import Values


class Record:
    """Each chain makes `step` draws for each that is kept. All of them count towards DIC."""

    def __init__(self, problem: Problem, step: int = 1) -> None:
        system, run = problem.system, problem.run
        self._system = system
        self._chains = run.chains
        self._step = step
        #: The number of draws that each chain must make.
        self.length = run.draws * step
        count = run.chains * self.length
        wants_dic = problem.wants_dic and has_deviance(problem.unrotated)
        self._deviance = Deviance(problem.unrotated, count) if wants_dic else None
        # A rotation leaves the deviance as it is, unless that must tell the rows apart.
        self._rotation = problem.rotation if problem.unrotated.unseen.any() else None
        wanted = system.design.shape[1] if run.keep_effects else system.fixed.count
        self._effects = np.empty((wanted, run.chains * run.draws))
        self._values = [np.empty((count, *covariance.shape)) for covariance in system.covariances]
        self._cutpoints = [np.empty((len(own.family.start.cutpoints), count)) for own in problem.unrotated.outcomes]
        kept_outcomes = problem.unrotated.outcomes if run.keep_latents else ()
        self._latents = [np.empty((len(own.rows), run.chains * run.draws)) for own in kept_outcomes]

    def add(
        self,
        places: np.ndarray,
        values: Values,
        effects: np.ndarray,
        errors: np.ndarray | None = None,
        latents: Sequence[Latent] = (),
    ) -> None:
        """`places` count the draws chain after chain. Effects and errors have a column for each."""
        for store, value in zip(self._values, values, strict=True):
            store[places] = value
        for store, latent in zip(self._cutpoints, latents, strict=True):
            store[:, places] = latent.cutpoints
        kept = places % self._step == 0
        self._effects[:, places[kept] // self._step] = effects[: len(self._effects), kept]
        for store, latent in zip(self._latents, latents, strict=False):
            store[:, places[kept] // self._step] = latent.values[:, kept]
        if self._deviance is not None:
            if errors is None:
                errors = self._system.errors(values, effects)
            if self._rotation is not None:
                errors = self._rotation.backward(errors)
            self._deviance.add(places, values, errors, latents)

    def draws(self) -> Draws:
        values = [value[:: self._step] for value in self._values]
        cutpoints = [own[:, :: self._step] for own in self._cutpoints]
        draws = Draws(self._effects, values, cutpoints, self._latents, libraries=("numba",))
        if self._deviance is not None:
            draws.deviance = self._deviance.draws.reshape(self._chains, -1)
            draws.deviance_at_means = self._deviance.at_the_means(self._values, self._cutpoints)
        return draws
