"""Each paper's example makes every table and figure that the manual promises for it."""

import re
import runpy
import sys

import deserves
import pandas as pd
import pytest
from places import TESTS

import gxebridge as gx

ROOT = TESTS.parent


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    def run_example(script, heading):
        monkeypatch.setattr(sys, "argv", [script, str(tmp_path)])
        runpy.run_path(str(ROOT / "examples" / script), run_name="__main__")
        section = (ROOT / "docs" / "papers.md").read_text(encoding="utf-8").split(f"## {heading}")[1].split("## ")[0]
        promised = re.findall(r"(table|figure) `(\w+/)?(\w+)`", section)
        assert len(promised) > 5
        for kind, folder, name in promised:
            if kind == "table":
                assert len(pd.read_csv(tmp_path / folder / "tables" / f"{name}.csv"))
            else:
                assert gx.plot(gx.load(tmp_path / folder / "result.gxe"), name).axes
        return capsys.readouterr().out

    return run_example


@deserves.warning("the frequentist prior and the data conflict")
@deserves.FEW_ENVIRONMENTS
def test_the_bisegmented_paper(run):
    assert "genotype:environment" in run("bisegmented_paper.py", "The bisegmented paper")


@pytest.mark.slow
def test_the_bean_paper(run, tmp_path):
    assert "yield: DIC favours the model full" in run("bean_paper.py", "The bean paper")
    slopes = pd.read_csv(tmp_path / "progress" / "tables" / "slopes.csv")
    slopes = slopes.query("trait == 'yield' and parameter == 'slope'")
    assert ((slopes["lower"] < [14, 10, 4]) & (slopes["upper"] > [14, 10, 4])).all()


def test_the_multi_trait_paper(run, tmp_path):
    assert "Selecting 6 of 28" in run("coffee_paper.py", "The multi-trait paper")
    assert pd.read_csv(tmp_path / "tables" / "ranking.csv")["method"].nunique() == 6
