"""The PyMC backend against the real MCMCglmm, and the R backend against plain R."""

import deserves
import numpy as np
import pandas as pd
import pytest
from helpers import assert_agree, expanded, r_table, wishart
from numpy.testing import assert_allclose

import gxebridge as gx

pytestmark = [pytest.mark.r, deserves.LOW_ESS]


@deserves.IMPROPER_PRIOR
def test_plodia_and_its_help_page():
    data = gx.r_data("PlodiaPO", "MCMCglmm")
    fits = assert_agree(10_000, fixed="PO ~ 1", random="~FSfamily", data=data)
    # The help page has 1,000 draws; the tolerances are three of their Monte Carlo errors.
    for fit in fits:
        table = fit.summary()
        assert_allclose(table.loc["(Intercept)"].iloc[:3], [1.163, 1.132, 1.195], atol=0.005)
        assert_allclose(table.loc["FSfamily"].iloc[:3], [0.01027, 0.005385, 0.01579], atol=0.0008)
        assert table.loc["units", "post.mean"] == pytest.approx(0.0341, abs=0.0003)
        assert pytest.approx(-239.78, abs=1) == fit.DIC
    other = gx.MCMCglmm("PO ~ 1", "~FSfamily", data=data, prior={"G": [wishart(1, 10, 0.02)]}, backend="pymc", seed=1)
    assert gx.crosscheck(fits[0], other).verdict == "disagree"


@deserves.CODES_AS_A_SLOPE
@deserves.IMPROPER_PRIOR
def test_a_seed_gives_the_published_draws():
    data = gx.r_data("PlodiaPO", "MCMCglmm")
    fit = gx.MCMCglmm("PO ~ plate", "~FSfamily", data=data, nitt=1300, burnin=300, thin=1, seed=123, backend="r")
    assert_allclose(fit.Sol.mean(), [1.013198, 0.042319], atol=1e-6)


@pytest.mark.slow
def test_two_trait_blue_tits_with_missing_responses():
    data = gx.r_data("BTdata", "MCMCglmm")
    data = data.assign(tarsus=data["tarsus"].mask(data.index % 7 == 0), back=data["back"].mask(data.index % 11 == 0))
    assert_agree(
        16_000,
        fixed="cbind(tarsus, back) ~ trait - 1 + trait:sex",
        random="~us(trait):dam + us(trait):fosternest",
        rcov="~us(trait):units",
        family=["gaussian", "gaussian"],
        data=data,
        prior={"R": wishart(2, 2, 1 / 3), "G": {"G1": wishart(2, 2, 1 / 3), "G2": expanded(1, 1)}},
    )


@pytest.mark.slow
def test_an_animal_model():
    prior = {"R": wishart(1, 1, 0.5), "G": [wishart(1, 1, 0.5), expanded(1)]}
    data, pedigree = gx.r_data("BTdata", "MCMCglmm"), gx.r_data("BTped", "MCMCglmm")
    assert_agree(
        60_000, 10, fixed="tarsus ~ sex", random="~animal + fosternest", data=data, pedigree=pedigree, prior=prior
    )


def test_yates_oats_with_their_random_effects():
    prior = {"R": wishart(1, 0.002, 700), "G": [expanded(700)] * 2}
    model = {"fixed": "yield ~ nitrogen + variety", "random": "~block + block:variety", "prior": prior}
    assert_agree(20_000, **model, data=gx.examples.oats().data, pr=True)


@pytest.mark.parametrize(
    ("name", "random", "rcov", "nitt"),
    [
        ("sorghum_omer2015", "~gen + env:rep + gen:env", "~units", 20_000),
        pytest.param("soy_zobel1988", "~gen + gen:env", "~units", 60_000, marks=pytest.mark.slow),
        pytest.param(
            "wheat_buntaran2020_zones", "~gen + env:rep + gen:env", "~idh(env):units", 30_000, marks=pytest.mark.slow
        ),
    ],
)
def test_published_trials(name, random, rcov, nitt, shared):
    data = pd.read_csv(shared(f"{name}.csv"), dtype={"env": str, "gen": str})
    variance, sites = data["yield"].var(), data["env"].nunique() if "idh" in rcov else 1
    prior = {"R": wishart(sites, 0.002, variance), "G": [expanded(variance)] * len(random.split("+"))}
    assert_agree(nitt, 4, fixed="yield ~ env", random=random, rcov=rcov, data=data, prior=prior)


