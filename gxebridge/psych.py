"""R's psych package: principal components, factor analysis, and checks of whether data suit them.

Each function takes a DataFrame or an array. A square symmetric one is a correlation or covariance matrix; any other
has a row per observation, and its correlations come from the complete pairs.
"""

from gxebridge.mirrors.psych.components import KMO, cortest_bartlett, principal
from gxebridge.mirrors.psych.factors import fa, fa_parallel

__all__ = ["KMO", "cortest_bartlett", "fa", "fa_parallel", "principal"]
