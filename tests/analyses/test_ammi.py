from dataclasses import replace

import deserves
import numpy as np
import pandas as pd
import pytest
from helpers import nuts_draws, r_table
from scipy import linalg, stats

import gxebridge as gx
from gxebridge.analyses.ammi.design import model_of
from gxebridge.backends.pymc import ammi as native
from gxebridge.backends.r import ammi as in_r
from gxebridge.models.ammi import AmmiModel, AmmiPrior
from gxebridge.models.run import Run
from gxebridge.numerics.estimates import hpd
from gxebridge.trials.trial import book_of

ENGINES = {"r": in_r, "pymc": native}
QUICK = gx.Sampling(ess=100)
ORACLE = np.array([[4.0, 0], [0, 2], [0, 0]])


def simulated(g=8, a=4, r=3, interaction=(9, 4), seed=0, lost=0.0):
    """A trial, and its true genotype effects."""
    rng = np.random.default_rng(seed)
    i, j, k = np.indices((g, a, r)).reshape(3, -1)
    left, right = (linalg.orth(rng.normal(size=(n - 1, n - 1))).T @ linalg.helmert(n) for n in (g, a))
    cells = left[: len(interaction)].T * interaction @ right[: len(interaction)]
    tau = rng.normal(0, 2, g)
    y = 50 + tau[i] + rng.normal(0, 5, a)[j] + rng.normal(0, 1, (a, r))[j, k] + cells[i, j] + rng.normal(size=len(i))
    table = pd.DataFrame({"gen": [f"G{n:03}" for n in i], "env": [f"E{n}" for n in j], "rep": k, "y": y})
    return table[rng.random(len(table)) >= lost], tau - tau.mean()


def trial(table):
    return gx.Trial(table, genotype="gen", environment="env", block="rep" if "rep" in table else None)


def means_of(table):
    return table.groupby(["gen", "env"], as_index=False)["y"].mean()


def published(shared, name, **roles):
    return gx.Trial.read(shared(name), **({"genotype": "gen", "environment": "env", "block": "rep"} | roles))


