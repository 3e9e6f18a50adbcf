"""Flags that several analyses have: those of the model of a trial, and limits on traits."""

from gxebridge.cli.flags.trial import Flags, NumberByColumn


def trial_model(flags: Flags) -> None:
    flags.add_argument("--adjust-for", metavar="COL", action="append", help="a covariate of the plots, such as weeds")
    flags.add_argument("--field", choices=("auto", "spline", "ar1", "none"), help="the field trend; auto is spline")
    flags.add_argument("--pedigree", metavar="FILE", help="a table of individual, dam and sire")
    flags.add_argument(
        "--kinship", metavar="FILE", help="a relationship matrix, with names in its first row and column"
    )
    flags.add_argument("--markers", metavar="FILE", help="a table of calls, HapMap, VCF, or PLINK's files")


class _LimitByColumn(NumberByColumn):
    """A limit may be words too, which the analysis reads."""

    def value_of(self, text: str) -> float | str:
        try:
            return float(text)
        except ValueError:
            return text


def limits(flags: Flags) -> None:
    for flag, side in (("--at-least", "lowest"), ("--at-most", "highest")):
        text = f"a trait's {side} value: a number, or relative to the checks as in 95%% or checks+2"
        flags.add_argument(flag, metavar=("COL", "VALUE"), nargs=2, action=_LimitByColumn, help=text)
