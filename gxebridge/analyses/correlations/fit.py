"""One correlation, as a Fit."""

from functools import cached_property
from typing import Any

from gxebridge.analyses.own_fit import OwnFit
from gxebridge.backends import dispatch
from gxebridge.models.covariation import CorrelationModel


class CorrelationFit(OwnFit):
    _kind = "correlation"
    _source = "covariation.R"

    @cached_property
    def pymc_model(self) -> Any:
        return dispatch.pymc_model(CorrelationModel(self.data.to_numpy()))
