"""The vectorised normal curve against SciPy's."""

import numpy as np
import pytest
from scipy import special

from gxebridge.numerics.elementary import exp, log
from gxebridge.numerics.normal_curve import probability_below, quantile


def test_the_probabilities_are_scipys_far_into_the_tail():
    points = np.r_[np.linspace(-37, 9, 4001), 0, -np.inf, np.inf]
    assert [probability_below(x) for x in points] == pytest.approx(special.ndtr(points), rel=2e-12, abs=0)
    assert np.isnan(probability_below(np.nan))


def test_the_quantiles_are_scipys_far_into_the_tail():
    shares = np.r_[np.logspace(-300, -1, 2000), np.linspace(0.1, 0.9, 2001), 1 - np.logspace(-15, -1, 200)]
    assert [quantile(share) for share in shares] == pytest.approx(special.ndtri(shares), rel=1e-12, abs=1e-12)


def test_exp_and_log_are_numpys():
    points = np.linspace(-700, 700, 3001)
    assert [exp(x) for x in points] == pytest.approx(np.exp(points), rel=1e-12, abs=0)
    assert [log(x) for x in np.exp(points)] == pytest.approx(points, rel=1e-14, abs=1e-14)
