"""The choice of sampler, its chains, and that every sampler finds the same posterior."""

import threading
from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest
from helpers import CLOSE, assert_same_posterior, fit_by, stan_model
from scipy import optimize, stats
from small_models import MIDSIZE, PLOTS, RESIDUAL, SCALARS, THREE_TRAITS, TWO_TRAITS, expanded, simulated, wishart

import gxebridge as gx
from gxebridge.analyses.sampling import shortfall
from gxebridge.backends.pymc.mixed import equations, plan
from gxebridge.backends.pymc.mixed.gibbs import partition, sweeps
from gxebridge.backends.pymc.mixed.gibbs.nested_scaling import NestedScaling
from gxebridge.backends.pymc.mixed.gibbs.partition import blocks_of
from gxebridge.backends.pymc.mixed.gibbs.sweeps import Sweeps
from gxebridge.backends.pymc.mixed.metropolis import collapsed, sieve
from gxebridge.backends.pymc.mixed.precision import Precision
from gxebridge.backends.pymc.mixed.problem import PoorFitError, Problem
from gxebridge.mirrors.mcmcglmm.description import describe
from gxebridge.models.mixed.assembly import assemble
from gxebridge.models.run import Run
from gxebridge.numerics.ldl import SparseFactoriser
from gxebridge.support.cores import one_core


def chosen(**model):
    return plan.choose(Problem(assemble(describe(**model)), Run(4, 1000, 0, 1, 1), wants_dic=True))


@pytest.mark.quick
@pytest.mark.parametrize(
    ("changes", "sampler", "reason"),
    [
        ({}, "strata", "balanced"),
        ({"data": PLOTS[1:]}, "metropolis", "one proposal"),
        ({"fixed": "y ~ x"}, "metropolis", "one proposal"),
        ({"fixed": "y ~ 1", "prior": SCALARS["prior"] | {"B": {"mu": 0, "V": 1}}}, "metropolis", "one proposal"),
        ({"data": simulated(150, 20)[1:]}, "sieve", "one factorisation"),
        ({"data": simulated(4, 40), "rcov": "~idh(site):units", "prior": None}, "gibbs", "43 variances"),
        (THREE_TRAITS, "canonical", "share one design"),
        (THREE_TRAITS | {"fixed": "cbind(y, z, x) ~ trait + site"}, "metropolis", "one proposal"),
        (TWO_TRAITS | {"data": PLOTS.assign(z=PLOTS["z"][1:])}, "gibbs", "filled in"),
    ],
)
def test_the_plan_follows_the_model_and_says_why(changes, sampler, reason):
    choice = chosen(**SCALARS | changes)
    assert choice.sampler.name == sampler
    assert reason in choice.reason


def test_the_readmes_model_gets_one_sampler_whatever_the_seed():
    oats = gx.examples.oats().data
    model = {"data": oats, "prior": {"R": RESIDUAL, "G": [expanded(oats["yield"].var())] * 2}, "backend": "pymc"}
    fits = [gx.MCMCglmm("yield ~ nitrogen + variety", "~block + block:variety", **model, seed=k) for k in range(20)]
    assert {fit.provenance["plan"] for fit in fits} == {plan.STRATA.merit}
    assert set(fits[0].provenance["versions"]) == {"gxebridge", "python", "numpy", "scipy"}


@pytest.mark.quick
def test_a_fallback_is_recorded(monkeypatch):
    def give_up(problem, report):
        raise PoorFitError("it was made to")

    monkeypatch.setattr(plan, "SAMPLERS", (replace(plan.STRATA, sample=give_up), plan.GIBBS))
    made = gx.MCMCglmm(**SCALARS, seed=1, backend="pymc").provenance
    assert made["sampler"].startswith("Gibbs")
    assert made["plan"].startswith("Fell back from the sampler 'strata', as it was made to.")
    assert "numba" in made["versions"]


