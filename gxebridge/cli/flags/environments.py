"""The analyses of genotypes across environments."""

from typing import Any

from gxebridge.cli.flags import shared
from gxebridge.cli.flags.trial import NumberByColumn, analysis


def add(commands: Any) -> None:
    analysis(commands, "anova", "analysis of variance in each environment and over all")
    own = analysis(commands, "bisegmented", "adaptability and stability by bisegmented regression")
    own.add_argument("--prior", choices=("scaled", "paper", "frequentist"), help="default: scaled")
    own.add_argument(
        "--earlier", metavar="FILE", help="for the frequentist prior: an earlier trial, result.gxe or ols.csv"
    )
    own.add_argument("--compare-priors", action="store_true", default=None, help="by DIC and ten-fold cross-validation")
    own.add_argument(
        "--model",
        choices=("bisegmented", "eberhart_russell"),
        help="eberhart_russell has one slope, and needs only three environments",
    )
    own.add_argument("--error-variance", metavar="V", type=float, help="of one mean, for a table of means")

    analysis(commands, "interactions", "which interactions of genotype, environment and treatment matter, by DIC")
    own = analysis(commands, "progress", "the genetic trend in a series of trials, or by year of release")
    own.add_argument(
        "--release-year", metavar="COL", help="none takes each one's first year in the series; default: release_year"
    )
    shared.trial_model(own)
    own = analysis(commands, "ammi", "stability and specific adaptation by Bayesian AMMI")
    own.add_argument("--axes", metavar="N", type=int, help="default: all there are, but at most 8")
    own.add_argument("--error-variance", metavar="V", type=float, help="of one mean, for a table of means")
    own = analysis(commands, "correlations", "Bayesian correlations between traits and between treatments")
    own.add_argument("--unit", choices=("plot", "genotype"), help="what to correlate; default: plot")
    own = analysis(commands, "pca", "Bayesian principal components of several traits")
    own.add_argument("--unit", choices=("plot", "genotype"), help="the rows; default: genotype")
    own.add_argument(
        "--no-scale", dest="scale", action="store_false", default=None, help="keep each trait's own variance"
    )
    _nitrogen(commands)
    _recommend(commands)
    _plan(commands)


def _recommend(commands: Any) -> None:
    own = analysis(commands, "recommend", "which genotypes to release, retest or drop, and where")
    own.add_argument("--top", metavar="K", type=int, help="the size of the leading group (3)")
    own.add_argument("--check", metavar="NAME", action="append", help="a cultivar to beat; repeat it")
    own.add_argument("--margin", metavar="PERCENT", type=float, help="by how much to beat the best (0)")
    own.add_argument("--release-at", metavar="P", type=float, help="the probability for release (0.8)")
    own.add_argument("--drop-below", metavar="P", type=float, help="the probability to stay in (0.2)")
    own.add_argument("--min-years", metavar="N", type=int, help="the years that a release needs (2)")
    own.add_argument("--keep", metavar="N", type=int, help="for an early stage: advance the best N")
    shared.limits(own)
    own.add_argument(
        "--family",
        choices=("gaussian", "binomial", "poisson", "ordinal", "proportion"),
        help="for counts out of a --total, other counts, scores, or shares that were not counted",
    )
    own.add_argument("--total", metavar="COL", help="out of how many a binomial trait counts: a column or a number")
    own.add_argument("--lower", metavar="COL", action="append", help="a --trait in which less is better")
    own.add_argument(
        "--residual",
        choices=("auto", "environment", "pooled"),
        help="an error variance for each environment, or one for all; auto takes the first, except in a table of means",
    )
    own.add_argument(
        "--interaction",
        choices=("auto", "simple", "slopes", "factors", "covariates"),
        help="what the interaction follows; auto leaves simple only for a model that clearly predicts better",
    )
    own.add_argument("--covariates", metavar="FILE", help="a row per environment; those with no plots are predicted")
    shared.trial_model(own)
    own.add_argument("--standard-error", metavar="COL", help="of each mean, in a table of means")
    own.add_argument(
        "--zone-weight",
        dest="zone_weights",
        metavar=("ZONE", "WEIGHT"),
        nargs=2,
        action=NumberByColumn,
        help="a zone's weight overall, such as its area; repeat it for each",
    )
    own.add_argument("--no-sensitivity", dest="sensitivity", action="store_false", default=None, help="skip the refits")


def _plan(commands: Any) -> None:
    own = analysis(commands, "plan", "how many sites, years and replicates to sow, and which sites repeat each other")
    own.add_argument(
        "--cost",
        dest="costs",
        metavar=("ITEM", "AMOUNT"),
        nargs=2,
        action=NumberByColumn,
        help="of a plot, of a site in one year, or of a year; repeat it",
    )
    own.add_argument("--budget", metavar="AMOUNT", type=float, help="for one cohort, over all its years of testing")
    own.add_argument("--entries", metavar="N", type=int, help="in each trial; by default as many as in the last year")
    own.add_argument("--fraction", metavar="F", type=float, help="the share of the entries to keep (0.1)")
    shared.trial_model(own)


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
    parser.add_argument("--seed-moisture", metavar="PERCENT", type=float, help="water in the seed mass")
    parser.add_argument("--protein-factor", metavar="F", type=float, help="default: 6.25")
    parser.add_argument("--prefix", help="put before the new columns' names")
    parser.add_argument("--out", metavar="FILE", required=True, help="the CSV file to write")
