"""The analyses of multi-trait selection."""

import argparse
from typing import Any

from gxebridge.cli.flags.trial import analysis


class _Weight(argparse.Action):
    """Gather COL=W into a dict."""

    def __call__(self, parser: Any, namespace: Any, text: Any, option_string: Any = None) -> None:
        trait, _, weight = text.rpartition("=")
        weights = namespace.weights or {}
        if trait in weights:
            raise argparse.ArgumentError(self, f"{trait!r} is given two weights")
        try:
            namespace.weights = weights | {trait: float(weight if trait else "")}
        except ValueError:
            raise argparse.ArgumentError(self, f"write a trait and a number, as in yield=1.5, not {text!r}") from None


def add(commands: Any) -> None:
    blup = analysis(commands, "blup", "heritability and predicted genetic values, by REML and BLUP")
    own = analysis(commands, "select", "selection on several traits, and what each strategy gains")
    own.add_argument("--lower", metavar="COL", action="append", help="a trait in which less is better; repeat it")
    own.add_argument("--check", metavar="NAME", action="append", help="a genotype to compare with; repeat it")
    own.add_argument("--fraction", metavar="F", type=float, default=0.2, help="the share to keep (0.2)")
    own.add_argument(
        "--weight", metavar="COL=W", dest="weights", action=_Weight, help="a trait's weight in Mulamba-Mock (1)"
    )
    for group in (blup, own):
        group.add_argument(
            "--model",
            choices=("repeatability", "sites"),
            default="repeatability",
            help="the environments are harvests of the same plots (the default), or different sites",
        )
