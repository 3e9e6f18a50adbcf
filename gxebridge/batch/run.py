"""The function run_many."""

import inspect
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import CancelledError, Executor, Future, as_completed
from functools import partial
from typing import Any

import pandas as pd

import gxebridge
from gxebridge.analyses.common import as_list
from gxebridge.analyses.sampling import Sampling, checked
from gxebridge.backends.choice import backend_of_analysis
from gxebridge.batch import store
from gxebridge.batch.jobs import Job, Outcome, do, jobs_of
from gxebridge.errors import BackendError, InputError, check_choice, listing, suggestion, warn
from gxebridge.report.catalogue import ANALYSES
from gxebridge.results.result import Result
from gxebridge.support.console import progress
from gxebridge.support.files import PathLike
from gxebridge.support.output import BATCH, claim
from gxebridge.trials.trial import Trial, book_of, split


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
    changed. `out/index.html` lists them all, as does the table that is returned. A result is replaced only by
    a whole new one of the same job.

    Parameters
    ----------
    analysis
        Such as `gxebridge.ammi`, or its name.
    trials, by
        Trials by name; or one Trial, and perhaps the column that splits it into several.
    traits
        One or several.
    out
        The batch's folder. The jobs of an earlier batch there that are no part of this one stay.
    options
        The analysis's own arguments, such as {"axes": 2}.
    executor
        A `concurrent.futures` executor or a Dask client. Without one, the jobs run here, one after another.
    sampling, seed, backend
        As in the analysis. Without a seed, that of the folder's last batch is used again.

    Returns
    -------
    DataFrame
        A row per job: `trial, traits, status, folder, message, warnings, crosscheck, error`.

    Examples
    --------
    >>> bean = gx.examples.simulate_bean(genotypes=12, environments=2, blocks=2).trial
    >>> jobs = gx.run_many(gx.anova, bean, "yield", by="nitrogen", out="season", backend="pymc")
    >>> jobs[["trial", "status"]].to_numpy().tolist()
    [['high', 'done'], ['low', 'done']]
    """
    function = _function(analysis, options or {})
    pool = executor.get_executor(pure=False) if hasattr(executor, "get_executor") else executor
    if pool is not None and not isinstance(pool, Executor):
        raise InputError(f"executor must be a concurrent.futures executor or a Dask client, not {executor!r}.")
    named = _trials(trials, by)
    names = _traits(traits, named)
    # Workers elsewhere have their own R, or lack it. Only "auto" must be settled here, so that all jobs agree.
    check_choice("backend", backend, ("auto", "r", "pymc", "both"))
    if backend == "auto" or pool is None:
        backend = backend_of_analysis(backend, follows_paper=bool(checked(sampling).protocol))
    with claim(out, BATCH, store.FILES) as folder:
        seed = store.seed_for(folder.path, seed)
        arguments = {**(options or {}), "sampling": sampling, "seed": seed, "backend": backend}
        batch = store.Store(folder, list(jobs_of(function, named, names, arguments)), seed)
        jobs = batch.waiting
        with progress(f"{len(jobs)} jobs") as update:
            for count, (job, outcome) in enumerate(_outcomes(jobs, pool, _name_of(executor)), start=1):
                batch.save(job, outcome)
                update(count / len(jobs))
    table = batch.table
    failed = table[table["status"] == store.FAILED]
    if len(failed):
        first = failed.iloc[0]
        unchanged = ", and the folder stays as it was" if batch.leaves_the_folder_alone else ""
        warn(f"{len(failed)} of {len(table)} jobs failed{unchanged}. In {first['folder']}: {first['message']}")
    return table


def _function(analysis: str | Callable[..., Result], options: Mapping[str, Any]) -> Callable[..., Result]:
    name = str(getattr(analysis, "__name__", analysis))
    check_choice("analysis", name, ANALYSES)
    function = getattr(gxebridge, name)
    shared = {"trial", *inspect.signature(run_many).parameters}
    known = [option for option in inspect.signature(function).parameters if option not in shared]
    for option in options:
        if option not in known:
            raise InputError(
                f"{name} has no option {option!r}.{suggestion(option, known)} It has: {listing(known, 20) or 'none'}."
            )
    return function


def _traits(traits: str | Sequence[str], trials: Mapping[str, Trial]) -> list[str]:
    names = list(dict.fromkeys(as_list(traits)))
    if not names:
        raise InputError("Name at least one trait.")
    books = [book_of(trial) for trial in trials.values()]
    for name in names:
        if not any(book.has(name) for book in books):
            books[0].name(name, "given as a trait")  # raises, with a suggestion
    return names


def _trials(trials: Any, by: str | None) -> dict[str, Trial]:
    if isinstance(trials, Trial):
        return {"": trials} if by is None else split(trials, by)
    if not isinstance(trials, Mapping) or not trials or not all(isinstance(t, Trial) for t in trials.values()):
        raise InputError("trials must be a Trial, or a dict of Trials by name.")
    named = {str(name): trial for name, trial in trials.items()}
    if by is not None or "" in named or len(named) < len(trials):
        raise InputError("A dict of trials needs distinct names that are not empty, and takes no `by`.")
    return named


def _name_of(executor: object) -> str:
    address = getattr(getattr(executor, "scheduler", None), "address", None)
    return f"The Dask cluster at {address}" if address else "The executor"


def _outcomes(jobs: list[Job], pool: Executor | None, pool_name: str) -> Iterator[tuple[Job, Outcome]]:
    if pool is None:
        yield from ((job, do(job, shares_the_machine=False)) for job in jobs)
        return
    closed = Outcome.failure(
        BackendError(f"{pool_name} was closed, or cancelled this job. Run the batch again: finished jobs are kept.")
    )
    waiting: dict[Future[Outcome], Job] = {}
    try:
        for job in jobs:
            try:
                waiting[pool.submit(partial(do, shares_the_machine=True), job)] = job
            except Exception as error:  # each executor has its own error for being shut down
                yield job, Outcome.failure(BackendError(f"{pool_name} did not take this job: {error}"))
        for future in as_completed(waiting):
            job = waiting.pop(future)  # or every job's files would stay in memory
            try:
                outcome = future.result()
            except CancelledError:
                outcome = closed
            except Exception as error:  # the worker died, or the job could not be sent
                outcome = Outcome.failure(error)
            yield job, outcome
    finally:
        for future in waiting:
            future.cancel()
