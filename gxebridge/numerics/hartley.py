"""The distribution of Hartley's (1950) F-max, the largest of k independent variances over the smallest."""

import numpy as np
from scipy import integrate, special


def hartley_p(ratio: float, groups: int, df: float) -> float:
    """P(F-max ≥ ratio) = 1 − k∫ f(x)·[F(ratio·x) − F(x)]^(k−1) dx, for chi-square f and F."""
    if np.isinf(ratio):
        return 0.0

    def some_other_is_too_large(log_share: float) -> float:
        # `share` is the quantile of the smallest variance in its own distribution, which makes it uniform.
        share = np.exp(log_share)
        above = (1 - share) ** (1 / groups)
        smallest = 2 * special.gammaincinv(df / 2, -np.expm1(np.log1p(-share) / groups))
        beyond = min(special.chdtrc(df, ratio * smallest) / above, 1 - 1e-16)
        return -np.expm1((groups - 1) * np.log1p(-beyond)) * share

    return min(integrate.quad(some_other_is_too_large, -60, 0, points=(-20, -10, -3), limit=200)[0], 1.0)
