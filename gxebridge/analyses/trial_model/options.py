"""What a user may say about the model of a trial."""

from collections.abc import Sequence
from dataclasses import dataclass

from gxebridge.analyses import common
from gxebridge.analyses.trial_model.scales import SCALES
from gxebridge.errors import check_choice
from gxebridge.trials.markers.sheet import Source

RELATIVES = ("pedigree", "kinship", "markers")


@dataclass(frozen=True, eq=False, kw_only=True)
class Options:
    """As `recommend` describes them."""

    adjust_for: str | Sequence[str] | None = None
    field: str = "auto"
    residual: str = "pooled"
    pedigree: Source | None = None
    kinship: Source | None = None
    markers: Source | None = None
    standard_error: str | None = None
    family: str = "gaussian"
    total: str | int | None = None

    def __post_init__(self) -> None:
        check_choice("residual", self.residual, ("auto", "environment", "pooled"))
        check_choice("field", self.field, ("auto", "spline", "ar1", "none"))
        check_choice("family", self.family, tuple(SCALES))

    @property
    def covariates(self) -> list[str]:
        return list(dict.fromkeys(common.as_list(self.adjust_for)))

    @property
    def relatives(self) -> list[str]:
        """The names of those sources of kinship that were given."""
        return [name for name in RELATIVES if getattr(self, name) is not None]

    @property
    def asked(self) -> list[str]:
        """The names of the options that ask for more than blocks, unrelated genotypes and one error variance."""
        asks = {
            "adjust_for": bool(self.covariates),
            "field": self.field in ("spline", "ar1"),
            "residual": self.residual == "environment",
        }
        return [*(name for name, is_asked in asks.items() if is_asked), *self.relatives]
