"""The report on a release decision, for simulated trials whose truth is known."""

import html
import re
from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from numpy.testing import assert_allclose

import gxebridge as gx
from gxebridge.cli.main import main
from gxebridge.report import page, recommend, wide

pytestmark = pytest.mark.filterwarnings("ignore::gxebridge.GxEWarning")
QUICK = {"check": "Check", "sensitivity": False, "sampling": gx.Sampling(ess=100), "seed": 1, "backend": "pymc"}


@pytest.fixture(scope="module")
def crossover():
    """Dry gains much in the south and loses a little in the north. Wet gains a little there, and fails in the south."""
    in_zones = {"Check": (0, 0), "Dry": (-4, 16), "Wet": (4, -16)}
    in_zones |= {f"Poor{number}": (-5, -5) for number in range(7)}
    rows = [
        (zone, f"{zone}{site}", year, rep, name, 50 + gains[position])
        for position, zone in enumerate(["North", "South"])
        for site in range(4)
        for year in (2024, 2025)
        for rep in (1, 2)
        for name, gains in in_zones.items()
    ]
    plots = pd.DataFrame(rows, columns=["zone", "site", "year", "rep", "gen", "y"])
    plots["y"] += np.random.default_rng(0).normal(0, 1, len(plots))
    trial = gx.Trial(plots, genotype="gen", zone="zone", site="site", year="year", block="rep")
    return gx.recommend(trial, "y", zone_weights={"North": 30, "South": 20}, interaction="simple", **QUICK)


@pytest.fixture(scope="module")
def by_rain():
    """G9 gains most from rain. Wet and Dry have no plots. Each unit of weeds costs 0.5."""
    rng = np.random.default_rng(0)
    names = [*(f"E{number}" for number in range(8)), "Wet", "Dry"]
    wind = [1, -1, -1, 1, 1, -1, -1, 1, 0, 0]  # unrelated to the rain
    weather = pd.DataFrame({"env": names, "rain": [*np.linspace(-1, 1, 8), 1, -1], "wind": wind})
    slopes = dict(zip(["G0", "Check", *(f"G{number}" for number in range(2, 10))], np.linspace(-9, 9, 10), strict=True))
    plots = pd.MultiIndex.from_product([names[:8], [1, 2], slopes], names=["env", "rep", "gen"]).to_frame(index=False)
    plots["weeds"] = rng.uniform(0, 10, len(plots))
    response = plots["gen"].map(slopes) * plots["env"].map(weather.set_index("env")["rain"])
    plots["y"] = 50 + response - 0.5 * plots["weeds"] + rng.normal(0, 1, len(plots))
    trial = gx.Trial(plots, genotype="gen", environment="env", block="rep")
    return gx.recommend(trial, "y", covariates=weather, adjust_for="weeds", **QUICK)


def parts(result, title):
    sections = recommend.methods(result) if title == "Model" else recommend.sections(result, "y")
    (section,) = [own for own in sections if own.title == title]
    tables = [pd.DataFrame(own.rows, columns=own.headers) for own in section.parts if isinstance(own, page.Table)]
    return " ".join(own for own in section.parts if isinstance(own, str)), tables


def changed(result, options=None, **tables):
    """A table that is None is left out."""
    provenance = result.provenance | {"options": result.provenance["options"] | (options or {})}
    kept = {name: table for name, table in (dict(result.tables) | tables).items() if table is not None}
    return replace(result, tables=kept, provenance=provenance)


def test_no_overall_decision_hides_a_release_in_a_zone(crossover):
    for title in ("The decision", "The record"):
        decisions = parts(crossover, title)[1][0].set_index("Genotype")["Decision"]
        assert (decisions["Dry"], decisions["Wet"]) == ("by zone: release in South", "drop, but release in North")
    ranking = gx.plot(crossover, "ranking")
    assert {"Dry†", "Wet†", "Poor0"} <= {text.get_text() for text in ranking.axes[0].texts}
    assert "by zone" in [text.get_text() for text in ranking.legends[0].texts]


def test_zones_and_groups_name_their_own_best(crossover):
    zones, sites, best, _ = parts(crossover, "Which variety where")[1]
    assert zones.set_index("Genotype").loc["Dry"].to_dict() == {
        "Overall": "by zone",
        "North": "drop",
        "South": "release",
    }
    assert [re.findall(r"(\w+) \(", own) for own in sites["Sites"]] == [
        ["North0", "North1", "North2", "North3"],
        ["South0", "South1", "South2", "South3"],
    ]
    assert best.groupby("Group")["Genotype"].first().tolist() == ["Wet", "Dry"]


def test_finding_no_groups_is_told_from_not_looking(crossover, by_rain):
    one_group = changed(crossover, site_groups=crossover.tables["site_groups"].assign(group=1), group_leaders=None)
    assert "No groups of sites were found" in parts(one_group, "Which variety where")[0]
    assert "were not looked for" in parts(by_rain, "Which variety where")[0]


def test_environments_without_plots_get_their_best_and_the_check(by_rain):
    for lower, expected in [([], {"Dry": "G0", "Wet": "G9"}), (["y"], {"Dry": "G9", "Wet": "G0"})]:
        (best,) = parts(changed(by_rain, {"lower": lower}), "Which variety where")[1]
        assert best.groupby("Environment")["Genotype"].first().to_dict() == expected
        assert (best["Genotype"] == "Check (check)").sum() == 2


