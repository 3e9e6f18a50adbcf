"""The commands that take other programs' scripts and draws."""

from argparse import ArgumentParser

from gxebridge.cli.flags.trial import Commands

_SCRIPT = "an R script, or an R Markdown or Quarto file"


def add(commands: Commands) -> None:
    _add_crosscheck(commands)
    _add_run(commands)
    _add_translate(commands)


def _add_crosscheck(commands: Commands) -> None:
    summary = "do two sets of draws describe the same posterior, or two REML fits agree?"
    statuses = "exit status: 0 agree, 2 bad input, 4 disagree, 5 inconclusive"
    check = commands.add_parser("crosscheck", help=summary, description=summary, epilog=statuses, allow_abbrev=False)
    check.set_defaults(run="exchange:crosscheck")
    check.add_argument(
        "a",
        metavar="A",
        help="CSV, CmdStan CSV, CODA, netCDF, rds or .gxe, with a column per parameter; or a REML fit's .gxe",
    )
    check.add_argument("b", metavar="B", help="the same; a folder or a quoted pattern gives a file per chain")
    check.add_argument("--rename", metavar="OLD=NEW", action="append", default=[], help="repeat it for several names")
    check.add_argument("--margin", metavar="SD", type=float, help="the largest difference allowed (0.25)")
    check.add_argument("--fit", metavar="NAME", help="the fit to take from a result.gxe that has several")
    check.add_argument("--out", metavar="DIR", help="write report.html and the tables there")


def _add_run(commands: Commands) -> None:
    run = commands.add_parser(
        "run",
        help="run your R script in R, with its MCMCglmm fits made by PyMC, by R, or by both",
        usage="%(prog)s SCRIPT.R [--backend {pymc,r,both}] --out DIR [--fallback] [--all-chunks] [-- ARG ...]",
        description="Run an R script, unchanged, in real R, and send its MCMCglmm calls to the chosen backend. "
        "This runs the script's code with your rights, as Rscript would: run only a script that you trust.",
        epilog="exit status: 0 done; 2 the script stopped, or PyMC can't fit a model; 3 R is missing or was killed; "
        "4 a crosscheck disagrees; 5 one is inconclusive; 130 Ctrl-C",
        allow_abbrev=False,
    )
    run.set_defaults(run="exchange:run")
    run.add_argument("script", metavar="SCRIPT.R", help=_SCRIPT)
    # With nargs="*", argparse would match these, empty, before it came to the flags.
    arguments = run.add_argument(
        "args", metavar="ARG", nargs="+", default=[], help="the script's own arguments; put -- before any with a dash"
    )
    arguments.required = False
    run.add_argument(
        "--backend",
        choices=("pymc", "r", "both"),
        default="pymc",
        help="whose draws the script gets (pymc); both gives it R's, and crosschecks each fit with PyMC",
    )
    run.add_argument("--out", metavar="DIR", required=True, help="for the fits, the output and the plots")
    run.add_argument("--fallback", action="store_true", help="leave a model that PyMC can't fit to R, and go on")
    _add_all_chunks(run)


def _add_translate(commands: Commands) -> None:
    summary = "print an R script as Python, without running it"
    translate = commands.add_parser("translate", help=summary, description=summary, allow_abbrev=False)
    translate.set_defaults(run="exchange:translate")
    translate.add_argument("script", metavar="SCRIPT.R", help=_SCRIPT)
    translate.add_argument("--backend", choices=("auto", "r", "pymc"), help="for the script's fits; auto prefers R")
    _add_all_chunks(translate)


def _add_all_chunks(command: ArgumentParser) -> None:
    command.add_argument("--all-chunks", action="store_true", help="take a document's chunks with eval=FALSE too")
