import os
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import deserves
import pandas as pd
import pytest

import gxebridge as gx
from gxebridge.batch.jobs import jobs_of
from gxebridge.batch.paths import without_folders
from gxebridge.batch.processes import LocalProcesses
from gxebridge.cli.main import main
from gxebridge.support.cores import cores

ROLES = {"genotype": "genotype", "environment": "environment", "block": "block"}
QUICK = {"sampling": gx.Sampling(ess=50, chains=2), "seed": 3}
PLOTS = gx.examples.simulate_bean(genotypes=6, environments=3, blocks=2).trial.data


def batch(out, plots=PLOTS, analysis="progress", traits=("yield", "straw"), **others):
    arguments = QUICK | {"by": "nitrogen", "backend": "pymc"} | others
    return gx.run_many(analysis, gx.Trial(plots, **ROLES), traits, out=out, **arguments)


@pytest.fixture
def quick_reports(monkeypatch):
    monkeypatch.setattr("gxebridge.report.output.render", lambda result: result.conclusion)


def tables(out):
    return {path.relative_to(out): path.read_bytes() for path in out.rglob("tables/*.csv")}


def test_a_job_equals_the_call_alone_and_a_rerun_does_only_what_changed(tmp_path):
    done = batch(tmp_path, seed=None)
    assert done["folder"].tolist() == ["high/yield", "high/straw", "low/yield", "low/straw"]
    saved = gx.load(tmp_path / "low/straw/result.gxe")
    low = gx.Trial(PLOTS.query("nitrogen == 'low'"), **ROLES)
    alone = gx.progress(low, "straw", **(QUICK | {"seed": saved.provenance["seed"]}), backend="pymc")
    pd.testing.assert_frame_equal(saved.tables["slopes"], alone.tables["slopes"])
    assert set(batch(tmp_path, PLOTS.assign(comment="x", seed_n=1), seed=None)["status"]) == {"kept"}
    changed = PLOTS.copy()
    changed.loc[0, "straw"] += 1
    (tmp_path / "low/yield/tables/slopes.csv").unlink()
    assert batch(tmp_path, changed, seed=None)["status"].tolist() == ["kept", "done", "done", "kept"]
    later = changed.assign(release_year=changed["release_year"] + 1)
    assert set(batch(tmp_path, later, traits="yield", seed=None)["status"]) == {"done"}


def test_a_failed_job_spoils_no_other_and_names_stay_text(tmp_path):
    plots = PLOTS.astype({"nitrogen": str}).replace({"high": "../<b>", "low": "A"})
    plots.loc[plots["nitrogen"] == "A", "straw"] = 1.0
    with pytest.warns(gx.GxEWarning, match="1 of 4 jobs failed.*constant"):
        found = batch(tmp_path / "out", plots, gx.anova)
    assert found["status"].tolist() == ["done", "done", "done", "failed"]
    assert [path.name for path in tmp_path.iterdir()] == ["out"]
    page = (tmp_path / "out/index.html").read_text(encoding="utf-8")
    assert (page.count("report.html"), "<b>" in page, "&lt;b&gt;" in page) == (3, False, True)


def test_joint_analyses_and_threads(tmp_path):
    with ThreadPoolExecutor(2) as executor:
        found = batch(tmp_path / "a", analysis="correlations", executor=executor, options={"unit": "genotype"})
    assert found["traits"].tolist() == ["yield, straw"] * 2
    batch(tmp_path / "b", analysis="correlations", options={"unit": "genotype"})
    assert tables(tmp_path / "a") == tables(tmp_path / "b") != {}
    assert set(batch(tmp_path / "b", analysis="correlations")["status"]) == {"done"}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"analysis": "amy"}, "analysis must be one of"),
        ({"options": {"release_yaer": "x"}}, "Did you mean 'release_year'"),
        ({"traits": "yeild"}, "no column 'yeild'"),
        ({"by": "site"}, "no column 'site'"),
        ({"executor": 4}, "executor must be"),
    ],
)
def test_bad_batches_are_refused_at_once(tmp_path, change, message):
    with pytest.raises(gx.InputError, match=message):
        batch(tmp_path, **change)
    assert not list(tmp_path.iterdir())


def statuses(out):
    return pd.read_csv(out / "index.csv")["status"].tolist()