def test_a_sampler_that_is_asked_for_says_why_it_cannot():
    with pytest.raises(gx.UnsupportedError, match="'strata' can't take this model, as the design is not balanced"):
        fit_by("strata", **SCALARS | {"data": PLOTS[1:]})


def test_gibbs_leaves_rstanarms_priors_to_others():
    """It has no step for them, and must not put MCMCglmm's in their place."""
    data = pd.concat([PLOTS] * 2, ignore_index=True)
    terms = {f"g{k}": np.random.default_rng(k).integers(3, size=len(data)) for k in range(33)}
    formula = "y ~ " + " + ".join(f"(1 | {name})" for name in terms)
    system = assemble(stan_model(formula, data.assign(**terms).astype(dict.fromkeys(terms, float))))
    choice = plan.choose(Problem(system, Run(4, 1000, 0, 1, 1), wants_dic=False))
    assert choice.sampler.name == "nuts"
    assert "has no Gibbs step" in choice.reason


@pytest.mark.parametrize(
    ("sampler", "model"),
    [("metropolis", SCALARS), ("sieve", MIDSIZE), ("gibbs", SCALARS)],
    ids=["metropolis", "sieve", "gibbs"],
)
def test_each_sampler_agrees_with_the_strata(sampler, model):
    exact, other = (fit_by(name, **model, draws=4000, pr=True) for name in ("strata", sampler))
    assert_same_posterior(exact, other)
    assert other.summary()["eff.samp"].min() > 0.5 * len(other.draws)


def test_the_margin_catches_any_one_sd_that_is_a_tenth_too_small():
    one, other = (fit_by("strata", **SCALARS, draws=4000, seed=seed).draws for seed in (1, 2))
    assert_same_posterior(one, other)
    for name, draws in other.items():
        narrowed = other.assign(**{name: draws.median() + 0.9 * (draws - draws.median())})
        assert gx.crosscheck(one, narrowed, margin=CLOSE).verdict == "disagree", name


@pytest.mark.parametrize(
    "prior",
    [
        {"R": wishart(2), "G": [expanded(4, 2)]},
        {"R": {"V": np.eye(2) + 1, "nu": 3, "fix": 2}, "G": [wishart(2)]},
        {"R": wishart(2), "G": [expanded(1, 2) | {"alpha.mu": [1, 2]}]},
    ],
    ids=["expanded", "fixed", "expanded off zero"],
)
def test_gibbs_agrees_with_metropolis_on_matrices(prior):
    exact, other = (fit_by(name, **TWO_TRAITS | {"prior": prior}, draws=4000) for name in ("metropolis", "gibbs"))
    assert_same_posterior(exact, other)


@pytest.mark.parametrize("related", [False, True])
def test_the_canonical_sampler_agrees_with_gibbs_in_every_effect_and_in_dic(related):
    model = THREE_TRAITS | {"data": PLOTS[3:].assign(animal=PLOTS["gen"]), "draws": 4000, "pr": True}
    if related:
        pedigree = pd.DataFrame({"id": PLOTS["gen"].unique(), "dam": list("aabbb") * 2, "sire": list("xy") * 5})
        model |= {"random": "~us(trait):animal", "pedigree": pedigree}
    canonical, gibbs = fit_by("canonical", **model), fit_by("gibbs", **model)
    assert "DIC" in set(assert_same_posterior(canonical, gibbs).table["parameter"])


def test_the_canonical_sampler_agrees_with_gibbs_under_expansion():
    """Some genotypes of the pedigree have no plots, and the effects are not kept."""
    pedigree = pd.DataFrame({"id": PLOTS["gen"].unique(), "dam": list("aabbb") * 2, "sire": list("xy") * 5})
    genetic = expanded(1, 3) | {"V": np.diag([1, 2, 0.5]), "nu": 4, "alpha.V": np.diag([4, 0.3, 1])}
    model = THREE_TRAITS | {"data": PLOTS[3:].assign(animal=PLOTS["gen"]), "draws": 4000, "pedigree": pedigree}
    model |= {"random": "~us(trait):animal", "prior": {"R": wishart(3), "G": [genetic]}}
    canonical, gibbs = fit_by("canonical", **model), fit_by("gibbs", **model)
    assert "DIC" in set(assert_same_posterior(canonical, gibbs).table["parameter"])


