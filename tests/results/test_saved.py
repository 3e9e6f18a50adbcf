"""Files that a release saved must open, whole, in every later one.

`saved/format_N/` holds each analysis's result on the simulated trial of every_analysis.py, cut to a few draws. Never
rewrite those files. For a new format, `python tests/results/test_saved.py` adds its folder.
"""

import json
import zipfile
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from every_analysis import ANALYSES, plain_result
from places import TESTS

import gxebridge as gx
from gxebridge.results.draws import draws_array, draws_table
from gxebridge.results.storage import FORMAT_VERSION

SAVED = TESTS / "saved"
DRAWS = 10  # in each chain


def stored_tables(path):
    """As the manual describes the file, without our reader."""
    with zipfile.ZipFile(path) as archive:
        content = json.loads(archive.read("manifest.json"))["content"]
        return content, {name: json.loads(archive.read(entry["$member"])) for name, entry in content["tables"]}


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
@pytest.mark.parametrize("name", ANALYSES)
def test_a_saved_result_opens_whole(name, version, tmp_path):
    path = SAVED / f"format_{version}" / f"{name}.gxe"
    result, (content, tables) = gx.load(path), stored_tables(path)
    assert (result.conclusion, result.r_script()) == (content["conclusion"], content["script"])
    assert list(result.tables) == list(tables)
    for table, stored in tables.items():
        for column in (own for own in stored["columns"] if own["type"] != "category"):
            expected = [float(v) if column["type"] == "float64" and v is not None else v for v in column["values"]]
            assert [None if pd.isna(v) else v for v in result.tables[table][column["name"]]] == expected
    assert list(result.fits) == [label for label, _ in content["fits"]]
    for fit in result.fits.values():
        assert fit.draws.index.levshape == (4, DRAWS)
        assert np.isfinite(fit.draws.to_numpy()).all()
        assert "<-" in fit.r_script()
    assert "<h1>" in gx.write_report(result, tmp_path / "report.html").read_text(encoding="utf-8")


def barley_by_reml():
    return gx.reml("yield ~ site", "~ fa(site, 1):variety", data=gx.examples.barley().data)


def test_a_saved_reml_fit_opens_whole():
    saved, fresh = gx.load(SAVED / "format_3" / "reml.gxe"), barley_by_reml()
    assert saved.log_likelihood == pytest.approx(fresh.log_likelihood, abs=1e-5)
    pd.testing.assert_frame_equal(saved.variances, fresh.variances, rtol=1e-2, atol=1e-3)
    pd.testing.assert_series_equal(saved.residuals, fresh.residuals, atol=1e-2)


def shortened(fit):
    values, names = draws_array(fit)
    return replace(fit, draws=draws_table(values[..., :DRAWS].copy(), names))


if __name__ == "__main__":
    (folder := SAVED / f"format_{FORMAT_VERSION}").mkdir(parents=True)
    for analysis in ANALYSES:
        whole = plain_result(analysis, "pymc")
        replace(whole, fits={label: shortened(fit) for label, fit in whole.fits.items()}).save(
            folder / f"{analysis}.gxe"
        )