@pytest.fixture(scope="module")
def plots():
    """Simulated and small, so that the priors matter. The names are ones that plain R chokes on."""
    rng = np.random.default_rng(0)
    g, e = np.repeat(np.arange(12), 9), np.tile(np.arange(3), 36)
    x, shared = rng.normal(size=108), rng.normal(size=(12, 3))[g, e] + rng.normal(size=12)[g] + rng.normal(size=108)
    table = {"family": np.array([f"Catuaí {i}" for i in range(12)])[g], "site": np.array(["A", "A.1", "b"])[e], "x": x}
    table |= {
        "grain yield": 3 + x + shared,
        "z": np.where(rng.random(108) < 0.3, np.nan, shared + rng.normal(0, 0.5, 108)),
    }
    return pd.DataFrame(table).query("not (family == 'Catuaí 3' and site == 'b')")


def markers(levels):
    scores = np.random.default_rng(1).normal(size=(len(levels), 15))
    return pd.DataFrame(np.linalg.inv(scores @ scores.T / 15 + 0.1 * np.eye(len(levels))), levels, levels)


Y, BOTH = "`grain yield` ~ x", "cbind(`grain yield`, z) ~ trait - 1 + at.level(trait, 1):x"
KINSHIP = {"family": markers([f"Catuaí {i}" for i in range(13, -1, -1)])}
STRUCTURES = {
    "slopes": (Y, "~us(1 + x):family", "~units", {"G": [wishart(2)], "R": wishart(1)}, {"pr": True}),
    "us of sites": (Y, "~us(site):family", "~idh(site):units", {"G": [wishart(3)], "R": wishart(3)}, {}),
    "idh, expanded off zero": (
        Y,
        "~idh(site):family + family",
        "~units",
        {"G": [expanded(1, 2, 3) | {"alpha.mu": [1, 0, 2]}, expanded(1)], "R": wishart(1)},
        {"pr": True},
    ),
    "at.level": (
        Y + " + at.level(site, 'A.1')",
        "~family + us(at.level(site, 2:3)):family",
        "~idh(at.level(site, 1)):units + idh(at.level(site, c('A.1', 'b'))):units",
        {"G": [wishart(1), expanded(1, 1)], "R": [wishart(1), wishart(2)]},
        {},
    ),
    "fixed variances and a prior on effects": (
        Y,
        "~us(site):family + idh(1 + x):family",
        "~units",
        {
            "B": {"mu": [2, 0], "V": [[0.1, 0.02], [0.02, 0.01]]},
            "G": [{"V": np.eye(3) + 0.4, "nu": 6, "fix": 3}, wishart(2) | {"fix": 2}],
            "R": {"V": 1, "fix": 1},
        },
        {},
    ),
    "two traits, kinship": (
        BOTH,
        "~us(trait):family + trait:site",
        "~us(trait):units",
        {"G": [expanded(2, 2), wishart(1)], "R": wishart(2)},
        {"ginverse": KINSHIP, "pr": True},
    ),
    "two independent traits": (BOTH, "~idh(trait):family", "~trait:units", {"G": [wishart(2)], "R": wishart(1)}, {}),
    "no random terms": (Y + " + I(2 * x) + site", None, "~units", None, {}),
}


@deserves.warning("These fixed effects are not estimable and were removed")
@pytest.mark.parametrize("name", STRUCTURES)
def test_each_structure(name, plots):
    fixed, random, rcov, prior, options = STRUCTURES[name]
    assert_agree(48_000, 6, fixed=fixed, random=random, rcov=rcov, data=plots, prior=prior, **options)


def test_rs_dic_is_flagged_when_the_residual_variance_is_fixed(plots):
    def dic(residual, backend):
        return gx.MCMCglmm(
            Y, "~family", data=plots, prior={"G": [wishart(1)], "R": residual}, seed=1, backend=backend
        ).DIC

    nearly_fixed = dic({"V": 3, "nu": 1e6}, "r")
    assert dic({"V": 3, "fix": 1}, "pymc") == pytest.approx(nearly_fixed, abs=0.6)
    with pytest.warns(gx.GxEWarning, match="DIC is wrong"):
        assert dic({"V": 3, "fix": 1}, "r") == pytest.approx(nearly_fixed - 4 * len(plots) * np.log(3), abs=0.6)