def with_incomplete_blocks(genotypes, sites, blocks):
    plots = simulated(genotypes, sites)
    plots["block"] = np.random.default_rng(0).integers(blocks, size=len(plots)).astype(str)
    return SCALARS | {"random": "~gen + block + gen:site", "data": plots}


def terms_in_each_block(model):
    system = assemble(describe(**model))
    return [list(block.effects.terms) for block in blocks_of(system, Precision.of_residuals(system))]


def test_gibbs_takes_two_blocks_only_where_the_equations_would_fill():
    assert terms_in_each_block(with_incomplete_blocks(120, 6, blocks=240)) == [[0, 2], [1]]
    assert terms_in_each_block(with_incomplete_blocks(15, 4, blocks=20)) == [[0, 1, 2]]


def test_gibbs_in_two_blocks_agrees_with_metropolis(monkeypatch):
    monkeypatch.setattr(partition, "_LEAST_SAVING", 0)
    model = with_incomplete_blocks(15, 4, blocks=20)
    assert terms_in_each_block(model) == [[0, 2], [1]]
    assert_same_posterior(*(fit_by(name, **model, draws=4000) for name in ("gibbs", "metropolis")))


@pytest.mark.parametrize(("random", "is_nested"), [("~gen + gen:site", True), ("~gen + site:rep", False)])
def test_only_nested_terms_are_scaled_against_each_other(random, is_nested):
    system = assemble(describe("y ~ site", random, data=PLOTS[3:]))
    assert (NestedScaling.of(system) is not None) == is_nested


def test_gibbs_agrees_with_metropolis_on_nested_matrices():
    prior = {"R": wishart(2), "G": [expanded(4, 2), wishart(2)]}
    model = TWO_TRAITS | {"random": "~us(trait):gen + us(trait):gen:site", "data": PLOTS[3:], "prior": prior}
    assert NestedScaling.of(assemble(describe(**model))) is not None
    exact, gibbs = (fit_by(name, **model, draws=8000, pr=True) for name in ("metropolis", "gibbs"))
    assert_same_posterior(exact, gibbs)  # of 119 quantities, which need twice the usual draws


LARGE = SCALARS | {"data": simulated(genotypes=100, sites=10)}


def teams_of(model, draws=1000):
    return len(Sweeps(Problem(assemble(describe(**model)), Run(4, draws, 0, 1, 1), wants_dic=False)).teams)


def test_gibbs_in_several_teams_agrees_with_the_strata(monkeypatch):
    assert (teams_of(LARGE), teams_of(SCALARS)) == (2, 1)
    monkeypatch.setattr(sweeps, "_ROWS_FOR_TWO_TEAMS", 0)
    assert teams_of(SCALARS, draws=4001) == 4
    exact, gibbs = (fit_by(name, **SCALARS, draws=4001) for name in ("strata", "gibbs"))
    assert_same_posterior(exact, gibbs)
    assert gibbs.VCV["units"].is_unique


@pytest.mark.parametrize("sampler", ["metropolis", "sieve", "emulator", "gibbs"])
def test_a_seed_gives_the_same_draws_on_one_core(sampler):
    on_all = fit_by(sampler, **LARGE, chains=2, draws=500)
    with one_core():
        on_one = fit_by(sampler, **LARGE, chains=2, draws=500)
    pd.testing.assert_frame_equal(on_all.draws, on_one.draws, check_exact=True)


