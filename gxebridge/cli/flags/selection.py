"""The analyses of multi-trait selection."""

from typing import Any

from gxebridge.cli.flags.trial import NumberByColumn, analysis


def add(commands: Any) -> None:
    blup = analysis(commands, "blup", "heritability and predicted genetic values, by REML and BLUP")
    own = analysis(commands, "select", "selection on several traits, and what each strategy gains")
    own.add_argument("--lower", metavar="COL", action="append", help="a trait in which less is better; repeat it")
    own.add_argument("--check", metavar="NAME", action="append", help="a genotype to compare with; repeat it")
    own.add_argument("--fraction", metavar="F", type=float, default=0.2, help="the share to keep (0.2)")
    own.add_argument(
        "--weight", metavar=("COL", "W"), nargs=2, dest="weights", action=NumberByColumn, help="in Mulamba-Mock (1)"
    )
    for group in (blup, own):
        group.add_argument(
            "--model",
            choices=("auto", "repeatability", "sites"),
            default="auto",
            help="the environments are harvests of the same plots, or different fields; auto goes by their roles",
        )