@pytest.fixture(scope="module")
def oracle():
    """E λ and E γ₁₁², by weighting uniform frames: given them, the signed, unordered λ are normal."""
    rng, n = np.random.default_rng(0), 1_000_000
    gamma = stats.ortho_group(2).rvs(1, rng) @ np.array(
        [[[np.cos(t), -np.sin(t)], [np.sin(t), np.cos(t)]] for t in np.arange(50) * np.pi / 25]
    )
    alpha = np.linalg.qr(rng.normal(size=(n // 50, 3, 2)))[0]
    centres = np.einsum("aik,ij,bjk->abk", alpha, ORACLE, gamma)
    weights, values = np.exp((centres**2).sum(axis=2) / 2), np.abs(centres + rng.normal(size=centres.shape))
    first = np.where(values[..., 0] > values[..., 1], gamma[:, 0, 0], gamma[:, 0, 1]) ** 2
    return [np.average(x, weights=weights) for x in (values.max(axis=2), values.min(axis=2), first)]


@pytest.mark.quick
def test_sampler_meets_the_oracle(backend, oracle):
    z = linalg.helmert(4).T @ ORACLE @ linalg.helmert(3)
    genotype, environment = np.indices(z.shape).reshape(2, -1)
    model = AmmiModel(z.ravel(), genotype, environment, environment, 2, error_variance=1.0)
    draws = ENGINES[backend].sample(model, Run(2, 6000, 200, 1, 1)).values.reshape(model.size, -1)
    values, scores = draws[model.parts["singular_value"]], draws[model.parts["environment_score"]]
    found = [*values.mean(axis=1), ((linalg.helmert(3)[0] @ scores[:3]) ** 2 / values[0]).mean()]
    assert found == pytest.approx(oracle, abs=0.04)  # four Monte Carlo errors
    assert found == pytest.approx([3.60, 1.72, 0.78], abs=0.05)


@pytest.mark.quick
def test_balanced_effects_have_their_closed_form(backend):
    """Given σ², the effects are normal about the centred means, whatever the interaction."""
    table = means_of(simulated()[0])
    result = gx.ammi(trial(table), "y", error_variance=0.5, sampling=gx.Sampling(ess=300), seed=1, backend=backend)
    effects = result.tables["effects"].query("kind == 'genotype'")
    sd = np.sqrt(0.5 * (1 - 1 / 8) / 4)
    assert effects["mean"].to_numpy() == pytest.approx(
        table.groupby("gen")["y"].mean() - table["y"].mean(), abs=0.1 * sd
    )
    assert effects["sd"].to_numpy() == pytest.approx(sd, rel=0.06)
    assert "variances" not in result.tables


def awkward_cases():
    lost = simulated(lost=0.1, seed=3)[0]
    holed = lost[~((lost["gen"] == "G001") & (lost["env"] == "E2"))]
    return {
        "empty cell and lost plots": (holed[(holed["env"] != "E0") | (holed["rep"] < 2)], {}),
        "one axis": (lost, {"axes": 1}),
        "square, full rank": (simulated(g=4, a=4)[0], {}),
        "two environments": (simulated(a=2, interaction=(5,))[0], {}),
        "two genotypes": (simulated(g=2, a=5, interaction=(5,))[0], {}),
        "means below full rank": (means_of(simulated(a=6)[0]).iloc[1:], {"axes": 2}),
        "no interaction": (simulated(interaction=(0,))[0], {}),
    }


@pytest.mark.slow
@pytest.mark.r
def test_samplers_agree_with_lost_plots_and_an_empty_cell():
    table = simulated(g=6, a=3, interaction=(4, 2), lost=0.1)[0].query("gen != 'G001' or env != 'E2'")
    model = model_of(book_of(trial(table)).plots("y"), 2, None)
    a, b = in_r.sample(model, Run(2, 4000, 200, 5, 1)).values, native.sample(model, Run(2, 10_000, 200, 10, 1)).values
    assert gx.crosscheck(dict(enumerate(a)), dict(enumerate(b))).verdict == "agree"


@pytest.mark.slow
@pytest.mark.r
@pytest.mark.parametrize("case", awkward_cases())
def test_backends_agree(case):
    table, options = awkward_cases()[case]
    result = gx.ammi(trial(table), "y", **options, seed=1, backend="both")
    assert set(result.tables["crosscheck"]["verdict"]) == {"agree"}


@pytest.mark.r
def test_a_wrong_error_variance_is_caught():
    model = model_of(book_of(trial(means_of(simulated()[0]))).plots("y"), 2, 1.0)
    a = in_r.sample(model, Run(2, 1000, 200, 1, 1)).values
    b = native.sample(replace(model, error_variance=2.0), Run(2, 4000, 200, 1, 1)).values
    assert gx.crosscheck(dict(enumerate(a[:9])), dict(enumerate(b[:9]))).verdict == "disagree"


@pytest.mark.slow
@pytest.mark.r
@pytest.mark.parametrize(
    ("name", "roles"),
    [
        ("maize_crossa2011.csv", {}),
        ("maize_dasilva2015.csv", {}),
        ("wheat_briwecs_gxnxe.csv", {"treatment": "nitrogen"}),
    ],
)
def test_backends_agree_on_published_trials(shared, name, roles):
    result = gx.ammi(published(shared, name, **roles), "yield", seed=1, backend="both")
    assert set(result.tables["crosscheck"]["verdict"]) == {"agree"}


def coverage(backend, trials, draws):
    covered = []
    for seed in range(trials):
        table, truth = simulated(g=10, lost=0.08, seed=seed)
        model = model_of(book_of(trial(table)).plots("y"), 3, None)
        values = ENGINES[backend].sample(model, Run(1, draws, 100, 1, seed)).values[model.parts["genotype"], 0]
        lower, upper = hpd(values).T
        covered.append((lower < truth) & (truth < upper))
    return np.mean(covered)


def test_intervals_cover_the_true_effects():
    assert coverage("pymc", 150, 1500) == pytest.approx(0.95, abs=0.02)  # 1,500 intervals: an error of 0.006


@pytest.mark.slow
@pytest.mark.r
def test_intervals_cover_the_true_effects_in_r():
    assert coverage("r", 150, 1000) == pytest.approx(0.95, abs=0.02)


def test_simulated_parameters_follow_the_prior():
    prior = AmmiPrior(effect_sd=2, singular_sd=3, shape=5, rate=4)
    plots = book_of(trial(simulated()[0])).plots("y")
    model, rng = replace(model_of(plots, 1, None), prior=prior), np.random.default_rng(0)
    truths = np.array([model.simulated(rng)[1] for _ in range(400)])
    assert stats.kstest(truths[:, model.parts["singular_value"]].ravel(), stats.halfnorm(0, 3).cdf).pvalue > 0.001
    assert stats.kstest(truths[:, model.parts["sigma2"]].ravel(), stats.invgamma(5, scale=4).cdf).pvalue > 0.001


def test_classical_table_matches_metan(shared):
    result = gx.ammi(published(shared, "oat_olivoto_metan.csv"), "GY", axes=2, sampling=QUICK, backend="pymc")
    table = result.tables["classical"].set_index("source")
    sources = ["environment", "block", "genotype", "genotype:environment", "PC1", "PC2", "PC3", "residual"]
    printed = [279.573552, 9.661516, 12.995044, 31.219565, 10.749140, 9.923920, 4.039180, 24.366674]
    assert table["ss"][sources].tolist() == pytest.approx(printed, abs=5e-6)
    assert table["df"][["PC1", "PC2", "PC9"]].tolist() == [21, 19, 5]


@deserves.UNEQUAL_ERRORS
def test_classical_table_matches_agricolae(shared):
    result = gx.ammi(published(shared, "potato_cip_plrv.csv"), "yield", axes=2, sampling=QUICK, backend="pymc")
    table = result.tables["classical"].set_index("source")
    sources = ["environment", "block", "genotype", "genotype:environment", "residual"]
    assert table["ss"][sources].round().tolist() == [122284, 1142, 17533, 23762, 11998]
    assert (100 * table["share"][["PC1", "PC2"]]).round(1).tolist() == [56.3, 27.1]


@deserves.warning("The model fills them in, and the intervals allow for")
def test_published_means_with_empty_cells(shared):
    digby = published(shared, "wheat_digby1979_means.csv", block=None)
    with pytest.raises(gx.InputError, match=r"--error-variance, or fit at most 5 with --axes"):
        gx.ammi(digby, "yield", axes=8, backend="pymc")
    result = gx.ammi(digby, "yield", axes=1, sampling=QUICK, seed=1, backend="pymc")
    widths = result.fits["yield"].predict()["sd"].to_numpy()
    empty = result.tables["adaptations"]["plots"].to_numpy() == 0
    assert empty.sum() == 36
    assert widths[empty].mean() > widths[~empty].mean()


@deserves.SUSPECT_VALUES
def test_a_planted_adaptation_is_found_and_the_rest_are_stable():
    table = simulated(g=12, a=6, interaction=(0,))[0]
    table.loc[(table["gen"] == "G003") & (table["env"] == "E1"), "y"] += 12
    result = gx.ammi(trial(table), "y", axes=2, seed=1, backend="pymc")
    best = result.tables["adaptations"].nlargest(1, "median").iloc[0]
    assert (best["genotype"], best["environment"], best["adapted"]) == ("G003", "E1", True)
    assert best["lower"] < 12 * (11 / 12) * (5 / 6) < best["upper"]
    assert not result.tables["stability"].set_index("level")["stable"]["G003"]
    assert "G003 in E1" in result.conclusion
    assert result.tables["axes"].query("parameter == 'share'")["mean"].sum() == pytest.approx(1)
    assert all(result.tables[name]["ess"].min() >= 1000 for name in ("axes", "effects", "scores", "adaptations"))


def test_no_interaction_is_said():
    table = simulated(interaction=(0,))[0]
    table["y"] += table.groupby("gen")["y"].transform("mean") + table.groupby("env")["y"].transform("mean")
    table["y"] -= table.groupby(["gen", "env"])["y"].transform("mean")
    with pytest.warns(gx.GxEWarning, match="no genotype × environment interaction was detected"):
        result = gx.ammi(trial(table), "y", sampling=QUICK, seed=1, backend="pymc")
    assert result.tables["stability"]["stable"].all()
    assert not result.tables["adaptations"]["adapted"].any()
    assert set(gx.plot(result)) >= {"biplot", "shares"}


def test_two_environments_have_one_axis(shared, tmp_path):
    bean = published(shared, "bean_ramalho2005.csv")
    result = gx.ammi(bean, "yield", seed=1, backend="pymc")
    axes = result.tables["axes"].set_index("parameter")
    assert axes["mean"]["share"] == 1
    assert axes["lower"]["singular_value"] < np.sqrt(458_775 / 3) < axes["upper"]["singular_value"]
    assert gx.write_report(result, tmp_path).exists()
    with pytest.raises(gx.InputError, match="at most 1 axis"):
        gx.ammi(bean, "yield", axes=2, backend="pymc")


@deserves.DISCONNECTED
@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda t: t[t["env"] == "E0"], {}, "one environment only"),
        (lambda t: t[(t["gen"] < "G004") == (t["env"] < "E2")], {}, "disconnected parts"),
        (lambda t: t[(t["gen"] < "G002") | (t["env"] == "E0")], {}, "18 of the 32 cells"),
        (lambda t: t.assign(y=t.groupby(["gen", "env"])["y"].transform("mean")), {}, "agree exactly"),
        (lambda t: t, {"error_variance": 1}, "has replicates"),
        (lambda t: t, {"axes": 0}, "axes must be"),
        (means_of, {"axes": 3}, "nothing to estimate the error from"),
        (lambda t: means_of(t).assign(y=np.arange(32.0)), {"axes": 1}, "no interaction beyond"),
        (lambda t: t, {"sampling": gx.Sampling(ess=10**10)}, "GB of memory"),
    ],
)
def test_what_cannot_be_fitted_is_explained(change, options, message):
    with pytest.raises(gx.InputError, match=message):
        gx.ammi(trial(change(simulated()[0])), "y", **options, backend="pymc")


