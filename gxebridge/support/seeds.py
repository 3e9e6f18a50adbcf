"""Seeds that both R and NumPy take."""

import secrets

import numpy as np

from gxebridge.errors import InputError, check_count

LARGEST_SEED = 2**31 - 1  # R's integers end here


def choose_seed(seed: int | None) -> int:
    """The user's seed, or a fresh one: a result always records the seed that remakes it."""
    if seed is None:
        return secrets.randbelow(LARGEST_SEED)
    if check_count("seed", seed, least=0) > LARGEST_SEED:
        raise InputError(f"seed must be at most {LARGEST_SEED}, the largest that R takes, not {seed}.")
    return int(seed)


def derived_seed(seed: int, *keys: int) -> int:
    """A seed for one part of a job, which R can take too."""
    return int(np.random.SeedSequence([seed, *keys]).generate_state(1)[0] >> 1)
