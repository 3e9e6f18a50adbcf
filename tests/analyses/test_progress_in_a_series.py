import deserves
import numpy as np
import pandas as pd
import pytest
from helpers import r_table
from pipeline import GENETIC_TREND, NON_GENETIC_TREND, pipeline, trial_of

import gxebridge as gx

QUICK = gx.Sampling(ess=200)


def progress(plots, roles=None, **options):
    return gx.progress(trial_of(plots, **roles or {}), "yield", **{"sampling": QUICK, "seed": 1} | options)


@pytest.fixture(scope="module")
def plots():
    return pipeline(0, years=8)


@pytest.fixture(scope="module")
def result(plots):
    return progress(plots)


def assert_near(trends, slopes, errors):
    """Within a third of a standard error."""
    assert (np.abs(trends["mean"] - slopes) < np.asarray(errors) / 3).all()


@pytest.mark.r
def test_the_trends_are_lme4s(plots, result, tmp_path):
    plots.to_csv(tmp_path / "d.csv", index=False)
    code = """d <- aggregate(yield ~ gen + site + year, read.csv("d.csv"), mean); d$r <- ave(d$year, d$gen, FUN = min)
    d$t <- d$year
    model <- yield ~ r + t + (1|gen) + (1|site) + (1|year) + (1|site:year) + (1|gen:site) + (1|gen:year)
    slopes <- function(d) coef(summary(suppressWarnings(lme4::lmer(model, d))))[-1, 1:2]
    out <- rbind(slopes(d), slopes(d[d$r > 2010, ])); colnames(out) <- c("slope", "se")"""
    expected = r_table(code, tmp_path)
    found = pd.concat([result.tables["trends"], result.tables["without_first_year"]], ignore_index=True)
    assert list(found["trend"]) == ["genetic", "non_genetic"] * 2
    assert_near(found, expected["slope"].to_numpy(), expected["se"])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "slopes", "errors"),
    [
        ("wheat_george2019_years", [84.598, 71.403, 106.91], [15.156, 42.609, 17.98]),
        ("maize_barrero2013_large", [0.04157, -0.03947, 0.0331], [0.02401, 0.1172, 0.0306]),
    ],
)
def test_the_published_series(name, slopes, errors, shared, backend):
    tables = gx.progress(gx.Trial.read(shared(f"{name}.csv")), "yield", seed=1, backend=backend).tables
    found = pd.concat([tables["trends"], tables["without_first_year"][:1]], ignore_index=True)
    print(name, backend, ((found["mean"] - slopes) / errors).round(3).tolist())
    assert_near(found, slopes, errors)


def test_the_truth_the_percentages_and_the_report(result, tmp_path):
    trends = result.tables["trends"]
    assert (np.abs(trends["mean"] - [GENETIC_TREND, NON_GENETIC_TREND]) < 3.5 * trends["sd"]).all()
    level = result.tables["cohorts"]["fitted"].min()
    assert list(trends["percent"]) == pytest.approx(list(100 * trends["median"] / level), rel=0.02)
    assert "on the 8 genotypes of 2010" in result.conclusion
    assert "Husbandry and climate" in gx.write_report(result, tmp_path).read_text(encoding="utf-8")


def test_old_entries_in_the_first_year_are_found_out(plots):
    is_old = plots["gen"] < "G008"
    result = progress(plots.assign(**{"yield": plots["yield"] - 8 * is_old}))
    assert "The answer depends much on the 8 genotypes" in result.conclusion
    whole, without = (result.tables[name]["mean"][0] for name in ("trends", "without_first_year"))
    assert whole > without + 0.3


def test_seasons_count_as_their_years(plots, result):
    seasons = plots["year"].map(lambda year: f"{(year - 14) % 100:02}/{(year - 13) % 100:02}")
    assert list(progress(plots.assign(year=seasons)).tables["trends"]["mean"]) == pytest.approx(
        list(result.tables["trends"]["mean"]), abs=0.04
    )


def test_a_treatment_of_the_later_years_is_no_trend(plots, result):
    watered = plots[plots["year"] > 2013].assign(water="wet", **{"yield": lambda d: d["yield"] + 30})
    watered["yield"] += np.random.default_rng(0).normal(0, 2, len(watered))
    found = progress(pd.concat([plots.assign(water="dry"), watered]), {"treatment": "water"}).tables["trends"]
    assert (np.abs(found["mean"] - result.tables["trends"]["mean"]) < result.tables["trends"]["sd"]).all()


def test_kinship_that_follows_the_years_takes_none_of_the_trend(plots, result):
    """Each cohort is a family, and is related to its neighbours in time."""
    names = sorted(set(plots["gen"]))
    cohorts = np.arange(len(names)) // 8
    matrix = pd.DataFrame(0.5 * 0.8 ** np.abs(cohorts[:, None] - cohorts) + 0.5 * np.eye(len(names)), names, names)
    genetic, unrelated = (each.tables["trends"].iloc[0] for each in (progress(plots, kinship=matrix), result))
    assert abs(genetic["mean"] - unrelated["mean"]) < unrelated["sd"]


def test_a_field_trend_is_no_gain_by_year_of_release():
    """The newer cultivars drew the better end of the field."""
    rng = np.random.default_rng(0)
    column = np.tile(np.arange(20), 4)
    entry = np.concatenate([np.argsort(np.arange(20) + rng.normal(0, 6, 20)) for _ in range(4)])
    y = 50 + 0.5 * column + rng.normal(0, 0.3, 80) + rng.normal(0, 0.5, 20)[entry]
    data = pd.DataFrame({"gen": entry, "row": np.repeat(range(4), 20), "col": column, "y": y})
    trial = gx.Trial(data.assign(release_year=1990 + entry), genotype="gen", row="row", column="col")
    slope = {
        field: gx.progress(trial, "y", field=field, sampling=QUICK, seed=1).tables["slopes"]["mean"][0]
        for field in ("auto", "none")
    }
    assert abs(slope["auto"]) < 0.1 < 0.25 < slope["none"]


@pytest.mark.quick
@deserves.DISCONNECTED
@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda d: d[d["year"] < 2012], {}, "it has 2 years, and a trend needs 3"),
        (lambda d: d[d["gen"] < "G008"], {}, "all its genotypes entered in the same year"),
        (lambda d: d.assign(gen=d["gen"] + d["year"].astype(str)), {}, "no genotype was grown in two years"),
        (lambda d: d, {"release_year": "released"}, "'released'"),
        (lambda d: d, {"sampling": gx.Sampling(protocol="paper")}, "protocol is for years of release"),
    ],
)
def test_bad_input(change, options, message, plots):
    with pytest.raises(gx.InputError, match=message):
        progress(change(plots), **options)