@deserves.NOT_STATIONARY
def test_units_do_not_matter():
    table = simulated(lost=0.05)[0]
    a, b = (
        gx.ammi(trial(table.assign(y=table["y"] * unit)), "y", sampling=QUICK, seed=1, backend="pymc").tables["effects"]
        for unit in (1, 2.0**-20)
    )
    assert b["mean"].to_numpy() * 2**20 == pytest.approx(a["mean"], abs=0.2 * a["sd"].min())


def test_the_fit_is_saved_and_predicts(tmp_path):
    result = gx.ammi(trial(simulated()[0]), "y", sampling=QUICK, seed=1, backend="pymc")
    result.save(tmp_path / "a.gxe")
    fit = gx.load(tmp_path / "a.gxe").fits["y"]
    some = pd.DataFrame({"genotype": ["G002", "G000"], "environment": ["E3", "E1"]})
    whole = result.fits["y"].predict().loc[list(some.itertuples(index=False))]
    assert fit.predict(some).to_numpy() == pytest.approx(whole.to_numpy())
    observed = fit.data.groupby(["genotype", "environment"], observed=True)["y"].mean()
    assert fit.predict()["mean"].to_numpy() == pytest.approx(observed, abs=1)
    with pytest.raises(gx.InputError, match="no environment 'Mars'"):
        fit.predict(some.assign(environment="Mars"))
    assert fit.idata.posterior["genotype"].shape[2] == 8


@pytest.mark.r
def test_the_script_gives_the_backends_draws(tmp_path):
    table = simulated(g=5, a=3, lost=0.05)[0].replace({"G001": 'O\'Neil "x"'})
    result = gx.ammi(trial(table), "y", sampling=gx.Sampling(ess=50, chains=2), seed=1, backend="r")
    found = r_table(result.r_script() + 'out <- data.frame(mean = colMeans(results[["y"]]))', tmp_path)["mean"]
    expected = result.fits["y"].draws.mean()
    assert list(found.index) == list(expected.index)
    assert found.to_numpy() == pytest.approx(expected.to_numpy(), rel=1e-6)


@pytest.mark.slow
def test_nuts_on_the_pymc_model_agrees():
    table = simulated(g=5, a=4, r=2, interaction=(4,), lost=0.1)[0]
    fit = gx.ammi(trial(table), "y", axes=2, sampling=gx.Sampling(ess=4000), seed=1, backend="pymc").fits["y"]
    names = list(fit.draws.columns[:13])
    by_nuts = nuts_draws(fit.pymc_model, ["mean", "genotype", "environment", "sigma2", "singular_value"], names, 3000)
    assert gx.crosscheck(fit.draws[names], by_nuts).verdict == "agree"
