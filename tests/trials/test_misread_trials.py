"""Simulated files that once gave a wrong answer. Each now gives that of its clean twin or of lme4, or stops."""

import warnings

import numpy as np
import pandas as pd
import pytest
from places import TESTS

import gxebridge as gx
from gxebridge.cli.main import main
from gxebridge.trials.trial import book_of

CASES = TESTS / "cases"
FIELD = ("site", "year", "row", "column")


def case(name, **options):
    return gx.Trial.read(CASES / name, **options)


def plots(name, trait="yield"):
    return book_of(case(name)).plots(trait, also=FIELD)


def variances(trial, fixed, *random):
    """By REML on the roles that were guessed: those of the random terms, and the residual's."""
    table = book_of(trial).plots("yield")
    x = pd.get_dummies(table[fixed]).to_numpy(dtype=float)
    contrasts = np.linalg.svd(x)[0][:, x.shape[1] :]
    parts = [pd.get_dummies(table.groupby(term, observed=True).ngroup()).to_numpy(dtype=float) for term in random]
    kernels = [contrasts.T @ z @ z.T @ contrasts for z in (*parts, np.eye(len(table)))]
    y = contrasts.T @ table["y"].to_numpy()
    sizes = np.ones(len(kernels))
    for _ in range(300):
        precision = np.linalg.inv(np.tensordot(sizes, kernels, 1))
        sizes *= [y @ precision @ k @ precision @ y / np.sum(precision * k) for k in kernels]
    return sizes.tolist()


def decisions(name, **options):
    run = {"sensitivity": False, "seed": 1, "sampling": gx.Sampling(ess=200), "backend": "pymc"}
    with warnings.catch_warnings(action="ignore", category=gx.GxEWarning):
        return gx.recommend(case(name), "yield", **run, **options).tables["decisions"].set_index("genotype")


@pytest.mark.quick
@pytest.mark.parametrize(("name", "lost"), [("lost_plot_code.csv", [3, 35, 67, 75]), ("code_9999.csv", [9])])
def test_a_code_is_a_lost_plot(name, lost):
    expected = plots("clean.csv").drop(np.array(lost) - 2).reset_index(drop=True)
    pd.testing.assert_frame_equal(plots(name), expected)
    assert case(name, accept="codes").data["yield"].notna().all()


def test_a_declared_code_is_a_number_however_it_is_written():
    assert case("lost_plot_code.csv", missing="-9", accept="codes").data["yield"].isna().sum() == 4


def test_a_template_is_no_plot():
    assert case("template_row.csv").data["yield"].mean() == 2014.125


@pytest.mark.quick
@pytest.mark.parametrize(
    ("name", "clean"), [("case_slip.csv", "clean.csv"), ("rows_within_reps.csv", "clean_fields.csv")]
)
def test_a_file_gives_the_plots_of_its_clean_twin(name, clean):
    pd.testing.assert_frame_equal(plots(name), plots(clean))


@pytest.mark.parametrize(
    ("name", "flags", "kind", "place"),
    [
        ("zero_environment.csv", [], "constant", "'B / 2024' (0) (24 rows: 74,"),
        ("pasted_year.csv", [], "copies", "'A / 2023' and 'A / 2024'"),
        ("one_site_in_kg.csv", [], "units", "'D' (30 rows: 92,"),
        ("s_pct_one_site_frac.csv", ["--family", "proportion"], "units", "'S2' (36 rows: 38,"),
        ("y_one_plot_2022.csv", ["--check", "G001"], "strays", "'2022' is only in row 241"),
        ("brapi_first_page.json", [], "pages", "24 of the 36 rows"),
    ],
)
def test_a_file_with_two_readings_stops(name, flags, kind, place, tmp_path, capsys):
    for command in (["recommend", *flags, f"--out={tmp_path / 'out'}"], ["read"]):
        assert main([*command, str(CASES / name)]) == 2
        said = capsys.readouterr().err
        assert place in said
        assert f"--accept {kind} " in said
    assert not list(tmp_path.rglob("*.gxe"))
    assert main(["read", str(CASES / name), "--accept", kind]) == 0


def test_a_name_beats_an_entry_number():
    found = variances(case("entry_renumbered.csv"), "block", ["genotype"], ["genotype", "environment"])
    assert found == pytest.approx([2.0466, 0.0255, 0.1136], abs=1e-4)


