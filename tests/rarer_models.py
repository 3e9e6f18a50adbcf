"""The benchmark's simulated models of MCMCglmm's rarer structures, priors and families."""

import sys

from places import TESTS

sys.path.append(str(TESTS.parent / "benchmarks"))

from new_models import CASES

__all__ = ["CASES"]
