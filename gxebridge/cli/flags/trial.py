"""The flags that say how to read a trial and how to run an analysis."""

import argparse
from typing import Any, TypeAlias

from gxebridge.trials.checks.findings import ACCEPTABLE
from gxebridge.trials.roles import ROLES

# argparse has no public names for these.
Commands: TypeAlias = "argparse._SubParsersAction[Any]"
Flags: TypeAlias = argparse._ArgumentGroup

READING = ("sheet", "across", "decimal", "missing", "separator", "encoding", "accept")
STATUSES = (
    "exit status: 0 done, 2 bad input, 3 backend failure or no convergence, 4 R and PyMC disagree, "
    "5 their crosscheck is inconclusive"
)


class NumberByColumn(argparse.Action):
    """Gather repeated pairs of COL and a number into a dict."""

    def value_of(self, text: str) -> float | str:
        return float(text)

    def __call__(
        self,
        parser: argparse.ArgumentParser,
        namespace: argparse.Namespace,
        pair: Any,
        option_string: str | None = None,
    ) -> None:
        column, number = pair
        earlier = getattr(namespace, self.dest) or {}
        if column in earlier:
            raise argparse.ArgumentError(self, f"{column!r} is given twice")
        try:
            setattr(namespace, self.dest, earlier | {column: self.value_of(number)})
        except ValueError:
            raise argparse.ArgumentError(self, f"give a column and a number, not {number!r}") from None


def analysis(commands: Commands, name: str, summary: str) -> Flags:
    """Add an analysis with the flags that all share, and return the group for its own."""
    parser = commands.add_parser(name, help=summary, description=summary, epilog=STATUSES, allow_abbrev=False)
    parser.set_defaults(run="analysis:run")
    _trial_flags(parser)
    run = parser.add_argument_group("the run")
    run.add_argument("--out", metavar="DIR", required=True, help="the folder for the report and tables")
    run.add_argument(
        "--backend",
        choices=("auto", "r", "pymc", "both"),
        help="auto is pymc, or R under --protocol paper; both checks R against PyMC",
    )
    run.add_argument("--ess", metavar="N", type=int, help="effective draws of every reported quantity (1000)")
    run.add_argument("--protocol", choices=("paper",), help="run the paper's own chain lengths")
    run.add_argument("--sampler", choices=("auto", "nuts"), help="on PyMC: the fastest that fits (auto), or NUTS")
    run.add_argument("--seed", metavar="N", type=int, help="makes the run repeatable")
    batch = parser.add_argument_group("a batch", "Any of these makes a job of each trial and trait, saved as it ends.")
    batch.add_argument("--by", metavar="COL", help="split the file into trials by this column")
    batch.add_argument("--jobs", metavar="N", type=int, help="run so many jobs at a time, in local processes")
    batch.add_argument("--scheduler", metavar="ADDRESS", help="run the jobs on a Dask cluster")
    return parser.add_argument_group("the analysis")


def _trial_flags(parser: argparse.ArgumentParser) -> None:
    data = parser.add_argument_group(
        "the trial",
        "COL is a column's name or its position from 1. Roles are guessed from the headers, unless --genotype and "
        "another factor are both given. The name none rules a role out.",
    )
    data.add_argument(
        "files",
        metavar="FILE",
        nargs="+",
        help="CSV or other text, xlsx, xls, ods, rds, RData, or BrAPI's pages",
    )
    for role in ROLES.values():
        repeatable: dict[str, Any] = {"action": "append"} if role.several else {}
        data.add_argument(f"--{role.name}", metavar="COL", help=role.meaning, **repeatable)
    data.add_argument(
        "--trait", metavar="COL", action="append", help="repeat it for several; names a wide table's values"
    )
    file = parser.add_argument_group("the file, where it is ambiguous")
    file.add_argument("--sheet", metavar="NAME", help="a workbook's sheet, or a data frame in an RData file")
    file.add_argument(
        "--across",
        choices=("genotype", "environment", "block", "treatment", "none"),
        help="what the columns of a wide table are",
    )
    file.add_argument("--decimal", metavar="point|comma", help="the decimal mark; the other marks thousands")
    file.add_argument("--missing", metavar="TEXT", action="append", help="another mark for a lost plot, such as -9")
    file.add_argument("--separator", metavar="NAME", help="comma, semicolon, tab, space or bar")
    file.add_argument("--encoding", metavar="NAME", help="such as utf-8, cp1252 or shift_jis")
    file.add_argument(
        "--accept",
        metavar="KIND",
        action="append",
        choices=ACCEPTABLE,
        help=f"the data are as meant, despite a finding of this kind: {', '.join(ACCEPTABLE)}",
    )


def add(commands: Commands) -> None:
    """The commands that only read a trial."""
    summary = "show how a trial file is understood: its roles, design, lost plots and suspect values"
    parser = commands.add_parser("read", help=summary, description=summary, allow_abbrev=False)
    parser.set_defaults(run="reading:read")
    _trial_flags(parser)
    parser.add_argument(
        "--csv", action="store_true", help="print the table with a row per plot; the rest goes to stderr"
    )
