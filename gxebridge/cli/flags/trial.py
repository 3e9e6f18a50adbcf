"""The flags that say how to read a trial and how to run an analysis."""

from typing import Any

ROLES = ("genotype", "environment", "block", "subblock", "treatment", "zone")
STATUSES = (
    "exit status: 0 done, 2 bad input, 3 backend failure, 4 R and PyMC disagree, 5 their crosscheck is inconclusive"
)


def analysis(commands: Any, name: str, summary: str) -> Any:
    """Add an analysis with the flags that all share, and return the group for its own."""
    parser = commands.add_parser(name, help=summary, description=summary, epilog=STATUSES, allow_abbrev=False)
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


def add(commands: Any) -> None:
    """The commands that only read a trial."""
