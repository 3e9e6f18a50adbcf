"""A clean trial, disguised in any of the ways that people save one, gives the same decisions or a stop.

GXEBRIDGE_FUZZ=N tries N random cases.
"""

import os
import tempfile
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from programmes import series
from sheets import saved, text, xlsx

import gxebridge as gx
from gxebridge.analyses.common import plots_by_trait
from gxebridge.results.provenance import Notes

FUZZ = int(os.environ.get("GXEBRIDGE_FUZZ", 0))
YEARS = (1998, 1999, 2000)


def seeded(examples):
    return settings(
        max_examples=FUZZ or examples,
        derandomize=not FUZZ,
        deadline=None,
        database=None,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )


def clean(seed):
    """G2 is the best, but left before the last year. G1 is far above the check, and the others far below it."""
    data = series(seed, sites="AB", years=YEARS, genotypes=10, blocks=2)
    merit = data["gen"].map({"Check": 0, "G1": 9, "G2": 12}).fillna(-9)
    data["yield"] = (data["yield"] - data.groupby("gen")["yield"].transform("mean") + 50 + merit).round(1)
    data.loc[np.random.default_rng(seed).choice(len(data), 4, replace=False), "yield"] = np.nan
    return data.query("gen != 'G2' or year < 2000").reset_index(drop=True)


# Each of these has one sensible reading, which is the clean trial.


def with_codes(data, choose):
    return data.fillna({"yield": choose(-9.0, -99.0, -999.0, 9999.0)})


def with_two_spellings(data, choose):
    slip = choose("g1", "G 1", "G01", "G-1")
    return data.assign(gen=data["gen"].mask((data["gen"] == "G1") & (data["year"] == choose(*YEARS)), slip))


def with_positions_in_each_block(data, choose):
    return data.assign(row=(data["row"] - 1) % 2 + 1)


def with_borders(data, choose):
    borders = data[data["col"] == 1].assign(col=0, gen=choose("Border", "FILLER", "filler 2"), **{"yield": 70.0})
    return pd.concat([data, borders]).sort_index(kind="stable").reset_index(drop=True)


def with_entry_numbers(data, choose):
    entry = data.groupby(["site", "year"])["gen"].transform(lambda names: pd.factorize(names)[0] + 1)
    return data.assign(entry=entry)


def with_other_seasons(data, choose):
    spellings = choose(
        ["98/99", "99/00", "00/01"],
        ["1998-99", "1999-00", "00/01"],
        ["98", "99", "00"],
        ["Fall 1998", "Spring 1999", "Fall 1999"],
    )
    by_year = dict(zip(YEARS, spellings, strict=True))
    return data.assign(year=[by_year.get(year, year) for year in data["year"]])


def with_years_in_labels(data, choose):
    if not data["year"].isin(YEARS).all():
        return data
    pattern = choose("{site}_{year}", "{year} {site}", "{site}{year}")
    labels = [pattern.format(**row) for row in data.to_dict("records")]
    return data.drop(columns=["site", "year"]).assign(env=labels)


def with_other_headers(data, choose):
    names = {"gen": choose("name", "Pedigree", "DESIG", "Variety"), "site": choose("Field-Location", "Loc_desc", "Ort")}
    return data.rename(columns=names | {"rep": choose("REP_NO", "Bloco"), "col": choose("Range", "Pass")})


def shuffled(data, choose):
    return data.sample(frac=1, random_state=choose(1, 2, 3))


DISGUISES = [
    with_codes,
    with_two_spellings,
    with_positions_in_each_block,
    with_borders,
    with_entry_numbers,
    with_other_seasons,
    with_years_in_labels,
    with_other_headers,
    shuffled,
]


# Each of these loses something, so only a stop is right.


def in_other_units(data, choose):
    rows = data.eval(choose("site == 'B'", "year == 1999", "site == 'A' and year == 2000"))
    return data.assign(**{"yield": data["yield"].mask(rows, data["yield"] * choose(1000, 100, 0.001))})


