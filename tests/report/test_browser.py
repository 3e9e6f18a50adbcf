"""Open reports in a real browser."""

import shutil

import deserves
import pytest
from conftest import lacking
from playwright.sync_api import sync_playwright
from programmes import series

import gxebridge as gx

pytestmark = pytest.mark.r  # so on one stack only
OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]


@pytest.fixture(scope="module")
def browser():
    path = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if path is None:
        lacking("Chromium is not on the PATH")
    with sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=path, args=OFFLINE)


def faults(browser, path):
    """What went wrong in showing the page, and the page."""
    found, page = [], browser.new_page(offline=True)
    page.on("pageerror", lambda error: found.append(f"script: {error}"))
    page.on("console", lambda message: message.type == "error" and found.append(f"console: {message.text}"))
    page.on(
        "request",
        lambda request: (
            request.url == path.as_uri() or request.url.startswith("data:") or found.append(f"request: {request.url}")
        ),
    )
    page.goto(path.as_uri())
    found += ["broken figure"] * page.evaluate("[...document.images].filter(image => !image.naturalWidth).length")
    return found, page


@deserves.warning("no genotype × environment interaction was detected")
@deserves.ONE_YEAR
def test_a_dossier_opens_whole_and_prints(browser, tmp_path):
    simulated = gx.examples.simulate_bean(genotypes=8, environments=2, blocks=2).trial
    plots = simulated.data.astype({"genotype": str}).replace({"G1": "<img src=x onerror=alert(1)>", "G2": "$x$ & 'y'"})
    trial, run = gx.Trial(plots, **simulated.roles), {"sampling": gx.Sampling(ess=100), "seed": 1, "backend": "pymc"}
    decision = gx.recommend(trial, "yield", check="G3", **run)
    for results in (decision, [decision, gx.ammi(trial, "yield", **run), gx.pca(trial, ["yield", "straw"], **run)]):
        found, page = faults(browser, gx.write_report(results, tmp_path / "report.html"))
        assert found == []
        assert page.locator("img").count() == page.locator("figure > img").count() >= 6
        assert "release" in page.locator(".box").first.inner_text()
    page.emulate_media(media="print")
    page.set_viewport_size({"width": 718, "height": 1000})  # A4 less its margins
    assert page.evaluate("document.documentElement.scrollWidth") <= 718


def cut_off(page):
    """The first header of each table that is wider than its place, folded or not."""
    page.evaluate("document.querySelectorAll('details').forEach(fold => fold.open = true)")
    return page.evaluate(
        """[...document.querySelectorAll('table')]
        .filter(table => table.getBoundingClientRect().right > table.parentNode.getBoundingClientRect().right + 1)
        .map(table => table.querySelector('th').innerText)"""
    )


def test_no_column_of_a_long_series_is_cut_off_on_a_laptop_or_on_paper(browser, tmp_path):
    sites, years = [f"Experimental_farm_{letter}" for letter in "ABCDEFGHI"], range(2011, 2025)
    plots = series(sites=sites, years=years, genotypes=5, blocks=2).replace({"G1": "Hohenheimer Goldkorn 2000"})
    plots = plots[(plots["site"].map(sites.index) + plots["year"]) % 5 == 0]  # each site in every fifth year
    trial = gx.Trial(plots, genotype="gen", site="site", year="year", block="rep")
    quick = {"interaction": "simple", "sensitivity": False, "sampling": gx.Sampling(ess=100), "backend": "pymc"}
    result = gx.recommend(trial, "yield", check="Check", residual="pooled", seed=1, **quick)
    found, page = faults(browser, gx.write_report(result, tmp_path / "report.html"))
    assert found == []
    headers = page.locator("table").evaluate_all(
        "all => all.map(own => [...own.rows[0].cells].map(c => c.textContent))"
    )
    assert any(own[-14:] == [str(year) for year in years] for own in headers)
    assert set(sites) <= {name for own in headers for name in own}
    for width, media in [(1280, "screen"), (1366, "screen"), (718, "print")]:
        page.emulate_media(media=media)
        page.set_viewport_size({"width": width, "height": 720})
        assert cut_off(page) == []
        assert page.evaluate("document.documentElement.scrollWidth") <= width
    page.emulate_media(media="screen")
    assert "Genotype" in cut_off(page)  # so the check does see a screen that is too narrow


def test_faults_are_seen(browser, tmp_path):
    path = tmp_path / "bad.html"
    path.write_text('<img src="elsewhere.png"><script>missing()</script>', encoding="utf-8")
    assert {text.split(":")[0] for text in faults(browser, path)[0]} >= {"script", "request", "broken figure"}
