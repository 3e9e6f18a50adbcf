"""How often stated intervals and probabilities came true, and what chance allows for so many runs."""

from collections import defaultdict

import numpy as np
import pandas as pd
from scipy import stats

_LEVEL = 0.99  # of each limit
_SURE = 0.95


class Tally:
    """One run's claims: by quantity, the chance that each was given, and whether it came true."""

    def __init__(self):
        self.intervals = defaultdict(list)
        self.chances = defaultdict(list)
        self.warnings = []

    def interval(self, quantity, table, truth):
        held = (table["lower"].to_numpy() <= truth) & (truth <= table["upper"].to_numpy())
        self.intervals[quantity] += [(0.95, each) for each in held]

    def chance(self, quantity, stated, happened):
        """The claim is the likelier of the event and its denial. The all but sure would swamp the rest."""
        stated, happened = np.asarray(stated, float), np.asarray(happened)
        sureness, was_right = np.maximum(stated, 1 - stated), (stated > 0.5) == happened
        self.chances[quantity] += zip(sureness[sureness < _SURE], was_right[sureness < _SURE], strict=True)


def summary(tallies):
    """By quantity: the mean chance `stated`, the share `true`, the standard error of their gap, and whether it `holds`.

    It holds unless the runs show it to be further off than 3 points for an interval, or 5 for a probability.
    """
    rows = {}
    for kind, slack in {"intervals": 0.03, "chances": 0.05}.items():
        claims = [getattr(tally, kind) for tally in tallies]
        for quantity in dict.fromkeys(name for run in claims for name in run if run[name]):
            rows[quantity] = _row([np.array(run[quantity], float) for run in claims if run[quantity]], slack)
            rows[quantity]["kind"] = kind
    return pd.DataFrame.from_dict(rows, "index")


def _row(runs, slack):
    """The claims of one run share their errors, so the spread between runs counts, if it is over the binomial's."""
    counts, totals = np.array([len(run) for run in runs]), np.array([run.sum(axis=0) for run in runs])
    stated, true = totals.sum(axis=0) / counts.sum()
    departures = totals[:, 1] - totals[:, 0] - (true - stated) * counts
    df = max(len(runs) - 1, 1)
    se = max(
        np.sqrt(departures @ departures * len(runs) / df) / counts.sum(), np.sqrt(stated * (1 - stated) / counts.sum())
    )
    holds = abs(true - stated) <= slack + stats.t.ppf(_LEVEL, df) * se
    return {"stated": stated, "true": true, "se": se, "holds": holds}


def most_warned(runs):
    """The runs with a warning that a rate of 5% allows."""
    return stats.binom.ppf(_LEVEL, runs, 0.05)