def with_a_pasted_year(data, choose):
    copy = data[data["year"] == choose(1998, 2000)].assign(year=1999)
    return pd.concat([data[data["year"] != 1999], copy]).reset_index(drop=True)


def with_zeros(data, choose):
    rows = data.eval(choose("site == 'B' and year == 1999", "gen == 'G1' and rep == 1", "index % 17 == 0"))
    return data.assign(**{"yield": data["yield"].mask(rows, 0.0)})


def with_a_mistyped_year(data, choose):
    row = data.dropna().index[choose(0, 50, -1)]
    return data.assign(year=data["year"].mask(data.index == row, choose(2001, 2009, 1989)))


FAULTS = [in_other_units, with_a_pasted_year, with_zeros, with_a_mistyped_year]


def as_a_file(data, choose):
    """One table or two stacked ones, the second with its columns in another order."""
    cut = choose(len(data), len(data) // 2)
    tables = [data[:cut], data[cut:].iloc[:, ::-1]] if cut < len(data) else [data]
    rows = [[], ["A series"]][: choose(0, 2)]
    for table in tables:
        rows += [list(table), *table.astype(object).fillna("").to_numpy().tolist()]
    form = choose("xlsx", "point", "comma")
    if form == "xlsx":
        return xlsx(rows)
    content = text(rows, ";", lambda y: f"{y:.4f}".replace(".", ",")) if form == "comma" else text(rows, end="\r\n")
    return content.encode(choose("utf-8", "utf-8-sig", "utf-16"))


def disguised(data, draws):
    def choose(*options):
        return draws.draw(st.sampled_from(options))

    for disguise in DISGUISES:
        data = disguise(data, choose) if choose(False, True) else data
    with tempfile.TemporaryDirectory() as folder:
        return gx.Trial.read(saved(as_a_file(data, choose), Path(folder)))


def evidence(trial):
    """All that a decision rests on, with the labels of places as their ranks."""
    plots = plots_by_trait(trial, "yield", Notes(), also=["site", "year", "row", "column"])["yield"]
    plots["block"] = plots.groupby("environment", observed=True)["block"].transform(lambda b: b.cat.codes.rank())
    ranks = {role: plots[role].cat.codes for role in ("site", "year")}
    assert plots["environment"].nunique() == len(pd.DataFrame(ranks).drop_duplicates())
    plots = plots.assign(**ranks, genotype=plots["genotype"].astype(str)).drop(columns="environment")
    return plots.sort_values(["site", "year", "block", "genotype"], ignore_index=True)


@seeded(12)
@given(st.integers(0, 99), st.data())
def test_a_disguise_changes_nothing(seed, draws):
    pd.testing.assert_frame_equal(evidence(disguised(clean(seed), draws)), evidence(gx.Trial(clean(seed))))


@seeded(12)
@given(st.integers(0, 99), st.sampled_from(FAULTS), st.data())
def test_no_disguise_hides_a_fault(seed, fault, draws):
    spoilt = fault(clean(seed), lambda *options: draws.draw(st.sampled_from(options)))
    with pytest.raises(gx.InputError, match="--accept"):
        evidence(disguised(spoilt, draws))


def decisions(trial):
    run = {"sensitivity": False, "seed": 1, "sampling": gx.Sampling(ess=200), "backend": "pymc"}
    table = gx.recommend(trial, "yield", check="Check", residual="pooled", **run).tables["decisions"]
    return table.set_index("genotype")["decision"].to_dict()


@cache
def clean_decisions(seed):
    return decisions(gx.Trial(clean(seed)))


@pytest.mark.slow
@seeded(40)
@given(st.integers(0, 2), st.data())
def test_a_disguise_changes_no_decision(seed, draws):
    expected = clean_decisions(seed)
    assert (expected["G1"], expected["G2"], expected["G3"]) == ("release", "not current", "drop")
    assert decisions(disguised(clean(seed), draws)) == expected
