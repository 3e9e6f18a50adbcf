"""The commands that analyse a trial and write its report."""

from argparse import Namespace
from collections.abc import Collection
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

import pandas as pd

import gxebridge as gx
from gxebridge.analyses.reads import reads_of
from gxebridge.backends.r import locate
from gxebridge.cli.common import flags_given, say
from gxebridge.cli.flags.trial import READING
from gxebridge.cli.reading import announce, read_trial, traits_of
from gxebridge.errors import BackendError, InputError, listing
from gxebridge.report.catalogue import tables_of
from gxebridge.report.output import files_of, write_into
from gxebridge.report.subject import check_subject
from gxebridge.results.provenance import WARNING
from gxebridge.results.result import unconverged
from gxebridge.support.output import ANALYSIS, Folder, claim
from gxebridge.trials.reading import read_table
from gxebridge.trials.roles import ROLES

_SHARED = {
    *ROLES,
    *READING,
    "command",
    "run",
    "files",
    "trait",
    "out",
    "ess",
    "protocol",
    "sampler",
    "by",
    "jobs",
    "scheduler",
}


def run(arguments: Namespace) -> int:
    if Path(arguments.out).suffix.lower() == ".html":
        raise InputError(f"--out must be a folder that can be written to, and {arguments.out} is not.")
    inputs = _inputs(arguments)
    if arguments.by or arguments.scheduler or arguments.jobs is not None:
        from gxebridge.cli import batch

        batch.check_folder(arguments.out, inputs)
        jobs = batch.run(arguments, *_call(arguments))
        return _status(set(jobs["error"]) - {""}, set(jobs["crosscheck"]))
    with _claim(arguments.out, arguments.command, inputs) as folder:
        trial, traits, options = _call(arguments)
        check_subject(folder.path, arguments.command, traits)
        return _finish(getattr(gx, arguments.command)(trial, traits, **options), folder)


def _inputs(arguments: Namespace) -> list[str]:
    """The files that the command names."""
    options = ("earlier", *reads_of(getattr(gx, arguments.command)).files)
    return [*arguments.files, *(path for option in options if (path := getattr(arguments, option, None)))]


def _claim(out: str, analysis: str, inputs: Collection[str] = ()) -> AbstractContextManager[Folder]:
    return claim(out, ANALYSIS, files_of(tables_of(analysis)), inputs)


def _call(arguments: Namespace) -> tuple[gx.Trial, list[str], dict[str, Any]]:
    """The trial, the traits and the options. An analysis's own flags are its function's arguments."""
    trial = read_trial(arguments)
    announce(trial)
    traits = traits_of(trial, arguments)
    options = flags_given(arguments, (name for name in vars(arguments) if name not in _SHARED))
    if options.get("earlier"):
        options["earlier"] = _earlier(options["earlier"], arguments, traits)
    sampling = flags_given(arguments, ("ess", "protocol", "sampler"))
    options["sampling"] = gx.Sampling(**sampling) if sampling else None
    return trial, traits, options


def _status(errors: Collection[str], verdicts: Collection[str]) -> int:
    if errors:
        return 3 if BackendError.__name__ in errors else 2
    if "disagree" in verdicts:
        return 4
    return 5 if "inconclusive" in verdicts else 0


def demo(arguments: Namespace) -> int:
    with _claim(arguments.out, "bisegmented") as folder:
        check_subject(folder.path, "bisegmented", ["yield"])
        return _finish(_barley(), folder)


def _barley() -> gx.Result:
    from gxebridge.backends.r.setup import setup_r

    trial = gx.examples.barley()
    say("Minnesota barley, 1931 and 1932 (Immer, Hayes and Powers 1934): 10 varieties in 12 environments.")
    try:
        if locate.find_r() is None and not locate.why_unavailable():
            setup_r(say)
        locate.require_r()
        say("Fitting each variety with rstanarm and with the PyMC backend.")
        return gx.bisegmented(trial, "yield", seed=1, backend="both")
    except BackendError as error:
        say(f"The demo goes on with PyMC alone. {error}")
        return gx.bisegmented(trial, "yield", seed=1, backend="pymc")


def _earlier(path: str, arguments: Namespace, traits: list[str]) -> gx.Result | gx.Trial | pd.DataFrame:
    if Path(path).suffix.lower() == ".gxe":
        return gx.load(path)
    try:
        table = read_table(path)
        if "b0" in table:
            return table
        same = {name: getattr(arguments, name) for name in (*ROLES, "across", "decimal", "missing", "accept")}
        trial = gx.Trial.read(path, **same, trait=traits)
    except InputError as error:
        raise InputError(f"In the earlier trial, {path}: {error}") from error
    announce(trial)
    return trial


def _finish(result: gx.Result, folder: Folder) -> int:
    report = write_into(folder, result)
    for note in result.notes:
        if not note.startswith(WARNING):  # those were shown as they arose
            say(f"note: {note}")
    print(f"{result.conclusion}\nReport: {report}")
    failed = result.provenance.get("failed", {})
    if failed:
        say(f"error: {listing(failed)} failed. The other traits' results were written.")
    verdicts = set(result.tables["crosscheck"]["verdict"]) if "crosscheck" in result.tables else set()
    return 3 if unconverged(result) else _status(failed.values(), verdicts)
