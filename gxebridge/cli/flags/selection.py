"""The analyses of multi-trait selection."""

from gxebridge.cli.flags.trial import Commands, NumberByColumn, analysis


def add(commands: Commands) -> None:
    blup = analysis(commands, "blup", "heritability and predicted genetic values, by REML and BLUP")
    select = analysis(commands, "select", "selection on several traits, and what each strategy gains")
    select.add_argument("--lower", metavar="COL", action="append", help="a trait in which less is better; repeat it")
    select.add_argument("--check", metavar="NAME", action="append", help="a genotype to compare with; repeat it")
    select.add_argument("--fraction", metavar="F", type=float, help="the share to keep (0.2)")
    select.add_argument(
        "--weight", metavar=("COL", "W"), nargs=2, dest="weights", action=NumberByColumn, help="in Mulamba-Mock (1)"
    )
    for group in (blup, select):
        group.add_argument(
            "--model",
            choices=("auto", "repeatability", "sites"),
            help="the environments are harvests of the same plots, or different fields; auto goes by their roles",
        )