def test_the_models_and_covariates_are_compared(by_rain, crossover):
    text, (models, shares, _) = parts(by_rain, "Why the ranking changes between trials")
    assert "Whole environments were hidden" in text
    used = models.set_index("Used").loc["yes"]
    assert (used["Model"], used["Against simple"][-4:]) == ("covariates", "less")
    assert shares["Covariate"].tolist() == ["rain", "wind"]
    assert "set in advance" in parts(crossover, "Why the ranking changes between trials")[0]
    (slope,) = parts(by_rain, "What the plots were adjusted for")[1]
    assert float(slope["Median"].item().replace("−", "-")) == pytest.approx(-0.5, abs=0.1)


def test_the_methods_state_the_model_that_was_used(by_rain, crossover):
    assert all(own in parts(by_rain, "Model")[0] for own in ("covariates are rain, wind", "adjusted for weeds"))
    assert all(own in parts(crossover, "Model")[0] for own in ("is simple", "North 60%, South 40%", "No field trend"))
    variances = crossover.tables["variances"]
    surface = variances.head(2).assign(component=["surface", "surface correlation[row]"])
    options = {"field": "ar1", "standard_error": "se"}
    text = parts(changed(crossover, options, variances=pd.concat([variances, surface])), "Model")[0]
    assert all(own in text for own in ("block, surface.", "AR1 × AR1", "error is known, from the column 'se'"))


@pytest.mark.parametrize("count", [3, 60, 103])
def test_the_map_puts_like_environments_together_and_names_each_legibly(count, crossover):
    names = [f"{'AB'[number % 2]}site{number} / 2024" for number in range(count)]
    pairs = pd.DataFrame(combinations(names, 2), columns=["environment", "other"])
    pairs = pairs.assign(trait="y", median=np.where(pairs["environment"].str[0] == pairs["other"].str[0], 0.8, -0.3))
    figure = gx.plot(changed(crossover, genetic_correlations=pairs), "genetic_correlations")
    FigureCanvasAgg(figure)
    figure.draw_without_rendering()
    ax = figure.axes[0]
    labels = [label for own in (ax, *ax.child_axes) for label in own.get_yticklabels()]
    in_order = [label.get_text() for label in sorted(labels, key=lambda label: label.get_position()[1])]
    assert sorted(in_order) == sorted(names)
    kinds = np.array([name[0] for name in in_order])
    assert (kinds[1:] != kinds[:-1]).sum() == 1
    assert_allclose(ax.images[0].get_array(), np.where(kinds[:, None] == kinds, 0.8, -0.3) + 0.2 * np.eye(count))
    boxes = [label.get_window_extent() for label in labels]
    assert not any(a.overlaps(b) for a, b in combinations(boxes, 2))
    assert all(box.x0 >= 0 and box.x1 <= figure.bbox.x1 for box in boxes)


def test_the_indices_are_drawn_where_the_table_has_them(crossover):
    measures = crossover.tables["stability"].pivot(index="genotype", columns="parameter", values="median")
    fast, waasb = gx.plot(crossover, "fast").axes[0], gx.plot(crossover, "waasb")
    for text in fast.texts:
        assert_allclose(text.xy, measures.loc[text.get_text().rstrip("†"), ["rmsd", "op"]])
    assert len(fast.texts) >= 5
    dry = next(text for text in waasb.axes[0].texts if text.get_text() == "Dry†")
    assert dry.xy == (pytest.approx(56, abs=1), measures.loc["Dry", "waasb"])
    assert_allclose([bar.get_width() for bar in waasb.axes[1].patches], measures["waasby"].sort_values()[::-1])


def test_a_committee_gets_its_title_and_a_place_to_sign(by_rain, tmp_path):
    changed(by_rain, stability=None, genetic_correlations=None).save(tmp_path / "result.gxe")  # figures are slow
    title = "Wheat <b>2025</b> & after"
    assert main(["report", str(tmp_path / "result.gxe"), "--title", title, "--out", str(tmp_path / "a.html")]) == 0
    text = (tmp_path / "a.html").read_text(encoding="utf-8")
    assert f"<h1>{html.escape(title)}</h1>" in text
    assert "Release decision: y. 10 genotypes in 8 trials." in text
    assert text.index("Take care") < text.index("Signature") < text.index("The decision")


def test_the_first_page_names_no_flag():
    plots = pd.MultiIndex.from_product([["A", "B"], [1, 2, 3], list("abcdef")], names=["site", "rep", "gen"])
    plots = plots.to_frame(index=False).assign(year=2025, y=np.random.default_rng(0).integers(1, 6, 36)).iloc[1:]
    trial = gx.Trial(plots, genotype="gen", site="site", year="year", block="rep")
    result = gx.recommend(trial, "y", **QUICK | {"check": "a"})
    first_page = " ".join([result.conclusion, *result.notes])
    assert all(own in first_page for own in ("ordinal family", "lower the years needed"))
    assert not re.search(r"--\w|genotype:", first_page)


@pytest.mark.parametrize("count", [0, 14, 40])
def test_a_wide_table_keeps_every_column_in_order(count):
    columns = pd.DataFrame([range(count)], columns=["genotype", *(f"Site{number}" for number in range(40))][:count])
    pieces = wide.tables(pd.DataFrame({"genotype": ["G1"]}, index=[7]), {"genotype": "Genotype"}, columns, "")
    assert [name for piece in pieces for name in piece.headers[1:]] == list(columns)
    assert [cell for piece in pieces for cell in piece.rows[0][1:]] == [str(number) for number in range(count)]
    assert {piece.rows[0][0] for piece in pieces} == {"G1"}
    assert (len(pieces) > 1) == (count == 40)
