"""Marks for the warnings that a test's input deserves. Any other GxEWarning is an error."""

import pytest


def warning(words):
    """Lets the one warning pass that has these words. They are a regular expression, without a colon."""
    return pytest.mark.filterwarnings(f"ignore:.*{words}:gxebridge.GxEWarning")


LOW_ESS = warning(r"effective sample size \(ESS\) is low")
IMPROPER_PRIOR = warning(r"is improper \(nu = 0")
DIVERGENCES = warning("(transitions diverged|divergent transitions)")
SHORT_STAN_RUN = warning("(Effective Samples Size|The largest R-hat is)")
R_IS_HIDDEN = warning("R is hidden by GXEBRIDGE_R")
ONE_YEAR = warning("(The data name no year|The trial has only one year)")
ONE_ENVIRONMENT = warning("has one environment")
ONE_VALUE_PER_CELL = warning("with one value per cell")
SUSPECT_VALUES = warning("suspect values?, far from the rest")
UNEQUAL_ERRORS = warning("the error variance differs between environments")
FEW_ENVIRONMENTS = warning("so few environments leave")
DISCONNECTED = warning("the design is disconnected")
NOT_STATIONARY = warning("had not settled, by the Heidelberger-Welch")
CODES_AS_A_SLOPE = warning("whole numbers and is fitted as a slope")
