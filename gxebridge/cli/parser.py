"""The command line's parser. Nothing heavy is imported here, so that `--help` is instant."""

import argparse
from typing import Any

from gxebridge.cli.flags import environments, exchange, selection, trial
from gxebridge.support.version import __version__

_GIVEN = "flags given"


class _Once(argparse.Action):
    """argparse's own action would keep the last of a flag's values, and drop the others without a word."""

    def __call__(
        self,
        parser: argparse.ArgumentParser,
        namespace: argparse.Namespace,
        value: object,
        option_string: str | None = None,
    ) -> None:
        given = vars(namespace).setdefault(_GIVEN, {})
        if given.setdefault(self.dest, value) != value:
            raise argparse.ArgumentError(self, f"given twice, as {given[self.dest]!r} and {value!r}. Choose one")
        setattr(namespace, self.dest, value)


class _Parser(argparse.ArgumentParser):
    """Each command's parser is of this class too, so no flag can be given twice unless it gathers its values."""

    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        self.register("action", None, _Once)

    def parse_known_args(self, args: Any = None, namespace: Any = None) -> Any:
        arguments, rest = super().parse_known_args(args, namespace)
        vars(arguments).pop(_GIVEN, None)
        return arguments, rest


def build_parser() -> argparse.ArgumentParser:
    parser = _Parser(
        prog="gxebridge",
        description="Bayesian genotype-by-environment analysis for plant breeders, on real R or on PyMC.",
        epilog=trial.STATUSES,
        allow_abbrev=False,
    )
    parser.add_argument("--version", action="version", version=f"gxebridge {__version__}")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)

    for family in (trial, environments, selection, exchange):
        family.add(commands)

    report = commands.add_parser("report", help="join saved results of any analyses into one dossier")
    report.add_argument("results", metavar="RESULT.gxe", nargs="+")
    report.add_argument("--out", metavar="PATH", default="dossier.html", help="an .html file, or a folder for one")
    report.add_argument("--title", metavar="TEXT", help="the heading, such as the name of the series")
    report.set_defaults(run="dossier:run")
    demo = commands.add_parser("demo", help="analyse a classic barley trial, setting up R first if need be")
    demo.add_argument("--out", metavar="DIR", default="gxebridge-demo", help="default: gxebridge-demo")
    demo.set_defaults(run="analysis:demo")
    setup = commands.add_parser("setup-r", help="install a private R from conda-forge (520 MB to download)")
    setup.add_argument("--force", action="store_true", help="install it again, even if it is there")
    setup.add_argument(
        "--with", dest="packages", metavar="NAME", action="extend", nargs="+", default=[], help="R packages to add"
    )
    setup.set_defaults(run="installation:setup")
    doctor = commands.add_parser("doctor", help="explain what is installed and what is wrong")
    doctor.add_argument("--json", action="store_true", help="print the findings as JSON")
    doctor.set_defaults(run="installation:doctor")
    return parser
