"""Every interval and probability that an analysis prints, against the truth of simulated programmes.

`pytest -n0 -m slow -s tests/analyses/test_coverage.py` prints the table of docs/published.md.
"""

import deserves
import numpy as np
import pandas as pd
import pytest
import truths
from simulator import SCENARIOS, Programme, Traits
from tally import Tally, most_warned, summary

import gxebridge as gx

SERIES = ["clean", "zones", "sparse", "unequal slopes", "crossover", "erratic entries", "unequal errors, lost plots"]
ONE_YEAR = ["one year", "one year, crossover", "one year, unequal errors"]
RUNS = {
    "recommend": dict.fromkeys([*SERIES, "table of means", "one year, means"], 12)
    | {"markers, 4 sites": 15, "markers, 9 sites": 15},
    "bisegmented": dict.fromkeys([*ONE_YEAR, "clean"], 20),
    "ammi": dict.fromkeys([*ONE_YEAR, "one year, means"], 15),
    "interactions": {"two treatments": 30, "two treatments, unequal errors": 15},
    "progress": {"two treatments": 60, "two treatments, unequal errors": 30},
    "correlations": {"two treatments": 30},
    "pca": {"two treatments": 50},
    "blup": dict.fromkeys([*ONE_YEAR, "clean", "sparse"], 40),
    "select": {"one year": 20, "clean": 15},
}
# Each model of the interaction, where it is true and where there is no pattern for it to find.
RUNS |= {
    "recommend, simple": {"sparse": 12, "crossover": 12},
    "recommend, slopes": {"sparse": 12, "unequal slopes": 12},
    "recommend, factors": {"sparse": 12, "crossover": 12},
    "recommend, covariates": {"sparse": 12, "crossover": 12},
}
OF_SEVERAL_TRAITS = ("correlations", "pca", "select")
LIMITS_OF_THE_DESIGN = ("has only one year", "with one value per cell")  # warnings that clean data may get
KNOWN_MISSES = {  # the manual explains each
    "bisegmented": {("clean", "means")},
    "ammi": {("one year, unequal errors", "shares"), ("one year, unequal errors", "singular values")},
}


def analysed(analysis, scenario, seed):
    """The result, and the truth behind it."""
    options = {"sampling": gx.Sampling(ess=200), "seed": seed}
    analysis, _, interaction = analysis.partition(", ")
    if analysis in OF_SEVERAL_TRAITS:
        traits = Traits(scenario, seed)
        return getattr(gx, analysis)(traits.trial, list(traits.names), **options), traits
    programme = Programme(scenario, seed)
    if analysis == "recommend":
        options |= {"check": programme.checks, "sensitivity": False, "interaction": interaction or "auto"}
        options |= {"covariates": programme.covariates} if interaction == "covariates" else {}
        options |= {"markers": programme.markers} if scenario.by_markers else {}
    return getattr(gx, analysis)(programme.trial, "y", **options), programme


def tally_of(analysis, result, truth):
    tally = Tally()
    getattr(truths, f"of_{analysis.partition(',')[0]}")(tally, result, truth)
    warnings = [note for note in result.notes if note.startswith("Warning")]
    tally.warnings = [text for text in warnings if not any(limit in text for limit in LIMITS_OF_THE_DESIGN)]
    return tally


def run(analysis, name, seed):
    return tally_of(analysis, *analysed(analysis, SCENARIOS[name], seed))


def percent(share):
    return f"{100 * share:.1f}"


def rows_of_the_manual(analysis, tallies):
    """Each quantity over all scenarios, and in the two where it is furthest below and above what was stated."""
    overall = summary([tally for own in tallies.values() for tally in own])
    by_scenario = pd.concat({name: summary(own) for name, own in tallies.items()})
    rows = []
    for quantity, row in overall.iterrows():
        own = by_scenario.xs(quantity, level=1)
        gaps = own["true"] - own["stated"]
        ends = [
            f"{round(100 * gaps[name]):+} {name}" if len(own) > 1 else "" for name in (gaps.idxmin(), gaps.idxmax())
        ]
        rows.append([quantity, percent(row["stated"]), f"{percent(row['true'])} ± {percent(row['se'])}", *ends])
    clean = [tally for name, own in tallies.items() if not SCENARIOS[name].unequal_errors for tally in own]
    rows.append(["*a warning*", "", f"{sum(bool(tally.warnings) for tally in clean)} of {len(clean)} runs", "", ""])
    names = [f"`{analysis}`", *[""] * (len(rows) - 1)]
    return ["| " + " | ".join([name, *row]).replace("-", "−") + " |" for name, row in zip(names, rows, strict=True)]


@pytest.fixture(scope="module")
def manual():
    rows = []
    yield rows
    header = ["| Analysis | Quantity | Stated, % | True, % | Lowest, points | Highest, points |", "|---" * 6 + "|"]
    print("", *header, *rows, sep="\n")


@pytest.mark.slow
@pytest.mark.parametrize("analysis", RUNS)
def test_what_an_analysis_states_is_true(analysis, manual):
    tallies = {name: [run(analysis, name, seed) for seed in range(runs)] for name, runs in RUNS[analysis].items()}
    manual += rows_of_the_manual(analysis, tallies)
    misses = set()
    for name, own in tallies.items():
        misses |= {(name, quantity) for quantity in summary(own).query("not holds").index}
        if not SCENARIOS[name].unequal_errors and sum(bool(tally.warnings) for tally in own) > most_warned(len(own)):
            misses.add((name, "warnings"))
    known = KNOWN_MISSES.get(analysis, set())
    assert misses <= known
    together = summary([tally for own in tallies.values() for tally in own])
    assert set(together.query("not holds").index) <= {quantity for _, quantity in known}


@deserves.ONE_YEAR
@pytest.mark.parametrize(
    ("analysis", "name"),
    [("recommend", "one year"), ("bisegmented", "one year"), ("ammi", "one year, means"), ("blup", "one year")],
)
def test_the_tally_notices_another_programmes_truth(analysis, name):
    result, truth = analysed(analysis, SCENARIOS[name], seed=0)
    right, wrong = (summary([tally_of(analysis, result, own)]) for own in (truth, Programme(SCENARIOS[name], 1)))
    assert (right["true"] - wrong["true"]).max() > 0.4


@pytest.mark.parametrize(("width", "holds"), [(1.44, False), (1.96, True), (4, False)])
def test_the_limits_pass_right_intervals_only(width, holds):
    tallies = [Tally() for _ in range(40)]
    for tally, truth in zip(tallies, np.random.default_rng(0).normal(size=(40, 100)), strict=True):
        tally.interval("values", pd.DataFrame({"lower": [-width], "upper": [width]}), truth)
    assert summary(tallies)["holds"].item() == holds