@deserves.warning("so it can't be analysed")
def test_no_old_or_damaged_result_passes_for_a_new_one(tmp_path, quick_reports):
    batch(tmp_path, analysis="anova")
    (tmp_path / "high/yield/result.gxe").write_bytes(bytes((tmp_path / "high/yield/result.gxe").stat().st_size))
    (tmp_path / "high/straw/notes.txt").write_text("mine")
    constant = PLOTS.assign(straw=PLOTS["straw"].where(PLOTS["nitrogen"] == "high", 1.0))
    assert batch(tmp_path, constant, "anova")["status"].tolist() == ["done", "kept", "kept", "failed"]
    assert gx.load(tmp_path / "high/yield/result.gxe").analysis == "anova"
    assert gx.load(tmp_path / "low/straw/result.gxe").analysis == "anova"
    page = (tmp_path / "index.html").read_text(encoding="utf-8")
    assert 'failed (<a href="low/straw/report.html">report of an earlier run' in page


def contents(out):
    return {path: path.read_bytes() for path in out.rglob("*") if path.is_file()}


def test_a_rerun_of_one_trait_keeps_the_others_and_lists_them(tmp_path, quick_reports):
    whole = batch(tmp_path, analysis="anova")
    before = tables(tmp_path)
    assert batch(tmp_path, analysis="anova", traits="straw")["status"].tolist() == ["kept"] * 2
    assert statuses(tmp_path) == ["kept", "kept", "earlier", "earlier"]
    index = pd.read_csv(tmp_path / "index.csv").set_index("folder")
    assert index.loc[whole["folder"], ["trial", "traits", "message"]].to_numpy().tolist() == (
        whole[["trial", "traits", "message"]].to_numpy().tolist()
    )
    assert set(batch(tmp_path, analysis="anova")["status"]) == {"kept"}
    assert tables(tmp_path) == before


@pytest.mark.quick
def test_a_mistyped_option_changes_nothing(tmp_path, quick_reports):
    batch(tmp_path, traits="yield")
    before = contents(tmp_path)
    with pytest.warns(gx.GxEWarning, match="2 of 2 jobs failed, and the folder stays as it was.*'relaese'"):
        batch(tmp_path, traits="yield", options={"release_year": "relaese"}, seed=4)
    assert contents(tmp_path) == before


def test_a_joint_job_of_other_traits_is_refused(tmp_path, quick_reports):
    batch(tmp_path, analysis="correlations")
    with pytest.raises(gx.InputError, match="correlations for 'straw', which would be lost"):
        batch(tmp_path, analysis="correlations", traits=["yield", "seed_n"])


def test_the_key_covers_the_files_that_are_read_with_a_file(tmp_path):
    def key():
        options = {"markers": tmp_path / "m.bed"}
        return next(jobs_of(gx.recommend, {"": gx.Trial(PLOTS, **ROLES)}, ["yield"], options)).key

    with pytest.raises(gx.InputError, match=r"m\.bed \(markers\): No such file"):
        key()
    for suffix in ("bed", "bim", "fam"):
        (tmp_path / f"m.{suffix}").write_text("first")
    first = key()
    (tmp_path / "m.fam").write_text("corrected")
    assert key() != first


@pytest.mark.quick
@deserves.warning("csv is damaged and can't be unpacked")
def test_an_index_names_no_absolute_path(tmp_path):
    pedigree = tmp_path / "my files" / "pedigree.csv"
    pedigree.parent.mkdir()
    pedigree.write_bytes(b"\x1f\x8b damaged")
    jobs = batch(tmp_path / "out", analysis="recommend", traits="yield", options={"pedigree": pedigree})
    assert jobs["message"][0].startswith("pedigree.csv is damaged")
    assert not any(tmp_path.name.encode() in content for content in contents(tmp_path / "out").values())
    foreign = r"R: '/tmp/a1/x.R' and C:\Users\ana\y.R, in kg/ha/year"
    assert without_folders(foreign, []) == "R: 'x.R' and y.R, in kg/ha/year"


def test_the_index_is_true_whenever_a_batch_may_be_killed(tmp_path, monkeypatch, quick_reports):
    seen = []

    def anova(trial, traits, real=gx.anova, **arguments):
        seen.append(statuses(tmp_path))
        return real(trial, traits, **arguments)

    monkeypatch.setattr(gx, "anova", anova, raising=False)
    batch(tmp_path, analysis="anova")
    assert seen == [["done"] * done + ["waiting"] * (4 - done) for done in range(4)]