@pytest.mark.parametrize("sampler", ["metropolis", "sieve"])
def test_metropolis_factorises_on_every_core_that_it_is_given(sampler, monkeypatch):
    """For each kind of work, the first three threads wait for each other, which fewer than three could not."""
    on_one = fit_by(sampler, **LARGE, chains=1, draws=1000)
    meetings = {}

    def meeting(name):
        work, barrier = getattr(SparseFactoriser, name), threading.Barrier(3, timeout=30)

        def after_meeting(*arguments):
            if name not in meetings and threading.current_thread() is not threading.main_thread():
                barrier.wait()
                meetings[name] = True
            return work(*arguments)

        return after_meeting

    monkeypatch.setattr(equations, "cores", lambda: 3)
    monkeypatch.setattr(equations, "_WORK_PER_CALL", 1)
    for name in ("evaluate", "draw"):
        monkeypatch.setattr(SparseFactoriser, name, meeting(name))
    on_three = fit_by(sampler, **LARGE, chains=1, draws=1000)
    assert set(meetings) == {"evaluate", "draw"}
    pd.testing.assert_frame_equal(on_one.draws, on_three.draws, check_exact=True)


@pytest.mark.parametrize("cores", [1, 3])
def test_four_teams_give_the_same_draws_on_any_number_of_cores(cores, monkeypatch):
    monkeypatch.setattr(sweeps, "_ROWS_FOR_TWO_TEAMS", 0)
    assert teams_of(SCALARS, draws=2400) == 4
    fits = []
    for count in (4, cores):
        monkeypatch.setattr("gxebridge.support.cores.machine_cores", lambda count=count: count)
        fits.append(fit_by("gibbs", **SCALARS, draws=2400))
    pd.testing.assert_frame_equal(fits[0].draws, fits[1].draws, check_exact=True)


def test_the_canonical_sampler_gives_the_same_draws_on_one_core():
    on_all = fit_by("canonical", **THREE_TRAITS, draws=250)
    with one_core():
        on_one = fit_by("canonical", **THREE_TRAITS, draws=250)
    pd.testing.assert_frame_equal(on_all.draws, on_one.draws, check_exact=True)


def test_a_wrong_cubic_leaves_the_sieves_posterior_as_it_is(monkeypatch):
    exact = fit_by("strata", **MIDSIZE, draws=3000)
    fitted = sieve.Cubic.fitted

    def tilted(values, log_likelihood):
        return fitted(values, log_likelihood + 0.3 * np.log(values[-1][:, 0]) / np.log(values[-1]).std())

    monkeypatch.setattr(sieve.Cubic, "fitted", tilted)
    monkeypatch.setattr(sieve, "_LEAST_ACCEPTANCE", 0)  # or it would rightly give up
    assert gx.crosscheck(exact, fit_by("sieve", **MIDSIZE, draws=12_000), margin=0.09).verdict == "agree"


@pytest.mark.parametrize("sampler", ["strata", "metropolis", "sieve", "gibbs"])
def test_chains_are_not_one_run_cut_up(sampler):
    four = fit_by(sampler, **MIDSIZE, chains=4, draws=250).VCV
    one = fit_by(sampler, **MIDSIZE, chains=1, draws=1000).VCV
    assert not np.isin(four.loc[1:, "units"], one["units"]).any()
    assert four["units"].groupby("chain").agg(set).pipe(lambda chains: not set.intersection(*chains))


def with_an_outlier(size):
    """All plots of one cell are far too high. That is either interaction, or their site's error."""
    plots = simulated(genotypes=12, sites=4, blocks=3, seed=1)
    plots.loc[(plots["gen"] == "G0") & (plots["site"] == "S0"), "y"] += size
    prior = {"R": {"V": np.eye(4), "nu": 0.002}, "G": [expanded(plots["y"].var())] * 2}
    return {"fixed": "y ~ site", "random": "~gen + gen:site", "rcov": "~idh(site):units", "data": plots, "prior": prior}


