"""Translated scripts save and load data, never code, and import only public names."""

import ast
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from pandas.testing import assert_frame_equal, assert_series_equal

import gxebridge as gx
from gxebridge.scripts.translate import layout, prelude
from gxebridge.scripts.translate.script import translate

pytestmark = pytest.mark.quick

TABLE = pd.DataFrame(
    {
        "line": pd.Categorical(["b", None, "a"], ["b", "a", "unused"], ordered=True),
        "text": ["007", None, "NA"],
        "mixed": pd.Series(["a", 1, None], dtype=object),
        "flag": pd.array([True, None, False], "boolean"),
        "y": [0.1 + 0.2, np.nan, -np.inf],
        5: [1, 2, 2**60],
    }
).set_axis([3, 1, 2])


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_objects_come_back_as_they_were():
    fit = gx.examples.reference("oats_mixed")
    pedigree = pd.DataFrame({"id": list("ABCD"), "dam": [None, None, "A", "C"], "sire": [None, None, "B", "B"]})
    inverse = gx.inverseA(pedigree, backend="pymc")
    prior = {"R": {"V": np.eye(2), "nu": np.float64(0.002)}, 2: [None, "a", ("b", True)]}
    objects = {"d": TABLE, "a/b": TABLE["line"], "prior": prior, "fits": [fit], "draws": fit.VCV, ".A": inverse}
    gx.save_objects(objects | {"m": fit}, "all.RData")
    back = gx.load_objects("all.RData")
    assert back.keys() == {*objects, "m"}
    assert_frame_equal(back["d"], TABLE, check_exact=True)
    assert_series_equal(back["a/b"], TABLE["line"])
    assert_array_equal(back["prior"]["R"].pop("V"), np.eye(2))
    assert back["prior"] == {"R": {"nu": 0.002}, 2: [None, "a", ("b", True)]}
    for draws in (back["draws"], back["fits"][0].VCV, back["m"].VCV):
        assert_frame_equal(draws, fit.VCV, check_exact=True)
    assert_frame_equal(back[".A"].Ainv, inverse.Ainv)
    gx.save_objects({"d": 1}, "all.RData")
    with pytest.raises(gx.InputError, match="'f' can't be saved"):
        gx.save_objects({"d": 2, "f": print}, "all.RData")
    assert gx.load_objects("all.RData") == {"d": 1}


def test_a_pickle_beside_the_file_is_not_run():
    class Touch:
        def __reduce__(self):
            return Path.touch, (Path("touched"),)

    code = translate('saveRDS(data.frame(y = 1:3), "x.rds")\nd <- readRDS("x.rds")').code
    assert "pickle" not in code
    Path("x.rds.python").mkdir()
    Path("x.rds.python/object.pickle").write_bytes(pickle.dumps(Touch()))
    variables = {}
    with pytest.warns(gx.GxEWarning, match="Pickles can run code, and are not read"):
        exec(code, variables)
    assert list(variables["d"]["y"]) == [1, 2, 3]
    assert not Path("touched").exists()


def test_a_script_with_every_helper_uses_only_public_names():
    nodes = list(ast.walk(ast.parse(layout.whole([], [name for name in prelude.NAMES if name.startswith("r_")]))))
    imports = [ast.unparse(node) for node in nodes if isinstance(node, ast.Import | ast.ImportFrom)]
    assert [line for line in imports if "gxebridge" in line] == ["import gxebridge as gx"]
    used = {node.attr for node in nodes if isinstance(node, ast.Attribute) and ast.unparse(node.value) == "gx"}
    assert {"load_objects"} <= used <= set(gx.__all__)
