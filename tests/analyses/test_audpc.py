import deserves
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import gxebridge as gx

pytestmark = pytest.mark.quick

DAYS, SCORES = [7, 14, 21, 28, 35, 42], [10, 40, 50, 70, 80, 90]
LONG = {"time": "day", "plot": "plot"}


@pytest.fixture
def two_plots():
    return pd.DataFrame({"plot": np.repeat(["a", "b"], 6), "day": DAYS * 2, "score": np.array(SCORES * 2, float)})


@deserves.UNEQUAL_ERRORS
def test_all_732_plots_of_the_late_blight_trial(shared):
    data = pd.read_csv(shared("potato_cip_lateblight.csv"), dtype={"gen": str}).sample(frac=1, random_state=0)
    trial = gx.audpc(gx.Trial(data, genotype="gen", environment="env", block="rep"), "severity", **LONG)
    with pytest.warns(gx.GxEWarning, match="different periods"):
        table = gx.audpc(data, "severity", time="day", plot=["env", "plot"])
    for plots in (trial.data, table):
        assert len(plots) == 732
        assert_allclose(plots["audpc"], plots["audpc_source"], rtol=1e-12)
        assert_allclose(plots["relative_audpc"], plots["raudpc_source"], atol=5.01e-5)
    assert gx.blup(trial, "audpc", model="sites", backend="pymc").tables["parameters"]["p"][0] < 0.001


@pytest.mark.parametrize("form", [int, str, pd.Timestamp, pd.Timestamp.date, pd.Timestamp.isoformat])
def test_agricolaes_example_in_days_and_dates(form, two_plots):
    start = pd.Timestamp("2020-02-01")
    times = [form(day if form in (int, str) else start + pd.Timedelta(days=day)) for day in DAYS]
    wide = gx.audpc(pd.DataFrame([SCORES], columns=list("abcdef")), dict(zip("fedcba", times[::-1], strict=True)))
    long = gx.audpc(two_plots.assign(day=times * 2), "score", **LONG)
    assert list(long) == ["plot", "audpc", "relative_audpc"]
    assert_allclose(pd.concat([wide, long])[["audpc", "relative_audpc"]], [[2030, 0.58]] * 3)


def test_a_missing_score_is_bridged_but_a_missing_end_is_not(two_plots):
    two_plots.loc[[1, 11], "score"] = np.nan
    with pytest.warns(gx.GxEWarning, match="rows 6 lack a first or last score"):
        found = gx.audpc(two_plots, "score", **LONG)
    assert_allclose(found["audpc"], [2030 - 7 * (40 - 30), np.nan])


def test_a_plot_with_fewer_dates_is_pointed_out(two_plots):
    with pytest.warns(gx.GxEWarning, match="from 28 to 35 days"):
        assert list(gx.audpc(two_plots[:-1], "score", **LONG)["audpc"]) == [2030, 2030 - 7 * 85]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda d: gx.audpc(d, "score", time="day"), "plots' with `plot`"),
        (lambda d: gx.audpc(d.assign(plot=1), "score", **LONG), "repeat a time within one plot"),
        (lambda d: gx.audpc(d, "score", **LONG, maximum=9), "between 0 and 9"),
        (lambda d: gx.audpc(d.assign(day="01/02/2020"), "score", **LONG), "dates such as"),
        (lambda d: gx.audpc(d.assign(day=d["day"][1:]), "score", **LONG), "Rows 0 have a score"),
        (lambda d: gx.audpc(d, "scores", **LONG), "Did you mean 'score'"),
        (lambda d: gx.audpc(d, {"score": 1, "day": 1}), "a time of its own"),
        (lambda d: gx.audpc(d, {"score": 1, "day": 2}, time="day"), "leave out `time`"),
        (lambda d: gx.audpc(d.assign(audpc=1), "score", **LONG), "already have"),
    ],
)
def test_bad_input(call, message, two_plots):
    with pytest.raises(gx.InputError, match=message):
        call(two_plots)


def test_a_trial_keeps_how_it_was_read(tmp_path):
    (tmp_path / "a.csv").write_text("gen,rep,early,late,typo\na,1,1,3,1\na,2,2,5,x2\nb,1,4,6,3\nb,2,3,8,4\n")
    trial = gx.Trial.read(tmp_path / "a.csv", genotype="gen", block="rep", trait="late")
    result = gx.anova(gx.audpc(trial, {"early": 0, "late": 7}), "audpc", backend="pymc")
    assert result.provenance["data"]["source"].startswith("a.csv")
    with pytest.raises(gx.InputError, match="column E, row 3"):
        gx.audpc(trial, {"early": 0, "typo": 7})
