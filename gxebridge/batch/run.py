"""The function run_many."""

import inspect
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Executor, as_completed
from pathlib import Path
from typing import Any

import filelock
import pandas as pd

import gxebridge
from gxebridge._console import progress
from gxebridge._files import PathLike
from gxebridge.analyses.common import as_list
from gxebridge.analyses.sampling import Sampling
from gxebridge.batch import store
from gxebridge.batch.jobs import Job, Outcome, do, jobs_of
from gxebridge.errors import InputError, check_choice, listing, suggestion, warn
from gxebridge.fitting.choice import choose_backend
from gxebridge.report.catalogue import ANALYSES
from gxebridge.results.result import Result
from gxebridge.trials.trial import Trial, book_of, split

_BLANK = {"message": "", "warnings": 0, "crosscheck": "", "error": ""}


def run_many(
    analysis: str | Callable[..., Result],
    trials: Trial | Mapping[str, Trial],
    traits: str | Sequence[str],
    *,
    out: PathLike,
    by: str | None = None,
    options: Mapping[str, Any] | None = None,
    executor: Any = None,
    sampling: Sampling | None = None,
    seed: int | None = None,
    backend: str = "auto",
) -> pd.DataFrame:
    """Run an analysis for each trial and trait, and save each job in a folder under `out` as soon as it is done.

    A job's result is that of the same call made alone. A rerun does only the jobs that are missing, failed or
    changed. `out/index.html` lists them all, as does the table that is returned.

    Parameters
    ----------
    analysis
        Such as `gxebridge.ammi`, or its name.
    trials, by
        Trials by name; or one Trial, and perhaps the column that splits it into several.
    options
        The analysis's own arguments, such as {"axes": 2}.
    executor
        A `concurrent.futures` executor or a Dask client. Without one, the jobs run here, one after another.
    """
    function, folder = _function(analysis, options or {}), Path(out)
    pool = executor.get_executor(pure=False) if hasattr(executor, "get_executor") else executor
    if pool is not None and not isinstance(pool, Executor):
        raise InputError(f"executor must be a concurrent.futures executor or a Dask client, not {executor!r}.")
    named, names = _trials(trials, by), list(dict.fromkeys(as_list(traits)))
    if not names:
        raise InputError("Name at least one trait.")
    for trait in names:
        if not any(book_of(trial).has(trait) for trial in named.values()):
            book_of(next(iter(named.values()))).name(trait, "given as a trait")
    # Workers elsewhere have their own R, or lack it. Only "auto" must be settled here, so that all jobs agree.
    check_choice("backend", backend, ("auto", "r", "pymc", "both"))
    backend = choose_backend(backend, allow_both=True) if backend == "auto" or pool is None else backend
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock = filelock.FileLock(folder / ".batch.lock").acquire(timeout=0)
    except filelock.Timeout:
        raise InputError(f"Another batch is writing to {folder}. Wait for it, or choose another folder.") from None
    except OSError as error:
        raise InputError(f"Can't write to {folder}: {error.strerror}. Choose another folder.") from error
    with lock:
        arguments = {**(options or {}), "sampling": sampling, "seed": store.seed_for(folder, seed), "backend": backend}
        table = _run(list(jobs_of(function, named, names, arguments)), pool, folder)
    if len(failed := table[table["status"] == "failed"]):
        warn(f"{len(failed)} of {len(table)} jobs failed. In {failed['folder'].iloc[0]}: {failed['message'].iloc[0]}")
    return table


def _function(analysis: Any, options: Mapping[str, Any]) -> Callable[..., Result]:
    name = getattr(analysis, "__name__", analysis)
    check_choice("analysis", name, ANALYSES)
    function = getattr(gxebridge, name)
    own = [key for key in inspect.signature(function).parameters if key not in inspect.signature(run_many).parameters]
    for key in options:
        if key not in own[1:]:
            raise InputError(
                f"{name} has no option {key!r}.{suggestion(key, own[1:])} It has: {listing(own[1:], 20) or 'none'}."
            )
    return function


def _trials(trials: Any, by: str | None) -> dict[str, Trial]:
    if isinstance(trials, Trial):
        return {"": trials} if by is None else split(trials, by)
    if not isinstance(trials, Mapping) or not trials or not all(isinstance(t, Trial) for t in trials.values()):
        raise InputError("trials must be a Trial, or a dict of Trials by name.")
    named = {str(name): trial for name, trial in trials.items()}
    if by is not None or "" in named or len(named) < len(trials):
        raise InputError("A dict of trials needs distinct names that are not empty, and takes no `by`.")
    return named


def _outcomes(jobs: dict[int, Job], pool: Executor | None) -> Iterator[tuple[int, Outcome]]:
    if pool is None:
        yield from ((position, do(job, False)) for position, job in jobs.items())
        return
    waiting = {pool.submit(do, job, True): position for position, job in jobs.items()}
    try:
        for future in as_completed(waiting):
            position = waiting.pop(future)  # or every job's files would stay in memory
            try:
                outcome = future.result()
            except Exception as error:  # the worker died, or the job could not be sent
                outcome = Outcome.failure(error)
            yield position, outcome
    finally:
        for future in waiting:
            future.cancel()


def _run(jobs: list[Job], pool: Executor | None, out: Path) -> pd.DataFrame:
    keys, rows = [job.key for job in jobs], []
    for job, key in zip(jobs, keys, strict=True):
        record = store.finished(out / job.folder, key)
        status = "waiting" if record is None else "kept"
        row = {"trial": job.name, "traits": ", ".join(map(str, job.traits)), "status": status, "folder": job.folder}
        rows.append(row | _BLANK | (record or {}))
    todo = {position: job for position, job in enumerate(jobs) if rows[position]["status"] == "waiting"}
    name = jobs[0].analysis.__name__
    store.write_index(out, name, pd.DataFrame(rows))
    try:
        with progress(f"{len(todo)} jobs") as update:
            for count, (position, outcome) in enumerate(_outcomes(todo, pool), start=1):
                if outcome.files:
                    try:
                        store.save(out / jobs[position].folder, keys[position], outcome)
                    except InputError as error:
                        outcome = Outcome.failure(error)
                rows[position] |= outcome.record | {"status": "done" if outcome.files else "failed"}
                update(count / len(todo))
    finally:
        store.write_index(out, name, table := pd.DataFrame(rows))
    return table
