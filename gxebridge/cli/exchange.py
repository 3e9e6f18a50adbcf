"""The commands `crosscheck`, `run` and `translate`."""

import sys
from argparse import Namespace
from pathlib import Path
from typing import Any

import gxebridge as gx
from gxebridge.cli.common import flags_given, say
from gxebridge.errors import InputError, check_choice

_STATUS = {"agree": 0, "disagree": 4, "inconclusive": 5}


def crosscheck(arguments: Namespace) -> int:
    paths = (arguments.a, arguments.b)
    wrong = [pair for pair in arguments.rename if "=" not in pair.strip("=")]
    if wrong:
        raise InputError(f"--rename takes OLD=NEW, not {wrong[0]!r}.")
    rename = dict(pair.split("=", 1) for pair in arguments.rename)
    if arguments.out:
        from gxebridge.report.evidence import check_place

        check_place(arguments.out, inputs=paths)
    a, b = paths if arguments.fit is None else _chosen(paths, arguments.fit)
    check = gx.crosscheck(a, b, rename=rename, **flags_given(arguments, ["margin"]))
    print(f"a: {arguments.a}\nb: {arguments.b}\n{check}")
    if arguments.out:
        from gxebridge.report.evidence import write_report

        byline = "a: {}; b: {}".format(*_without_shared_folders(paths))
        print(f"Report: {write_report(check, arguments.out, byline=byline)}")
    return _STATUS[check.verdict]


def _without_shared_folders(paths: tuple[str, str]) -> list[str]:
    """A report is passed on, so it names the files by no more than tells them apart."""
    ends = [Path(path).parts[::-1] for path in paths]
    depth = 2 if ends[0][0] == ends[1][0] and ends[0] != ends[1] else 1
    return ["/".join(part for part in end[:depth][::-1] if part != Path(part).anchor) for end in ends]


def _chosen(paths: tuple[str, str], name: str) -> list[Any]:
    sources = [gx.load(path) if Path(path).suffix.lower() == ".gxe" else path for path in paths]
    results = [source for source in sources if isinstance(source, gx.Result)]
    if not results:
        raise InputError("--fit chooses among the fits of a result.gxe, and neither file is one.")
    for result in results:
        check_choice("--fit", name, result.fits)
    return [source.fits[name] if source in results else source for source in sources]


def run(arguments: Namespace) -> int:
    from gxebridge.scripts.run import script

    record = script.run(
        arguments.script,
        backend=arguments.backend,
        out=arguments.out,
        args=arguments.args,
        fallback=arguments.fallback,
        all_chunks=arguments.all_chunks,
    )
    verdicts = {entry.verdict for entry in record.entries}
    return next((_STATUS[verdict] for verdict in ("disagree", "inconclusive") if verdict in verdicts), 0)


def translate(arguments: Namespace) -> int:
    from gxebridge.scripts.translate.script import translate_file

    translation = translate_file(arguments.script, **flags_given(arguments, ["backend", "all_chunks"]))
    sys.stdout.flush()
    sys.stdout.buffer.write(translation.code.encode())  # Python reads a script as UTF-8, whatever the console does
    for line in translation.remarks:
        say(f"{arguments.script}, {line}")
    return 0