TWO_MODES = with_an_outlier(35)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("chains", [1, 4])
def test_metropolis_finds_both_modes_and_warns(chains, seed):
    with pytest.warns(gx.GxEWarning, match="2 separate modes.*'gen:site', 'idh\\(site\\):units'"):
        fit = gx.MCMCglmm(**TWO_MODES, nitt=7000, thin=1, chains=chains, seed=seed, backend="pymc")
    as_error = (fit.VCV["siteS0.units"] > 10).groupby("chain").mean()
    assert as_error.to_numpy() == pytest.approx(share_as_error(), abs=0.04)


def test_the_search_for_modes_needs_no_luck(monkeypatch):
    monkeypatch.setattr(collapsed, "CHEAP", 0)  # as in a large trial, which gets no random scouts
    system = assemble(describe(**TWO_MODES))
    problems = [Problem(system, Run(1, 1000, 0, 1, seed), wants_dic=False) for seed in range(40)]
    surveys = [collapsed.survey(problem, problem.equations) for problem in problems]
    assert {len(survey.proposal.parts) for survey in surveys} == {2}


@cache
def share_as_error():
    """By importance sampling of the dense likelihood, from a wide t about the best point of each explanation.

    The two random terms are sampled as SDs. Their logs have a shelf towards zero, on which the weights would be wild.
    """
    plots = TWO_MODES["data"]
    same = [np.equal.outer(key, key) for key in (pd.factorize(plots["gen"])[0], np.arange(len(plots)) // 3)]
    parts = np.array([*same, *(np.diag(plots["site"] == f"S{k}") for k in range(4))], dtype=float)
    contrasts = np.linalg.svd(pd.get_dummies(plots["site"]).to_numpy(float))[0][:, 4:]
    parts, y = contrasts.T @ parts @ contrasts, contrasts.T @ plots["y"].to_numpy()
    prior_scale = plots["y"].var()

    def log_density(point):
        sds, log_errors = point[:2], point[2:]
        covariance = np.tensordot(np.r_[sds**2, np.exp(log_errors)], parts, 1)
        prior = -np.log1p(sds**2 / prior_scale).sum() - 0.001 * (log_errors + np.exp(-log_errors)).sum()
        return prior - (np.linalg.slogdet(covariance)[1] + y @ np.linalg.solve(covariance, y)) / 2

    def mass_around(start, as_error):
        peak = optimize.minimize(lambda point: -log_density(point), start)
        proposal = stats.multivariate_t(np.r_[abs(peak.x[:2]), peak.x[2:]], 1.3 * peak.hess_inv, df=4, seed=0)
        points = proposal.rvs(10_000)
        possible = (points[:, :2] > 0).all(axis=1) & (abs(points[:, 2:]) < 12).all(axis=1)
        mine = points[possible & ((points[:, 2] > np.log(10)) == as_error)]
        weights = np.exp([log_density(point) for point in mine] - proposal.logpdf(mine))
        effective_size = weights.sum() ** 2 / (weights**2).sum()
        assert effective_size > 2000  # which puts the share's standard error under 0.008
        return weights.sum()

    error = mass_around([1, 0.5, 4, 0, 0, 0], as_error=True)
    interaction = mass_around([1, 5, 0, 0, 0, 0], as_error=False)
    return error / (error + interaction)


@pytest.mark.parametrize("seed", range(3))
def test_gibbs_shows_that_its_runs_are_in_different_modes(seed):
    fit = fit_by("gibbs", **TWO_MODES, draws=250, seed=seed)
    assert "did not come together" in " ".join(fit.notes)
    assert shortfall(gx.Fit.summary(fit))  # so an analysis would conclude nothing


def test_the_emulator_gives_way_where_it_would_cover_only_one_mode():
    with pytest.raises(gx.BackendError, match="'emulator' failed"):
        fit_by("emulator", **TWO_MODES)
