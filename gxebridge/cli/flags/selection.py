"""The analyses of multi-trait selection."""

from gxebridge.cli.flags import shared
from gxebridge.cli.flags.trial import Commands, NumberByColumn, analysis


def add(commands: Commands) -> None:
    blup = analysis(commands, "blup", "heritability and predicted genetic values, by REML and BLUP")
    select = analysis(commands, "select", "selection on several traits, and what each strategy gains")
    select.add_argument("--lower", metavar="COL", action="append", help="a trait in which less is better; repeat it")
    select.add_argument("--check", metavar="NAME", action="append", help="a genotype to compare with; repeat it")
    select.add_argument("--fraction", metavar="F", type=float, help="the share to keep (0.2)")
    for flag, option, amount, text in (
        ("--price", "prices", "VALUE", "of one unit of a trait, for the economic index; a cost is negative"),
        ("--desired", "desired", "GAIN", "the change that is wanted in a trait, for the index of desired gains"),
        ("--weight", "weights", "W", "of a trait's ranks in Mulamba-Mock (1)"),
    ):
        select.add_argument(flag, metavar=("COL", amount), nargs=2, dest=option, action=NumberByColumn, help=text)
    shared.limits(select)
    for group in (blup, select):
        group.add_argument(
            "--model",
            choices=("auto", "repeatability", "sites"),
            help="the environments are harvests of the same plots, or different fields; auto goes by their roles",
        )
        group.add_argument(
            "--residual",
            choices=("pooled", "environment", "auto"),
            help="one error variance, one for each environment, or recommend's choice; default: pooled",
        )
        shared.trial_model(group)
