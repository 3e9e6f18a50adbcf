"""lmer on both backends against plain Rscript: lme4's own examples, and simulated designs."""

from dataclasses import replace

import deserves
import numpy as np
import pytest
from lmer_cases import Case, cells_of, gaps, in_plain_r, shortfall, simulated

import gxebridge as gx
from gxebridge.backends.dialects import lme4_names

pytestmark = pytest.mark.r
SAME_PEAK = 1e-5  # of the log-likelihood
# That much below a peak is √(2 × 1e-5) = 0.0045 standard errors from it, and a variance's error is up to its own size.
SAME_ESTIMATES = 0.0045


def examples():
    sleep, cake = gx.r_data("sleepstudy", "lme4"), gx.r_data("cake", "lme4")
    ratings = gx.r_data("InstEval", "lme4").head(1500)
    awkward = sleep.assign(
        w=np.tile([3.0, 1, 2], 60), twice=2 * sleep["Days"], units=sleep["Days"] % 3, **{"my line": sleep["Subject"]}
    )
    awkward.loc[[2, 40], "Reaction"], awkward.loc[7, "Days"], awkward.loc[9, "w"] = np.nan, np.nan, np.nan
    return {
        "slopes": Case("Reaction ~ Days + (Days | Subject)", sleep),
        "slopes by ML": Case("Reaction ~ Days + (Days | Subject)", sleep, REML=False),
        "uncorrelated": Case("Reaction ~ Days + (Days || Subject)", sleep),
        "slope that is only random": Case("log(Reaction) ~ 1 + (Days | Subject)", sleep),
        "Dyestuff": Case("Yield ~ 1 + (1 | Batch)", gx.r_data("Dyestuff", "lme4")),
        "Dyestuff2": Case("Yield ~ 1 + (1 | Batch)", gx.r_data("Dyestuff2", "lme4")),
        "Penicillin": Case("diameter ~ (1 | sample) + (1 | plate)", gx.r_data("Penicillin", "lme4")),
        "Pastes": Case("strength ~ (1 | batch/cask)", gx.r_data("Pastes", "lme4")),
        "cake": Case("angle ~ recipe * temperature + (1 | recipe:replicate)", cake),
        "InstEval": Case("y ~ service + (1 | s) + (1 | d) + (1 | dept:service)", ratings),
        "gaps, aliases and weights": Case("Reaction ~ Days + twice + (1 | Subject)", awkward, weights="w"),
        "offsets": Case("Reaction ~ offset(10 * Days) + (1 | Subject)", awkward, offset="twice"),
        "names": Case("Reaction ~ Days + (1 | `my line`/units) + (0 + Days | `my line`) + (1 | units)", awkward),
    }


@pytest.fixture(scope="session")
def published(tmp_path_factory):
    cases = examples()
    in_r = in_plain_r(list(cases.values()), tmp_path_factory.mktemp("lme4"))
    return dict(zip(cases, zip(cases.values(), in_r, strict=True), strict=True))


def dense_log_likelihood(fit):
    """From the textbook's formula, at the fit's own variances."""
    model = fit._model
    relative = np.ones(fit.nobs) if model.relative_variances is None else model.relative_variances
    v = np.diag(fit.sigma**2 * relative)
    for term, matrix in zip(lme4_names.in_order(model), gx.lme4.VarCorr(fit).values(), strict=True):
        z, group = model.columns(term).values, fit.data.groupby(list(term.factors)).ngroup().to_numpy()
        v += (z @ matrix.to_numpy() @ z.T) * (group[:, None] == group)
    x = model.design.values
    errors = model.response - x @ gx.lme4.fixef(fit)
    deviance = fit.nobs * np.log(2 * np.pi) + np.linalg.slogdet(v)[1] + errors @ np.linalg.solve(v, errors)
    if fit.REML:
        deviance += np.linalg.slogdet(x.T @ np.linalg.solve(v, x) / (2 * np.pi))[1]
    return -deviance / 2


@deserves.warning("These fixed effects are not estimable and were dropped")
@deserves.warning("rows have missing values and are left out")
def test_lme4s_examples_have_lme4s_numbers_names_and_order(published, backend):
    for name, (case, theirs) in published.items():
        ours = cells_of(case.fit(backend))
        assert abs(shortfall(ours, theirs)) < SAME_PEAK, name
        assert gaps(ours, theirs).max() < (1e-9 if backend == "r" else SAME_ESTIMATES), name
        assert ours["figures", "singular", "value"] == theirs["figures", "singular", "value"], name


@deserves.warning("These fixed effects are not estimable and were dropped")
@deserves.warning("rows have missing values and are left out")
def test_the_comparison_sees_another_model(published):
    case, theirs = published["gaps, aliases and weights"]
    ours = cells_of(replace(case, data=case.data.assign(w=case.data["w"] ** 1.1)).fit("pymc"))
    assert shortfall(ours, theirs) > SAME_PEAK
    assert gaps(ours, theirs).max() > SAME_ESTIMATES


@pytest.mark.parametrize("count", [20, pytest.param(200, marks=pytest.mark.slow)])
def test_simulated_designs_reach_lme4s_maximum(count, tmp_path):
    cases = [simulated(seed) for seed in range(count)]
    shortfalls, singular = [], 0
    for case, theirs in zip(cases, in_plain_r(cases, tmp_path), strict=True):
        fit = case.fit("pymc")
        ours = cells_of(fit)
        shortfalls.append(shortfall(ours, theirs))
        singular += fit.isSingular
        assert gx.lme4.logLik(fit) == pytest.approx(dense_log_likelihood(fit), abs=1e-6), case.formula
        assert shortfalls[-1] < -SAME_PEAK or gaps(ours, theirs).max() < SAME_ESTIMATES, case.formula
    higher = np.less(shortfalls, -SAME_PEAK).sum()
    print(f"Worst shortfall {max(shortfalls):.2g}; {higher} above lme4; {singular} singular")
    assert max(shortfalls) < SAME_PEAK
    assert count / 4 < singular < count
