"""Run an analysis's command as a batch."""

from argparse import Namespace
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any

import pandas as pd

import gxebridge as gx
from gxebridge.backends.choice import backend_of_analysis
from gxebridge.batch import store
from gxebridge.batch.processes import LocalProcesses
from gxebridge.cli.common import flags_given, say
from gxebridge.errors import BackendError, InputError, check_count
from gxebridge.support.cores import cores
from gxebridge.support.output import BATCH, Folder


def check_folder(out: str, inputs: list[str]) -> None:
    """Before the trial is read or any process is started. `run_many` claims the folder later."""
    Folder(Path(out), BATCH).check(store.FILES, inputs)


def _executor(arguments: Namespace) -> AbstractContextManager[Any]:
    if arguments.scheduler:
        if arguments.jobs is not None:
            raise InputError("With --scheduler, the cluster sets the number of workers. Leave out --jobs.")
        try:
            from distributed import Client

            return Client(arguments.scheduler, timeout=10, set_as_default=False)
        except ImportError as error:
            raise BackendError('--scheduler needs Dask: install gxebridge with the extra "[dask]".') from error
        except (OSError, ValueError) as error:
            raise BackendError(f"No Dask scheduler answers at {arguments.scheduler}: {error}") from error
    count = 1 if arguments.jobs is None else check_count("--jobs", arguments.jobs)
    if count > cores():
        say(f"note: This machine has {cores()} cores, so {cores()} jobs run at a time.")
    if arguments.backend:  # a worker would find it missing only job by job
        backend_of_analysis(arguments.backend)
    return nullcontext() if arguments.jobs is None else LocalProcesses(min(count, cores()))


def run(arguments: Namespace, trial: gx.Trial, traits: list[str], options: dict[str, Any]) -> pd.DataFrame:
    """`options` are the arguments of a single call."""
    analysis_options = {name: value for name, value in options.items() if name not in ("sampling", "seed", "backend")}
    with _executor(arguments) as executor:
        table = gx.run_many(
            arguments.command,
            trial,
            traits,
            out=arguments.out,
            by=arguments.by,
            options=analysis_options,
            executor=executor,
            sampling=options["sampling"],
            **flags_given(arguments, ["seed", "backend"]),
        )
    counts = ", ".join(f"{count} {status}" for status, count in table["status"].value_counts(sort=False).items())
    print(f"Jobs: {counts}.\nIndex: {Path(arguments.out) / 'index.html'}")
    return table
