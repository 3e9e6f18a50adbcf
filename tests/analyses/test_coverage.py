"""Every interval and probability of `recommend`, against the truth of simulated programmes."""

import numpy as np
import pytest
import truths
from simulator import SCENARIOS, Programme

import gxebridge as gx

pytestmark = pytest.mark.filterwarnings("ignore::gxebridge.GxEWarning")
RUNS = 40
PROMISED = ["values", "untested lines", "unseen cells", "slopes"]
LIMITS = ("has only one year", "with one value per cell")  # warnings of what the design can't show


def simulate(scenario, runs):
    tally, warned = truths.Tally(), 0
    for seed in range(runs):
        programme = Programme(scenario, seed)
        options = {"check": programme.checks, "markers": programme.markers if scenario.by_markers else None}
        result = gx.recommend(
            programme.trial, "y", **options, sensitivity=False, sampling=gx.Sampling(ess=400), seed=seed
        )
        truths.of_recommend(tally, result, programme)
        warnings = [note for note in result.notes if note.startswith("Warning")]
        warned += any(not any(limit in warning for limit in LIMITS) for warning in warnings)
    return tally, warned / runs


@pytest.mark.slow
@pytest.mark.parametrize("name", SCENARIOS)
def test_what_recommend_states_is_true(name):
    tally, warned = simulate(SCENARIOS[name], RUNS)
    coverage, chances = tally.coverage(), tally.calibration()
    print(f"\n{name}: warned in {warned:.0%} of runs", coverage.round(3), chances.round(3), sep="\n")
    assert coverage.filter(PROMISED).between(0.92, 0.98).all()
    errors = np.sqrt(0.05 * 0.95 / coverage.index.map(lambda quantity: len(tally.held[quantity])))
    assert (coverage > 0.9 - 2 * errors).all()
    assert ((chances["stated"] - chances["true"]).abs() < 0.05 + 1 / np.sqrt(chances["claims"])).all()
    assert warned <= 0.05 or SCENARIOS[name].unequal_errors


def test_the_tally_notices_another_programmes_truth():
    scenario = SCENARIOS["clean"]
    result = gx.recommend(
        Programme(scenario, 0).trial,
        "y",
        check=["G000", "G001"],
        sensitivity=False,
        sampling=gx.Sampling(ess=100),
        seed=1,
    )
    right, wrong = truths.Tally(), truths.Tally()
    truths.of_recommend(right, result, Programme(scenario, 0))
    truths.of_recommend(wrong, result, Programme(scenario, 1))
    assert right.coverage()["grown cells"] > 0.9
    assert wrong.coverage()["grown cells"] < 0.6
