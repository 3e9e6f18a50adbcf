"""Split a batch into jobs, tell whether a job has changed, and do one."""

import inspect
import json
import re
import tempfile
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import asdict, dataclass, is_dataclass
from hashlib import sha256
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from gxebridge._cores import one_core
from gxebridge._version import __version__
from gxebridge.analyses.common import as_list
from gxebridge.analyses.recommend.design import year_columns
from gxebridge.errors import BackendError, GxEError, muted
from gxebridge.report.catalogue import is_joint
from gxebridge.report.output import write_report
from gxebridge.results.provenance import WARNING, checksum
from gxebridge.results.result import Result
from gxebridge.trials.book import factor_columns
from gxebridge.trials.trial import Trial, book_of, trial_of
from gxebridge.validation.crosscheck import overall

_FILE_OPTIONS = ("pedigree", "kinship")
_drawing = threading.Lock()  # matplotlib's settings are global


@dataclass(frozen=True, eq=False)
class Job:
    analysis: Callable[..., Result]
    name: str  # of the trial; empty if there is only one
    trial: Trial
    traits: list[str]
    arguments: dict[str, Any]
    folder: str

    @property
    def key(self) -> str:
        """Changes with anything that would change the result."""
        paths = {name: Path(path) for name in _FILE_OPTIONS if isinstance(path := self.arguments.get(name), str)}
        files = {name: sha256(path.read_bytes()).hexdigest() for name, path in paths.items() if path.is_file()}
        described = [__version__, self.analysis.__name__, self.trial, self.traits, self.arguments | files]
        return sha256(json.dumps(described, default=_plain, sort_keys=True).encode()).hexdigest()


@dataclass(frozen=True)
class Outcome:
    files: dict[str, bytes]
    record: dict[str, Any]

    @classmethod
    def failure(cls, error: BaseException) -> "Outcome":
        known = isinstance(error, GxEError)
        message = str(error) if known else f"{type(error).__name__}: {error}"
        return cls({}, {"message": message, "error": type(error).__name__ if known else BackendError.__name__})


def _plain(value: Any) -> Any:
    if isinstance(value, Trial):
        book = book_of(value)
        levels = [book.data[name].cat.categories for name in factor_columns(book.roles)]
        return [book.roles, checksum(book.data), levels]
    if isinstance(value, pd.DataFrame):
        return [checksum(value), value.index]
    if isinstance(value, Result):
        return value.tables
    if isinstance(value, np.ndarray | np.generic | pd.Series | pd.Index):
        return value.tolist()
    return asdict(value) if is_dataclass(value) and not isinstance(value, type) else repr(value)


def _slug(name: str) -> str:
    """A folder's name that is safe everywhere, and that no other name gets, even where letter case is ignored."""
    if re.fullmatch(r"[a-z0-9_][a-z0-9_-]{0,59}", name) and not re.fullmatch(r"con|prn|aux|nul|(com|lpt)[0-9]", name):
        return name
    return f"{re.sub(r'[^A-Za-z0-9_]+', '-', name).strip('-')[:40]}+{sha256(name.encode()).hexdigest()[:8]}"


def jobs_of(
    analysis: Callable[..., Result], trials: Mapping[str, Trial], traits: Sequence[str], arguments: dict[str, Any]
) -> Iterator[Job]:
    """A job holds only the columns that it may read, so that a change in another does not make it run again."""
    arguments = arguments | {
        n: str(Path(v).absolute()) for n in _FILE_OPTIONS if isinstance(v := arguments.get(n), str | Path)
    }
    defaults = {name: parameter.default for name, parameter in inspect.signature(analysis).parameters.items()}
    given = [value for name, value in (defaults | arguments).items() if name not in ("lower", "check", "backend")]
    named = [text for value in given if isinstance(value, str | Mapping) for text in as_list(value)]
    joint = is_joint(analysis.__name__)
    for name, trial in trials.items():
        book = book_of(trial)
        shared = year_columns(trial)
        shared += [book.name(text) for text in named if isinstance(text, str) and book.has(text)]
        for own in [list(traits)] if joint else [[trait] for trait in traits]:
            columns = {*shared, *(book.name(trait) for trait in own if book.has(trait))}
            others = set(traits) - set(own)
            lower = (
                {"lower": [t for t in as_list(arguments["lower"]) if t not in others]} if arguments.get("lower") else {}
            )
            folder = "/".join(_slug(part) for part in (name, "all-traits" if joint else own[0]) if part)
            yield Job(analysis, name, trial_of(book.only_columns(columns)), own, arguments | lower, folder)


def do(job: Job, shares_the_machine: bool) -> Outcome:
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
            files = {p.relative_to(folder).as_posix(): p.read_bytes() for p in folder.rglob("*") if p.is_file()}
    except Exception as error:  # whatever it is, it must not stop the other jobs
        return Outcome.failure(error)
    record = {
        "message": result.conclusion,
        "warnings": sum(n.startswith(WARNING) for n in result.notes),
    }
    return Outcome(
        files, record | {"crosscheck": overall(result.tables["crosscheck"]) if "crosscheck" in result.tables else ""}
    )