@pytest.mark.quick
@pytest.mark.parametrize("header", ["Pedigree", "id", "DESIG"])
def test_other_headers_of_genotypes(header):
    data = pd.read_csv(CASES / "pedigree_header.csv").rename(columns={"Pedigree": header})
    assert (gx.Trial(data).roles["genotype"], case("pedigree_header.csv").roles["genotype"]) == (header, "Pedigree")


@pytest.mark.quick
@pytest.mark.parametrize(
    "change", [lambda d: d, lambda d: d.drop(columns="row"), lambda d: d.sample(frac=1, random_state=1)]
)
@pytest.mark.parametrize("header", ["expt", "stage"])
def test_two_trials_on_one_farm_are_two_environments(header, change):
    trial = gx.Trial(change(pd.read_csv(CASES / "two_expts.csv")).rename(columns={"expt": header}))
    assert variances(trial, "environment", ["genotype"]) == pytest.approx([3.512, 0.566], abs=1e-3)


def test_a_replicate_that_counts_the_checks_is_no_block():
    trial = case("augmented_rep_counter.csv")
    assert trial.roles == {"genotype": "genotype", "block": "block"}
    assert variances(trial, "block", ["genotype"]) == pytest.approx([0.4938, 0.0901], abs=1e-4)


def test_a_filler_is_no_candidate():
    assert sorted(decisions("filler_plots.csv", check="L01").index) == sorted(
        set(plots("filler_plots.csv")["genotype"])
    )
    assert "Filler" not in set(plots("filler_plots.csv")["genotype"])
    assert "Filler" in set(case("filler_plots.csv", accept="fillers").data["line"])


def test_one_bad_position_costs_no_field_its_trend():
    expected = plots("clean_fields.csv")
    expected.loc[[63, 64], ["row", "column"]] = np.nan
    pd.testing.assert_frame_equal(plots("one_position_twice.csv"), expected)
    assert decisions("one_position_twice.csv")["rank"]["L16"] == 1


def test_stacked_downloads_are_joined_by_name():
    means = plots("pasted_traits_swapped.csv", "fresh root yield").groupby("year", observed=True)["y"].mean()
    assert means["2020"] == pytest.approx(22.2, abs=0.05)


@pytest.mark.quick
@pytest.mark.parametrize(("name", "mean"), [("breedbase_splitplot.csv", 60.617), ("breedbase_management.csv", 61.633)])
def test_nitrogen_levels_are_treatments(name, mean):
    """In the split plot G3 lost four subplots of low nitrogen, so the mean of its whole plots would be 66.2."""
    table = plots(name, "grain yield")
    assert list(table["treatment"].cat.categories) == ["N_high", "N_low"]
    cells = table.groupby(["genotype", "environment", "treatment"], observed=True)["y"].mean()
    assert cells["G3"].mean() == pytest.approx(mean, abs=1e-3)


def test_breedbases_own_brapi_table():
    assert plots("breedbase_brapi_table.json", "grain yield")["y"].tolist()[:3] == [50.1, 49.6, 49.2]
    assert len(plots("breedbase_brapi_table.json", "grain yield")) == 36


@pytest.mark.parametrize(
    ("name", "revisited"), [("fieldbook_half_revisited.csv", 9), ("fieldbook_two_day_round.csv", 18)]
)
def test_each_round_is_a_trait(name, revisited):
    heights = case(name).data.filter(like="height")
    assert list(heights) == ["height (2024-06-10)", "height (2024-07-10)"]
    assert heights.diff(axis=1).iloc[:, 1].dropna().tolist() == pytest.approx([30] * revisited)


def test_tables_of_one_name_in_r_data_stay_apart():
    assert case("shadowed.RData", sheet="d").data["yield"].mean() == pytest.approx(50.28, abs=0.005)
    assert case("shadowed.RData", sheet="old$d").data["yield"].mean() == pytest.approx(150.28, abs=0.005)
    for options in ({}, {"sheet": "data"}):
        with pytest.raises(gx.InputError, match=r"'t1\$data', 't2\$data'. Choose one with --sheet"):
            case("two_lists.RData", **options)


def test_rs_further_types():
    assert case("integer64.rds").data["yield"].mean() == pytest.approx(5028, abs=0.5)
    assert case("spss_na.rds", accept="codes").data["yield"].isna().sum() == 1
    assert case("posixct.rds").data["site"].iloc[0] == "2024-05-01"
    assert case("zstd.rds").data["yield"].mean() == pytest.approx(50.28, abs=0.005)
