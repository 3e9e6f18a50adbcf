"""Split a batch into jobs, tell whether a job has changed, and do one."""

import inspect
import json
import os
import re
import tempfile
import threading
import unicodedata
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import asdict, dataclass, field, is_dataclass
from functools import cached_property
from hashlib import sha256
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from gxebridge.analyses.common import as_list
from gxebridge.analyses.reads import reads_of
from gxebridge.errors import BackendError, GxEError, InputError, muted
from gxebridge.report.catalogue import is_joint
from gxebridge.report.output import files_of, write_report
from gxebridge.results.provenance import WARNING, checksum
from gxebridge.results.result import Result, unconverged
from gxebridge.support.cores import one_core
from gxebridge.support.output.record import digest
from gxebridge.support.version import __version__
from gxebridge.trials.book import factor_columns
from gxebridge.trials.checks.examination import columns_checked
from gxebridge.trials.markers.files import companions
from gxebridge.trials.trial import Trial, book_of, trial_of
from gxebridge.validation.crosscheck import overall

_PLAIN_NAME = re.compile(r"[a-z0-9_][a-z0-9_-]{0,59}")
_RESERVED_ON_WINDOWS = re.compile(r"con|prn|aux|nul|(com|lpt)[0-9]")
_drawing = threading.Lock()  # matplotlib's settings are global


@dataclass(frozen=True, eq=False)
class Job:
    analysis: Callable[..., Result]
    name: str  # of the trial; empty if there is only one
    trial: Trial
    traits: list[str]
    arguments: dict[str, Any]
    files: list[Path]  # that the options name
    file_digests: dict[str, list[str]]  # by option
    folder: str

    @cached_property
    def key(self) -> str:
        """Changes with anything that would change the result."""
        described = [__version__, self.analysis.__name__, self.trial, self.traits, self.arguments | self.file_digests]
        return sha256(json.dumps(described, default=_plain, sort_keys=True).encode()).hexdigest()


@dataclass(frozen=True)
class Summary:
    """What the index says of a job."""

    message: str = ""  # the conclusion, or what went wrong
    warnings: int = 0
    crosscheck: str = ""
    error: str = ""  # the class of the error


@dataclass(frozen=True)
class Outcome:
    summary: Summary
    files: dict[str, bytes] = field(default_factory=dict)

    @classmethod
    def failure(cls, error: BaseException) -> Self:
        if isinstance(error, GxEError):
            return cls(Summary(str(error), error=type(error).__name__))
        return cls(Summary(f"{type(error).__name__}: {error}", error=BackendError.__name__))


def _plain(value: object) -> object:
    if isinstance(value, Trial):
        book = book_of(value)
        levels = [book.data[name].cat.categories for name in factor_columns(book.roles)]
        return [book.roles, checksum(book.data), levels, book.reading.accepted]
    if isinstance(value, pd.DataFrame):
        return [checksum(value), value.index]
    if isinstance(value, Result):
        return value.tables
    if isinstance(value, np.ndarray | np.generic | pd.Series | pd.Index):
        return value.tolist()
    return asdict(value) if is_dataclass(value) and not isinstance(value, type) else repr(value)


def _folder_name(name: str) -> str:
    """Readable in any script, safe everywhere, and given to no other name, even where letter case is ignored."""
    if _PLAIN_NAME.fullmatch(name) and not _RESERVED_ON_WINDOWS.fullmatch(name):
        return name
    letters = "".join(char if char == "_" or unicodedata.category(char)[0] in "LMN" else " " for char in name)
    return f"{'-'.join(letters.split())[:40]}+{sha256(name.encode()).hexdigest()[:8]}"


def jobs_of(
    analysis: Callable[..., Result], trials: Mapping[str, Trial], traits: Sequence[str], arguments: dict[str, Any]
) -> Iterator[Job]:
    """A job holds only the columns that it reads, so that a change in another does not make it run again."""
    reads = reads_of(analysis)
    paths = {
        option: Path(arguments[option]).absolute()
        for option in reads.files
        if isinstance(arguments.get(option), str | os.PathLike)
    }
    arguments = arguments | {option: str(path) for option, path in paths.items()}
    digests = {option: _digests(path, option) for option, path in paths.items()}
    parameters = inspect.signature(analysis).parameters
    named = [name for option in reads.columns for name in as_list(arguments.get(option, parameters[option].default))]
    joint = is_joint(analysis.__name__)
    for trial_name, trial in trials.items():
        book = book_of(trial)
        unnamed = columns_checked(book)
        for job_traits in [list(traits)] if joint else [[trait] for trait in traits]:
            columns = [book.name(name) for name in (*job_traits, *named) if book.has(name)]
            other_traits = set(traits) - set(job_traits)
            narrowed = {
                option: [trait for trait in as_list(arguments[option]) if trait not in other_traits]
                for option in reads.traits
                if arguments.get(option)
            }
            place = (trial_name, "all-traits" if joint else job_traits[0])
            yield Job(
                analysis=analysis,
                name=trial_name,
                trial=trial_of(book.only_columns([*columns, *unnamed])),
                traits=job_traits,
                arguments=arguments | narrowed,
                files=list(paths.values()),
                file_digests=digests,
                folder="/".join(_folder_name(str(part)) for part in place if part),
            )


def _digests(path: Path, option: str) -> list[str]:
    """Of the file, and of those that are read with it."""
    try:
        return [digest(file) for file in (path, *filter(Path.is_file, companions(path)))]
    except OSError as error:
        raise InputError(f"Can't read {error.filename} ({option}): {error.strerror}.") from error


def do(job: Job, *, shares_the_machine: bool) -> Outcome:
    """Runs on a worker. The files go back as bytes, as a worker need not share a disk with the caller."""
    try:
        with ExitStack() as stack:
            stack.enter_context(muted())
            stack.enter_context(threadpool_limits(1))  # also alone: the number of threads changes the rounding
            if shares_the_machine:
                stack.enter_context(one_core())
            result = job.analysis(job.trial, job.traits, **job.arguments)
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            with _drawing:
                write_report(result, folder)
            files = {name: (folder / name).read_bytes() for name in files_of(result.tables)}
    except Exception as error:  # whatever it is, it must not stop the other jobs
        return Outcome.failure(error)
    summary = Summary(
        message=result.conclusion,
        warnings=sum(note.startswith(WARNING) for note in result.notes),
        crosscheck=overall(result.tables["crosscheck"]) if "crosscheck" in result.tables else "",
        error=BackendError.__name__ if unconverged(result) else "",
    )
    return Outcome(summary, files)
