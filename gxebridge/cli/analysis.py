"""The commands that analyse a trial and write its report."""

import os
from argparse import Namespace
from collections.abc import Collection
from pathlib import Path
from typing import Any

import gxebridge as gx
from gxebridge.backends.r import locate
from gxebridge.cli.flags.trial import READING
from gxebridge.cli.main import say
from gxebridge.cli.reading import announce, traits_of, trial_of
from gxebridge.errors import BackendError, InputError, listing
from gxebridge.results.provenance import WARNING
from gxebridge.trials.reading import read_table
from gxebridge.trials.roles import ROLES

_SHARED = {*ROLES, *READING, "command", "run", "file", "trait", "out", "ess", "protocol", "by", "jobs", "scheduler"}


def run(arguments: Namespace) -> int:
    """An analysis's own flags are its function's arguments."""
    _check_folder(arguments.out)
    if Path(arguments.file).resolve() == Path(arguments.out, "tables.xlsx").resolve():
        raise InputError(f"The results would replace {arguments.file}. Choose another --out.")
    trial = trial_of(arguments)
    announce(trial)
    traits = traits_of(trial, arguments)
    options = {name: value for name, value in vars(arguments).items() if name not in _SHARED}
    if options.get("earlier"):
        options["earlier"] = _earlier(options["earlier"], arguments, traits)
    sampling = {name: value for name in ("ess", "protocol") if (value := getattr(arguments, name)) is not None}
    options["sampling"] = gx.Sampling(**sampling) if sampling else None
    if arguments.by or arguments.scheduler or arguments.jobs is not None:
        from gxebridge.cli import batch

        jobs = batch.run(arguments, trial, traits, options)
        return _status(set(jobs["error"]) - {""}, set(jobs["crosscheck"]))
    return _finish(getattr(gx, arguments.command)(trial, traits, **options), arguments.out)


def _status(errors: Collection[str], verdicts: Collection[str]) -> int:
    if errors:
        return 3 if BackendError.__name__ in errors else 2
    return 4 if "disagree" in verdicts else 5 if "inconclusive" in verdicts else 0


def demo(arguments: Namespace) -> int:
    from gxebridge.backends.r.setup import setup_r

    _check_folder(arguments.out)
    trial = gx.examples.barley()
    say("Minnesota barley, 1931 and 1932 (Immer, Hayes and Powers 1934): 10 varieties in 12 environments.")
    try:
        if locate.find_r() is None and not locate.why_unavailable():
            setup_r(say)
        locate.require_r()
        say("Fitting each variety with rstanarm and with the PyMC backend.")
        result = gx.bisegmented(trial, "yield", seed=1, backend="both")
    except BackendError as error:
        say(f"The demo goes on with PyMC alone. {error}")
        result = gx.bisegmented(trial, "yield", seed=1, backend="pymc")
    return _finish(result, arguments.out)


def _check_folder(out: str) -> None:
    """Find out before sampling, not after, that the results can't be written."""
    path = Path(out).absolute()
    existing = next(place for place in (path, *path.parents) if place.exists())
    if path.suffix.lower() == ".html" or not existing.is_dir() or not os.access(existing, os.W_OK):
        raise InputError(f"--out must be a folder that can be written to, and {out} is not.")


def _earlier(path: str, arguments: Namespace, traits: list[str]) -> Any:
    if Path(path).suffix.lower() == ".gxe":
        return gx.load(path)
    try:
        if "b0" in (table := read_table(path)):
            return table
        same = {name: getattr(arguments, name) for name in (*ROLES, "across", "decimal", "missing")}
        announce(trial := gx.Trial.read(path, **same, trait=traits))
        return trial
    except InputError as error:
        raise InputError(f"In the earlier trial, {path}: {error}") from error


def _finish(result: gx.Result, out: str) -> int:
    report = gx.write_report(result, out)
    for note in result.notes:
        if not note.startswith(WARNING):  # those were shown as they arose
            say(f"note: {note}")
    print(f"{result.conclusion}\nReport: {report}")
    if failed := result.provenance.get("failed", {}):
        say(f"error: {listing(failed)} failed. The other traits' results were written.")
    return _status(
        failed.values(), set(result.tables["crosscheck"]["verdict"]) if "crosscheck" in result.tables else ()
    )
