"""Run a script from its start to the closing table."""

import contextlib
import tempfile
from collections.abc import Sequence
from pathlib import Path

from gxebridge.backends.r.locate import RInstall, find_r, why_unavailable
from gxebridge.errors import BackendError, InputError, check_choice
from gxebridge.results.fit import Fit
from gxebridge.scripts.run.desk import Desk
from gxebridge.scripts.run.output import claimed
from gxebridge.scripts.run.record import Record
from gxebridge.scripts.run.session import Session
from gxebridge.scripts.translate.documents import read_script
from gxebridge.support.files import PathLike


def run_script(
    path: PathLike,
    *,
    backend: str,
    out: PathLike | None = None,
    args: Sequence[str] = (),
    fallback: bool = False,
    all_chunks: bool = False,
) -> list[Fit]:
    """Run an R script, unchanged, in real R, with its MCMCglmm calls sent to the chosen backend.

    This runs the script's code with your rights, as Rscript would: run only a script that you trust. Its output is
    printed, and then a table of its fits.

    Parameters
    ----------
    path
        An R script, which starts in the current folder, or an R Markdown or Quarto file, which knitr runs in its own.
    backend
        "pymc" gives the script genuine MCMCglmm and rstanarm objects that hold PyMC's draws. "r" leaves the sampling
        to R. "both" gives it R's draws, and crosschecks each fit with PyMC.
    out
        A folder for `fits/N.gxe`, the output and the plots. Only with it do the fits outlive a script that fails.
    args
        What the script gets from `commandArgs(trailingOnly = TRUE)`.
    fallback
        Leave a model that PyMC can't fit to R. By default it raises UnsupportedError.
    all_chunks
        In a document, run the chunks that are marked `eval=FALSE` too.

    Returns
    -------
    list of Fit
        The fits that the script got, in order. With "both", each one's last note is the crosscheck's verdict.

    Examples
    --------
    >>> from pathlib import Path
    >>> code = "library(MCMCglmm); data(PlodiaPO); fit <- MCMCglmm(PO ~ 1, data = PlodiaPO, verbose = FALSE)"
    >>> _ = Path("pupae.R").write_text(code)
    >>> fits = gx.run_script("pupae.R", backend="pymc")
    <BLANKLINE>
    ...
    >>> list(fits[0].draws)
    ['(Intercept)', 'units']
    """
    record = run(path, backend=backend, out=out, args=args, fallback=fallback, all_chunks=all_chunks)
    return [entry.kept.fit for entry in record.entries]


def run(
    path: PathLike, *, backend: str, out: PathLike | None, args: Sequence[str], fallback: bool, all_chunks: bool
) -> Record:
    check_choice("backend", backend, ("pymc", "r", "both"))
    if isinstance(args, str):
        raise InputError(f"args must be a list of texts, such as [{args!r}].")
    path = Path(path)
    text = read_script(path)
    install = _r_with_rscript()
    with (
        contextlib.nullcontext() if out is None else claimed(out, path) as output,
        tempfile.TemporaryDirectory(prefix="gxebridge-") as mailbox,
    ):
        record = Record(output)
        desk = Desk(path.name, backend, fallback, record)
        session = Session(path, text, all_chunks, install, desk, Path(mailbox), keeps_plots=output is not None)
        try:
            session.run([str(argument) for argument in args])
        except BaseException:
            record.close(session.kept_files(), failed=True)
            raise
        record.close(session.kept_files(), failed=False)
    return record


def _r_with_rscript() -> RInstall:
    install = find_r()
    if install is None:
        reason = why_unavailable() or "R is not installed (`gxebridge setup-r` installs it)"
        raise BackendError(
            f"A script runs in R whatever the backend, but {reason}. Without R, use `gxebridge translate`."
        )
    if install.rscript is None:
        raise BackendError(f"The R in use ({install.source}) has no Rscript. Put it on the PATH.")
    return install