@pytest.mark.parametrize("name", ["at.level", pytest.param("two traits, kinship", marks=pytest.mark.slow)])
def test_the_script_gives_the_same_draws_in_plain_r(name, plots, tmp_path):
    fixed, random, rcov, prior, options = STRUCTURES[name]
    fit = gx.MCMCglmm(fixed, random, rcov, data=plots, prior=prior, **options, nitt=3300, chains=2, seed=5, backend="r")
    code = "out <- unname(do.call(rbind, lapply(chains, function(m) cbind(m$Sol, m$VCV))))"
    assert_allclose(fit.draws, r_table(fit.r_script() + code, tmp_path), rtol=1e-7)
    assert not np.allclose(fit.draws.loc[0], fit.draws.loc[1])


@deserves.warning("are words, and count in alphabetical order")
@pytest.mark.parametrize(
    ("data", "call", "arguments"),
    [
        (
            "BTdata",
            "cbind(tarsus, back) ~ trait - 1, ~us(trait):animal, ~us(trait):units",
            'family = c("gaussian", "gaussian"), prior = list(R = list(V = diag(2)/3, nu = 2), '
            "G = list(G1 = list(V = diag(2)/3, nu = 2)))",
        ),
        (
            "PlodiaR",
            "cbind(Pupated, Infected) ~ 1, ~FSfamily, ~units",
            'family = "multinomial2", prior = list(R = list(V = 1, nu = 1), G = list(G1 = list(V = 1, nu = 1)))',
        ),
        (
            "BTdata",
            "sex ~ trait - 1, ~idv(1 + back):dam, ~us(trait):units",
            'family = "categorical", prior = list(R = list(V = diag(2), fix = 1), G = list(G1 = list(V = 1, nu = 1)))',
        ),
        (
            "BTdata",
            "sex ~ tarsus, ~mm(dam + dam), ~units",
            'family = "threshold", prior = list(R = list(V = 1, fix = 1), G = list(G1 = list(V = 1, nu = 1)))',
        ),
    ],
    ids=["pedigree", "binomial", "categorical", "threshold"],
)
def test_a_seed_gives_exactly_the_draws_of_plain_r(data, call, arguments, tmp_path):
    fixed, random, rcov = call.rsplit(", ", 2)
    family, prior = arguments.split(", prior = ")
    animal = "animal" in random
    code = f"""library(MCMCglmm); data({data}); data(BTped); set.seed(9)
    m <- MCMCglmm({call}, {arguments}, data = {data}, {"pedigree = BTped," * animal}
                  nitt = 200, burnin = 50, thin = 3, pr = TRUE, verbose = FALSE)
    out <- cbind(unclass(m$Sol), unclass(m$VCV), unclass(m$CP), DIC = m$DIC)"""
    expected = r_table(code, tmp_path)
    fit = gx.MCMCglmm(
        fixed,
        random,
        rcov,
        family.split('"')[1::2],
        data=gx.r_data(data, "MCMCglmm"),
        prior=prior,
        pedigree=gx.r_data("BTped", "MCMCglmm") if animal else None,
        **{"nitt": 200, "burnin": 50, "thin": 3, "pr": True, "seed": 9, "backend": "r"},
    )
    assert list(fit.draws.columns) == list(expected.columns[:-1])
    assert_allclose(fit.draws.assign(DIC=fit.DIC), expected, rtol=1e-13)


