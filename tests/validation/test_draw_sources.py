"""Other programs' draws: each format gives back the array that was written, or a clear error."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import gxebridge as gx
from gxebridge.cli.main import main
from gxebridge.results.inference_data import inference_data
from gxebridge.validation.sources import read_sample

NAMES = ["mu", "beta[1]", "beta[2]"]
VALUES = np.random.default_rng(0).normal([[[0]], [[5]], [[-5]]], size=(3, 2, 2500))  # parameters × chains × draws
TABLE = pd.DataFrame(VALUES.reshape(3, -1).T, columns=NAMES).assign(chain=np.repeat([1, 2], 2500))


def cmdstan(folder, warmup=0):
    for chain in range(2):
        rows = [",".join(map(str, [-7.1, 0.9, *row])) for row in VALUES[:, chain].T]
        lines = ["# method = sample (Default)", f"#     save_warmup = {'true' if warmup else 'false (Default)'}"]
        lines += ["lp__,accept_stat__,mu,beta.1,beta.2", *["-99,0,50,50,50"] * warmup, "# Adaptation terminated"]
        (folder / f"out_{chain}.csv").write_text("\n".join([*lines, *rows, "# ", "#  Elapsed Time: 0.1 seconds\n"]))
    return folder / "out_*.csv"


def coda(folder, index="CODAindex.txt", chains="CODAchain{}.txt"):
    (folder / index).write_text("".join(f"{n} {2500 * i + 1} {2500 * (i + 1)}\n" for i, n in enumerate(NAMES)))
    for chain in range(2):
        lines = [f"{1001 + k}  {value}\n" for row in VALUES[:, chain] for k, value in enumerate(row)]
        (folder / chains.format(chain + 1)).write_text("".join(lines))
    return folder / index


def arviz():
    posterior = {"mu": VALUES[0], "beta": np.moveaxis(VALUES[1:], 0, 2)}
    return inference_data({"posterior": posterior}, {"k": [1, 2]}, {"beta": ["k"]})


def written(folder, name, write):
    write(folder / name)
    return folder / name


SOURCES = {
    "DataFrame": lambda folder: TABLE,
    "dict": lambda folder: dict(zip(NAMES, VALUES, strict=True)),
    "ArviZ": lambda folder: arviz(),
    "netCDF": lambda folder: written(folder, "a.nc", arviz().to_netcdf),
    "CSV with row numbers": lambda folder: written(folder, "a.csv", TABLE.to_csv),
    "CSV with decimal commas": lambda folder: written(folder, "a.csv", lambda p: TABLE.to_csv(p, sep=";", decimal=",")),
    "posterior's counters": lambda folder: TABLE.rename(columns={"chain": ".chain"}).assign(**{".draw": range(5000)}),
    "CmdStan": cmdstan,
    "CmdStan with warm-up, as a list": lambda folder: sorted(cmdstan(folder, warmup=100).parent.iterdir()),
    "CODA from JAGS": coda,
    "CODA from BUGS, as a folder": lambda folder: coda(folder, "run.ind", "run{}.out").parent,
}


@pytest.mark.parametrize("source", SOURCES)
def test_each_format_gives_the_draws_with_their_names_and_chains(source, tmp_path):
    sample = read_sample(SOURCES[source](tmp_path))
    assert sample.names == NAMES
    assert_allclose(sample.values, VALUES, rtol=1e-15)


def test_one_coda_chain_finds_its_index(tmp_path):
    coda(tmp_path)
    assert_allclose(read_sample(tmp_path / "CODAchain2.txt").values, VALUES[:, 1:])


@pytest.mark.quick
def test_what_is_not_compared_is_listed(tmp_path):
    from_zero = {"mu": VALUES[0], "beta": np.moveaxis(VALUES[1:], 0, 2)}
    notes = "\n".join(gx.crosscheck(from_zero, cmdstan(tmp_path)).notes)
    for text in ("Only in a, so not compared: 'beta[0]'", "Only in b, so not compared: 'beta[2]'", "'lp__'", "from 0"):
        assert text in notes
    rename = {"beta[1]": "beta[0]", "beta[2]": "beta[1]"}
    assert gx.crosscheck(from_zero, cmdstan(tmp_path), rename=rename).verdict == "agree"


@pytest.mark.quick
def test_a_saved_fit_keeps_its_dic_and_its_idata_its_names(tmp_path):
    fit = gx.examples.reference("oats_mixed")
    fit.save(tmp_path / "fit.gxe")
    fit.idata.to_netcdf(tmp_path / "fit.nc")
    assert list(gx.crosscheck(fit, tmp_path / "fit.gxe").table["parameter"]) == [*fit.draws.columns, "DIC"]
    assert list(gx.crosscheck(fit, tmp_path / "fit.nc").table["parameter"]) == list(fit.draws.columns)


@pytest.mark.quick
@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "", "is empty"),
        ("a.csv", "mu,sd\n", "has no draws"),
        ("a.csv", "mu,sd\n1,2\n1,oops\n", "line 3, 'sd' is 'oops'"),
        ("a.csv", "mu,sd\n1,2\n\n1,\n", "line 4, 'sd' is ''"),
        ("a.csv", "mu,sd\n1,inf\n", "line 2, 'sd' is 'inf'"),
        ("a.csv", "mu,sd\n1,2\n1", "line 3 has 1 values for 2 names"),
        ("a.csv", "0.1,0.2\n0.3,0.4\n", "starts with numbers"),
        ("a.csv", "mu,mu\n1,2\n", "share a name"),
        ("a.csv", "chain,mu\n1,2\n1,3\n2,4\n", "one length"),
        ("a.csv", "# save_warmup = 1\nlp__,mu\n1,2\n", "warm-up"),
        ("a.xlsx", "PK\0\0", "not a file of draws"),
        ("a.nc", "mu\n1\n", "not ArviZ's netCDF"),
        ("a.gxe", "mu\n1\n", "not a .gxe file"),
        ("a.rds", "mu\n1\n", "saveRDS"),
        ("CODAindex.txt", "mu 1 10\n", "no chain such as"),
        ("CODAchain1.txt", "1 0.5\n2 0.6\n", "no index file"),
    ],
)
def test_malformed_draws_get_a_clear_error(name, content, message, tmp_path):
    (tmp_path / name).write_text(content)
    with pytest.raises(gx.InputError, match=message) as error:
        gx.crosscheck(tmp_path / name, TABLE)
    assert name in str(error.value)


def test_other_bad_sources(tmp_path):
    index = coda(tmp_path)
    (tmp_path / "CODAchain2.txt").write_text("1 0.5\n2 0.6\n")
    for source, message in [(index, "has 2 lines"), ("absent.csv", "no file"), ({"b": VALUES[:, 0].T}, "2500 chains")]:
        with pytest.raises(gx.InputError, match=message):
            gx.crosscheck(source, TABLE)


def test_the_command_and_its_exit_statuses(tmp_path, capsys):
    def status(table, *flags):
        table.to_csv(tmp_path / "mine.csv", index=False)
        return main(["crosscheck", str(tmp_path / "mine.csv"), str(cmdstan(tmp_path)), *flags])

    name = "<b>$x$</b>"
    assert status(TABLE.rename(columns={"mu": "m"}), "--rename", "m=mu") == 0
    assert "All 3 quantities" in capsys.readouterr().out
    assert status(TABLE.head(40)) == 5
    assert status(TABLE, "--rename", "mu") == 2
    assert status(TABLE.assign(mu=TABLE["mu"] + 0.15), "--margin", "0.05") == 4
    wide = TABLE.assign(mu=2 * TABLE["mu"]).rename(columns={"mu": name})
    assert status(wide, "--rename", f"mu={name}", "--out", str(tmp_path / "out")) == 4
    page = (tmp_path / "out" / "report.html").read_text(encoding="utf-8")
    assert (page.count("<img"), "<b>" in page, "&lt;b&gt;" in page) == (4, False, True)
    assert "SD used as a variance" in page
    differences = pd.read_csv(tmp_path / "out" / "tables" / "differences.csv", index_col=0)
    assert (differences.loc[name, "differs"], differences.loc[name, "spread"]) == ("spread", pytest.approx(2))


def test_a_result_with_several_fits_needs_one_chosen(tmp_path, capsys):
    trial = gx.examples.barley()
    data = trial.data.assign(double=2 * trial.data["yield"].astype(float))
    trial = gx.Trial(
        data[data["variety"].isin(data["variety"].unique()[:3])], genotype="variety", environment=["site", "year"]
    )
    for seed in (1, 2):
        result = gx.bisegmented(trial, ["yield", "double"], sampling=gx.Sampling(ess=4000), seed=seed, backend="pymc")
        result.save(tmp_path / f"{seed}.gxe")
    command = ["crosscheck", str(tmp_path / "1.gxe"), str(tmp_path / "2.gxe")]
    assert main(command) == 2
    assert "several fits: 'yield', 'double'" in capsys.readouterr().err
    assert main([*command, "--fit", "double"]) == 0
