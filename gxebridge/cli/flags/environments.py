"""The analyses of genotypes across environments."""

from typing import Any

from gxebridge.cli.flags.trial import analysis


def add(commands: Any) -> None:
    analysis(commands, "anova", "analysis of variance in each environment and over all")
    own = analysis(commands, "bisegmented", "adaptability and stability by bisegmented regression")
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

    analysis(commands, "interactions", "which interactions of genotype, environment and treatment matter, by DIC")
    own = analysis(commands, "progress", "genetic progress per year of release")
    own.add_argument("--release-year", metavar="COL", default="release_year", help="default: release_year")
    own = analysis(commands, "ammi", "stability and specific adaptation by Bayesian AMMI")
    own.add_argument("--axes", metavar="N", type=int, help="default: all there are, but at most 8")
    own.add_argument("--error-variance", metavar="V", type=float, help="of one mean, for a table of means")
    own = analysis(commands, "correlations", "Bayesian correlations between traits and between treatments")
    own.add_argument("--unit", choices=("plot", "genotype"), default="plot", help="what to correlate; default: plot")
    own = analysis(commands, "pca", "Bayesian principal components of several traits")
    own.add_argument("--unit", choices=("plot", "genotype"), default="genotype", help="the rows; default: genotype")
    own.add_argument("--no-scale", dest="scale", action="store_false", help="keep each trait's own variance")
    _nitrogen(commands)


def _nitrogen(commands: Any) -> None:
    summary = "add nitrogen efficiencies, protein and harvest index to a table"
    parser = commands.add_parser("nitrogen_indices", help=summary, description=summary, allow_abbrev=False)
    parser.set_defaults(run="nitrogen:run")
    parser.add_argument("file", metavar="FILE", help="a table with a row per plot")
    parser.add_argument("--sheet", metavar="NAME", help="the sheet, in a workbook with several")
    for flag, text in {
        "--seed-mass": "such as: yield kg/ha",
        "--straw-mass": "all of the dry shoot but the seed",
        "--total-mass": "the dry shoot with the seed, in place of the straw",
        "--n-supply": "the nitrogen supplied",
        "--seed-n": "such as: seed_n %%",
        "--seed-protein": "in place of the seed's N",
        "--straw-n": "in %%, g/kg, mg/g or g/g",
    }.items():
        parser.add_argument(flag, metavar=("COL", "UNIT"), nargs=2, help=text)
    parser.add_argument("--seed-moisture", metavar="PERCENT", type=float, default=0, help="water in the seed mass")
    parser.add_argument("--protein-factor", metavar="F", type=float, default=6.25, help="default: 6.25")
    parser.add_argument("--prefix", default="", help="put before the new columns' names")
    parser.add_argument("--out", metavar="FILE", required=True, help="the CSV file to write")