def test_summary_mode_and_predictions_are_rs(tmp_path):
    prior = {"R": wishart(1), "G": [wishart(1)] * 2}
    data = gx.examples.oats().data
    fit = gx.MCMCglmm(
        "yield ~ nitrogen", "~block + block:variety", data=data, prior=prior, pr=True, seed=1, backend="r"
    )
    code = "s <- summary(fit); out <- rbind(s$solutions, cbind(rbind(s$Gcovariances, s$Rcovariances), NA))"
    expected = r_table(fit.r_script() + code, tmp_path)
    pd.testing.assert_frame_equal(fit.summary(), expected, check_names=False, rtol=1e-8)
    modes = r_table(fit.r_script() + "out <- posterior.mode(fit$VCV)", tmp_path)
    assert_allclose(fit.posterior_mode()[modes.index], modes["out"], rtol=1e-8)
    code = "out <- cbind(predict(fit), predict(fit, marginal = NULL), predict(fit, marginal = ~block))"
    found = [fit.predict(**option)["mean"] for option in ({}, {"marginal": None}, {"marginal": "~block"})]
    assert_allclose(np.transpose(found), r_table(fit.r_script() + code, tmp_path), rtol=1e-9)


def test_the_inverse_of_an_inbred_pedigree_is_rs(tmp_path):
    from gxebridge.models.mixed.kinship import from_pedigree

    rng = np.random.default_rng(2)
    rows = [(i + 1, *(rng.integers(1, i + 1, 2) if i > 3 else (None, None))) for i in range(40)]
    pedigree = pd.DataFrame(rows, columns=["id", "dam", "sire"]).astype("Int64")
    pedigree.loc[10, "sire"] = pd.NA
    pedigree.to_csv(tmp_path / "p.csv", index=False)
    expected = r_table("out <- unname(as.matrix(MCMCglmm::inverseA(read.csv('p.csv'))$Ainv))", tmp_path)
    kinship = from_pedigree(pedigree.sample(frac=1, random_state=1))
    order = np.argsort(np.array(kinship.levels, dtype=int))
    assert_allclose(kinship.inverse.toarray()[np.ix_(order, order)], expected, atol=1e-9)


@deserves.IMPROPER_PRIOR
@pytest.mark.parametrize(
    ("options", "in_r"),
    [
        ({"mev": np.full(511, 0.01)}, "mev = rep(0.01, 511)"),
        ({"start": "list(R = 2, G = list(G1 = 3))"}, "start = list(R = 2, G = list(G1 = 3))"),
        ({"start": {"QUASI": False}, "pl": True}, "start = list(QUASI = FALSE), pl = TRUE"),
        ({"prior": {"G": {"FSfamily": {"V": 1, "nu": 1}}}}, "prior = list(G = list(G1 = list(V = 1, nu = 1)))"),
        (
            {"prior": {"R": {"V": 1, "nu": 1}}, "singular_ok": True},
            "prior = list(R = list(V = 1, nu = 1), G = list(list(V = 1, nu = 0)))",
        ),
    ],
    ids=["mev", "start", "pl", "only G", "only R"],
)
def test_rs_other_arguments_pass_through(options, in_r, tmp_path):
    code = f"""library(MCMCglmm); data(PlodiaPO); set.seed(2)
    m <- MCMCglmm(PO ~ 1, ~FSfamily, data = PlodiaPO, nitt = 60, burnin = 0, verbose = FALSE, {in_r})
    out <- unname(cbind(unclass(m$Sol), unclass(m$VCV), unclass(m$Liab)))"""
    data = gx.r_data("PlodiaPO", "MCMCglmm")
    fit = gx.MCMCglmm("PO ~ 1", "~FSfamily", data=data, nitt=60, burnin=0, seed=2, backend="r", **options)
    assert_allclose(fit.draws, r_table(code, tmp_path), rtol=1e-13)


@pytest.mark.parametrize(("family", "option"), [("categorical", "slice"), ("threshold", "trunc")])
def test_the_options_of_binary_models_pass_through(family, option, tmp_path):
    prior = "list(R = list(V = 1, fix = 1))"
    code = f"""library(MCMCglmm); data(PlodiaRB); set.seed(2)
    m <- MCMCglmm(Pupated ~ 1, family = "{family}", data = PlodiaRB, prior = {prior}, nitt = 60, burnin = 0,
      verbose = FALSE, {option} = TRUE)
    out <- unname(unclass(m$Sol))"""
    settings = {"prior": prior, "nitt": 60, "burnin": 0, "seed": 2, "backend": "r", option: True}
    fit = gx.MCMCglmm("Pupated ~ 1", family=family, data=gx.r_data("PlodiaRB", "MCMCglmm"), **settings)
    assert_allclose(fit.Sol, r_table(code, tmp_path), rtol=1e-13)