def test_a_job_gets_what_its_analysis_declares(tmp_path):
    (tmp_path / "pedigree.csv").write_text("id,dam,sire")
    options = {"lower": ["straw"], "at_least": {"seed_n": 1}, "pedigree": tmp_path / "pedigree.csv"}

    def jobs():
        return list(
            jobs_of(gx.recommend, {"": gx.Trial(PLOTS.assign(year=2020), **ROLES)}, ["yield", "straw"], options)
        )

    first, second = jobs()
    explaining_repeats = ("nitrogen", "n_supply")  # the warning on duplicate plots names them
    assert set(first.trial.data) == {*ROLES, "yield", "seed_n", "year", *explaining_repeats}
    assert (first.arguments["lower"], second.arguments["lower"]) == ([], ["straw"])
    assert jobs()[0].key == first.key
    (tmp_path / "pedigree.csv").write_text("id,sire,dam")
    assert jobs()[0].key != first.key


@pytest.mark.slow
def test_a_cluster_that_closes_is_named(tmp_path):
    from distributed import Client, LocalCluster

    settings = {"n_workers": 0, "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(**settings) as cluster, Client(cluster.scheduler_address, set_as_default=False) as client:
        address = cluster.scheduler_address
        threading.Timer(3, cluster.close).start()
        jobs = batch(tmp_path, analysis="anova", executor=client)
    assert statuses(tmp_path) == ["failed"] * 4
    assert all(f"Dask cluster at {address}" in message for message in jobs["message"])


def test_a_dead_process_fails_its_own_job_only():
    with LocalProcesses(2) as pool:
        dying, living = pool.submit(os._exit, 1), [pool.submit(abs, -n) for n in range(3)]
        assert [future.result() for future in living] == [0, 1, 2]
        with pytest.raises(gx.BackendError, match="killed twice"):
            dying.result()


def test_jobs_on_an_executor_get_one_core(tmp_path, monkeypatch):
    seen, real = [], gx.anova

    def anova(trial, traits, **arguments):
        seen.append(cores())
        return real(trial, traits, **arguments)

    monkeypatch.setattr(gx, "anova", anova, raising=False)
    with ThreadPoolExecutor(1) as executor:
        batch(tmp_path, analysis="anova", traits="yield", by=None, executor=executor)
    assert seen == [1]


@pytest.mark.r  # it needs no R, but so runs on one stack only
def test_the_command_in_local_processes(tmp_path, capsys):
    PLOTS.assign(straw=PLOTS["straw"].where(PLOTS["nitrogen"] == "high")).to_csv(tmp_path / "trial.csv", index=False)
    flags = ["anova", str(tmp_path / "trial.csv"), *(text for role in ROLES for text in (f"--{role}", role))]
    flags += ["--trait", "yield", "--trait", "straw", "--by", "nitrogen", "--backend", "pymc", "--out"]
    assert main([*flags, str(tmp_path / "a"), "--jobs", "2"]) == 2
    assert "Jobs: 3 done, 1 failed." in capsys.readouterr().out
    assert main([*flags, str(tmp_path / "b")]) == 2
    assert tables(tmp_path / "a") == tables(tmp_path / "b") != {}


@pytest.mark.r  # even on PyMC, so that it runs on one stack only
@pytest.mark.parametrize("backend", ["pymc", pytest.param("r", marks=pytest.mark.slow)])
@pytest.mark.slow
def test_a_dask_worker_killed_in_mid_run(backend, tmp_path):
    from distributed import Client, LocalCluster

    def kill_a_busy_worker(client, out, killed):
        while not killed:
            busy = [address for address, keys in client.processing().items() if keys]
            if busy and list(out.rglob("job.json")):
                killed.append(client.run(os.getpid, workers=busy[:1])[busy[0]])
                os.kill(killed[0], signal.SIGKILL)
            time.sleep(0.02)

    settings = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(**settings) as cluster, Client(cluster, set_as_default=False) as client:
        killed, out = [], tmp_path / backend
        threading.Thread(target=kill_a_busy_worker, args=(client, out, killed), daemon=True).start()
        assert set(batch(out, executor=client, backend=backend)["status"]) == {"done"}
        assert killed
        batch(tmp_path / "alone", backend=backend)
        assert tables(out) == tables(tmp_path / "alone") != {}
        PLOTS.to_csv(tmp_path / "trial.csv", index=False)
        flags = ["--trait", "yield", "--backend", "pymc", "--scheduler", cluster.scheduler_address]
        assert main(["anova", str(tmp_path / "trial.csv"), *flags, "--out", str(tmp_path / "command")]) == 0
