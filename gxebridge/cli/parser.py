"""The commands and their flags. Nothing heavy is imported here, so that `--help` is instant."""

import argparse
from typing import Any

from gxebridge._version import __version__

ROLES = ("genotype", "environment", "block", "subblock", "treatment", "zone")
_STATUSES = (
    "exit status: 0 done, 2 bad input, 3 backend failure, 4 R and PyMC disagree, 5 their crosscheck is inconclusive"
)


def _analysis(commands: Any, name: str, summary: str) -> Any:
    parser = commands.add_parser(name, help=summary, description=summary, epilog=_STATUSES, allow_abbrev=False)
    parser.set_defaults(run="analysis:run")
    data = parser.add_argument_group("the trial")
    data.add_argument("file", metavar="FILE", help="a CSV or xlsx file with a row per plot")
    data.add_argument("--sheet", metavar="NAME", help="the sheet, in a workbook with several")
    data.add_argument("--genotype", metavar="COL", required=True, help="the column of genotypes")
    data.add_argument("--environment", metavar="COL", action="append", help="repeat it for site and year")
    data.add_argument("--block", metavar="COL", help="blocks or replicates, nested in environments")
    data.add_argument("--subblock", metavar="COL", help="incomplete blocks, nested in blocks")
    data.add_argument("--treatment", metavar="COL", help="a management factor, such as nitrogen")
    data.add_argument("--zone", metavar="COL", help="groups of environments")
    data.add_argument("--trait", metavar="COL", action="append", required=True, help="repeat it for several")
    run = parser.add_argument_group("the run")
    run.add_argument("--out", metavar="DIR", required=True, help="the folder for the report and tables")
    run.add_argument(
        "--backend",
        choices=("auto", "r", "pymc", "both"),
        default="auto",
        help="auto takes R where it is installed; both checks R against PyMC",
    )
    run.add_argument("--ess", metavar="N", type=int, help="effective draws of every reported quantity (1000)")
    run.add_argument("--protocol", choices=("paper",), help="run the paper's own chain lengths")
    run.add_argument("--seed", metavar="N", type=int, help="makes the run repeatable")
    return parser.add_argument_group("the analysis")


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="gxebridge",
        description="Bayesian genotype-by-environment analysis for plant breeders, on real R or on PyMC.",
        epilog=_STATUSES,
        allow_abbrev=False,
    )
    parser.add_argument("--version", action="version", version=f"gxebridge {__version__}")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)

    _analysis(commands, "anova", "analysis of variance in each environment and over all")
    own = _analysis(commands, "bisegmented", "adaptability and stability by bisegmented regression")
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

    demo = commands.add_parser("demo", help="analyse a classic barley trial, setting up R first if need be")
    demo.add_argument("--out", metavar="DIR", default="gxebridge-demo", help="default: gxebridge-demo")
    demo.set_defaults(run="analysis:demo")
    setup = commands.add_parser("setup-r", help="install a private R from conda-forge (520 MB to download)")
    setup.add_argument("--force", action="store_true", help="install it again, even if it is there")
    setup.set_defaults(run="installation:setup")
    doctor = commands.add_parser("doctor", help="explain what is installed and what is wrong")
    doctor.add_argument("--json", action="store_true", help="print the findings as JSON")
    doctor.set_defaults(run="installation:doctor")
    return parser
