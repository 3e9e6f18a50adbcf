import pandas as pd
import pytest
from numpy.testing import assert_allclose

import gxebridge as gx
from gxebridge import examples

pytestmark = pytest.mark.quick


@pytest.mark.r
def test_the_classics_are_rs():
    keys = ["site", "year", "variety"]
    ours, theirs = (
        d.astype(dict.fromkeys(keys, str)).sort_values(keys)
        for d in (examples.barley().data, gx.r_data("barley", "lattice"))
    )
    assert ours[[*keys, "yield"]].to_numpy().tolist() == theirs[[*keys, "yield"]].to_numpy().tolist()
    oats = examples.oats().data.astype({"nitrogen": float})
    assert oats.to_numpy().tolist() == gx.r_data("Oats", "nlme").to_numpy().tolist()


@pytest.mark.parametrize(
    ("simulate", "rows"),
    [
        (examples.simulate_bisegmented, 43 * 4 * 3),
        (examples.simulate_bean, 40 * 4 * 2 * 4),
        (examples.simulate_coffee, 30 * 2 * 3),
    ],
)
def test_a_simulator_has_the_papers_size_and_follows_its_seed(simulate, rows):
    data = simulate(seed=5).trial.data
    assert len(data) == rows
    pd.testing.assert_frame_equal(data, simulate(seed=5).trial.data)
    assert not data.equals(simulate(seed=6).trial.data)


def test_the_bean_truth_is_behind_its_plots():
    trial, truth = examples.simulate_bean(genotypes=12, environments=1500, blocks=2)
    means = trial.data.groupby(["genotype", "nitrogen"], observed=True)["yield"].mean()
    assert_allclose(means, truth["genotypes"]["value"], atol=30)  # the standard error is 7


def test_the_coffee_truth_is_behind_its_plots():
    trial, truth = examples.simulate_coffee(progenies=4000)
    means = trial.data.groupby("genotype", observed=True).mean(numeric_only=True)
    reliability = means.corrwith(truth["genotypes"].set_index("genotype")) ** 2
    assert_allclose(reliability[truth["parameters"]["trait"]], truth["parameters"]["h2"], atol=0.04)
