"""The analyses of genotypes across environments."""

from typing import Any

from gxebridge.cli.flags.trial import analysis


def add(commands: Any) -> None:
    analysis(commands, "anova", "analysis of variance in each environment and over all")
    own = analysis(commands, "bisegmented", "adaptability and stability by bisegmented regression")
    own.add_argument("--prior", choices=("scaled", "paper", "frequentist"), default="scaled", help="default: scaled")
    own.add_argument(
        "--earlier", metavar="FILE", help="for the frequentist prior: an earlier trial, result.gxe or ols.csv"
    )
    own.add_argument("--compare-priors", action="store_true", help="by DIC and ten-fold cross-validation")
    own.add_argument(
        "--model",
        choices=("bisegmented", "eberhart_russell"),
        default="bisegmented",
        help="eberhart_russell has one slope, and needs only three environments",
    )
    own.add_argument("--error-variance", metavar="V", type=float, help="of one mean, for a table of means")
