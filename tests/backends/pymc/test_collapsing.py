"""Animal models of scores, with the animals' effects integrated out, against Gibbs on the pedigree's own equations."""

import numpy as np
import pandas as pd
import pytest
from helpers import CLOSE, assert_same_posterior, fit_by
from threadpoolctl import threadpool_limits

import gxebridge as gx
from gxebridge.backends.pymc.mixed import rotation
from gxebridge.backends.pymc.mixed.gibbs import collapsing


def herd(young=60):
    """Simulated: the young of 4 sires and 16 dams, which have no records."""
    rng = np.random.default_rng(0)
    sires, dams = rng.integers(4, size=young), rng.integers(4, 20, size=young)
    parents = rng.normal(size=20)
    value = (parents[sires] + parents[dams]) / 2 + rng.normal(size=young) / np.sqrt(2)
    names = {"animal": np.arange(20, 20 + young), "dam": dams, "sire": sires}
    pedigree = pd.DataFrame({column: [f"A{number}" for number in numbers] for column, numbers in names.items()})
    liability = value + rng.normal(size=young)
    data = pedigree.assign(
        x=rng.normal(size=young),
        alive=(liability > 0.4).astype(int),
        score=np.digitize(liability, [-0.7, 0.6]),
        weight=0.6 * liability + rng.normal(size=young),
    )
    return {"data": data, "pedigree": pedigree}


HERD = herd()
HELD = {"V": 1, "fix": 1}
SURVIVAL = HERD | {"fixed": "alive ~ x", "random": "~animal", "family": "threshold"}
SURVIVAL |= {"prior": {"R": HELD, "G": [{"V": 1, "nu": 1000, "alpha.mu": 0, "alpha.V": 1}]}}
WITH_GAPS = HERD["data"].assign(weight=HERD["data"]["weight"][3:], score=HERD["data"]["score"][:-4])
TWO_TRAITS = HERD | {
    "fixed": "cbind(weight, score) ~ trait + x",
    "random": "~us(trait):animal",
    "rcov": "~us(trait):units",
    "family": ["gaussian", "threshold"],
    "data": WITH_GAPS,
    "prior": {"R": {"V": np.eye(2), "nu": 8, "fix": 2}, "G": [{"V": 0.5 * np.eye(2), "nu": 10}]},
}


def plain_gibbs(model, **more):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(rotation, "_MOST_ANIMALS", 0)
        fit = fit_by("auto", **model, draws=4000, **more)
    assert "eigenvectors" not in fit.provenance["plan"]
    return fit


@pytest.mark.parametrize(
    "model",
    [pytest.param(SURVIVAL, marks=pytest.mark.slow), TWO_TRAITS],
    ids=["survival", "a weight and a score, with gaps"],
)
def test_it_agrees_in_every_effect_and_in_dic(model):
    collapsed = fit_by("auto", **model, draws=4000, pr=True)
    assert "eigenvectors" in collapsed.provenance["plan"]
    assert "DIC" in set(assert_same_posterior(collapsed, plain_gibbs(model, pr=True)).table["parameter"])


@pytest.mark.slow
def test_the_check_catches_a_wrong_jacobian(monkeypatch):
    scaled = collapsing._Scaled
    monkeypatch.setattr(collapsing, "_Scaled", lambda outcome, trait, count: scaled(outcome, trait, count - 2))
    wrong = fit_by("auto", **SURVIVAL, draws=4000)
    assert gx.crosscheck(wrong, plain_gibbs(SURVIVAL), margin=CLOSE).verdict == "disagree"


def test_a_seed_gives_the_same_draws_on_one_core():
    fits = []
    for count in (1, 2):
        with threadpool_limits(count):
            fits.append(fit_by("auto", **SURVIVAL | herd(young=400), draws=50))
    pd.testing.assert_frame_equal(fits[0].draws, fits[1].draws, check_exact=True)
