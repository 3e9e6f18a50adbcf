"""Do the two backends reach the same REML solution?"""

import numpy as np
import pandas as pd

from gxebridge.models.prediction import Prediction
from gxebridge.validation.exact import largest, verdicts


def compare(a: Prediction, b: Prediction) -> pd.DataFrame:
    total = sum(a.variances.values())
    likelihoods = {name: getattr(a, name) - getattr(b, name) for name in ("log_likelihood", "null_log_likelihood")}
    variances = {f"var_{term}": (value - b.variances[term]) / total for term, value in a.variances.items()}
    values = {
        "mean": (a.adjusted - b.adjusted).mean() / np.sqrt(total),
        "blup": largest(a.effects - b.effects) / np.sqrt(total),
        "se": largest(np.sqrt(a.error_variances) - np.sqrt(b.error_variances)) / np.sqrt(total),
    }
    parts = [
        verdicts(likelihoods, 1e-6, "log-likelihood"),
        verdicts(variances, 1e-4, "share of the total variance"),
        verdicts(values, 1e-4, "largest difference, in plot SDs"),
    ]
    return pd.concat(parts, ignore_index=True)
