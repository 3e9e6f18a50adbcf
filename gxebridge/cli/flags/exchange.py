"""The commands that take other programs' scripts and draws."""

from typing import Any


def add(commands: Any) -> None:
    summary = "do two sets of draws describe the same posterior?"
    statuses = "exit status: 0 agree, 2 bad input, 4 disagree, 5 inconclusive"
    check = commands.add_parser("crosscheck", help=summary, description=summary, epilog=statuses, allow_abbrev=False)
    check.set_defaults(run="exchange:crosscheck")
    check.add_argument(
        "a", metavar="A", help="CSV, CmdStan CSV, CODA, netCDF, rds or .gxe, with a column per parameter"
    )
    check.add_argument("b", metavar="B", help="the same; a folder or a quoted pattern gives a file per chain")
    check.add_argument("--rename", metavar="OLD=NEW", action="append", default=[], help="repeat it for several names")
    check.add_argument("--margin", metavar="SD", type=float, default=0.25, help="the largest difference allowed (0.25)")
    check.add_argument("--fit", metavar="NAME", help="the fit to take from a result.gxe that has several")
    check.add_argument("--out", metavar="DIR", help="write report.html and the tables there")

    summary = "print an R script as Python, without running it"
    translate = commands.add_parser("translate", help=summary, description=summary, allow_abbrev=False)
    translate.set_defaults(run="exchange:translate")
    translate.add_argument("script", metavar="SCRIPT.R")
    translate.add_argument(
        "--backend", choices=("auto", "r", "pymc"), default="auto", help="for the script's fits; auto prefers R"
    )
