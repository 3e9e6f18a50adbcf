"""One Rscript process: start it on the script, answer it, and explain how it ended."""

import contextlib
import re
import subprocess
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from gxebridge.backends.r.locate import RInstall
from gxebridge.backends.r.rcode import r_sources
from gxebridge.errors import BackendError, GxEError, InputError, listing, warn
from gxebridge.models.rsyntax import deparse, r_string
from gxebridge.scripts.run import packages
from gxebridge.scripts.run.desk import Desk
from gxebridge.scripts.run.mailbox import Answer, waiting_questions
from gxebridge.scripts.run.process import r_process
from gxebridge.scripts.translate.documents import is_document

_POLL = 0.01  # seconds
_LAST_BYTES = 20_000  # of the output, in which to look for R's error
_ERROR = re.compile(r"(?m)^Error.*(?:\n(?!Error|Calls:|Backtrace:|In addition:|Quitting from|Execution halted).+)*")


@dataclass
class Session:
    path: Path
    text: str
    all_chunks: bool
    install: RInstall
    desk: Desk
    mailbox: Path
    keeps_plots: bool  # or they go where Rscript puts them
    lacking: list[str] = field(default_factory=list)  # R packages

    def run(self, args: list[str]) -> None:
        script = followed = self.path
        folder = Path.cwd()
        if is_document(self.path):
            script = self.mailbox / "knit.R"
            script.write_text('getOption("gxebridge.knit")()\n', encoding="ascii")
            (self.mailbox / "document in UTF-8").write_text(self.text, encoding="utf-8")
            followed = self.mailbox / "statement.R"
            followed.touch()
            folder = self.path.absolute().parent
        if str(script).startswith("-"):  # Rscript would take it for a flag
            script = script.absolute()
        # The user's own start-up files are left out: they could name another profile, or other libraries.
        command = [str(self.install.rscript), "--no-environ", "--no-site-file", str(script), *args]
        environment = self.install.environment() | {
            "R_PROFILE_USER": str(self._write_profile(followed)),
            "TMPDIR": str(self.mailbox),  # so that a killed R leaves no files either
        }
        log = self.mailbox / "output.txt"
        with r_process(command, folder=folder, environment=environment, log=log) as process:
            while process.poll() is None:
                self._answer_questions(process)
                with contextlib.suppress(subprocess.TimeoutExpired):
                    process.wait(_POLL)
        if process.returncode:
            raise self._failure(process.returncode, log)

    def kept_files(self) -> list[Path]:
        return [*self.mailbox.glob("output.txt"), *self.mailbox.glob("plots*.pdf")]

    def _write_profile(self, followed: Path) -> Path:
        """`followed` is the file in which R looks for the line that is running."""
        wanted = packages.for_document(self.text) if is_document(self.path) else packages.named_in(self.text)
        settings = {
            "mailbox": r_string(str(self.mailbox)),
            "script": r_string(str(followed.absolute())),
            "document": r_string(str(self.path.absolute())) if is_document(self.path) else "NULL",
            "all_chunks": deparse(self.all_chunks),
            "backend": r_string(self.desk.backend),
            "keeps_plots": deparse(self.keeps_plots),
            "private": deparse(self.install.source == "private"),
            "packages": f"c({', '.join(map(r_string, wanted))})",
        }
        sources = sorted((r_sources() / "run").glob("*.R"))
        lines = [
            "invisible(local(envir = new.env(parent = baseenv()), {",
            f"settings <- list({', '.join(f'{key} = {code}' for key, code in settings.items())})",
            *(f"sys.source({r_string(str(source))}, environment())" for source in sources),
            "start_run()",
            "}))\n",
        ]
        profile = self.mailbox / "profile.R"
        profile.write_text("\n".join(lines), encoding="ascii")
        return profile

    def _answer_questions(self, process: subprocess.Popen[bytes]) -> None:
        handlers: dict[str, Callable[[Mapping[str, Any]], Answer]] = {
            "packages": self._warn_of_packages,
            "skipped": self._warn_of_chunks,
            "formula": self.desk.formula,
            "sample": self.desk.sample,
            "sample stan": self.desk.sample_stan,
            "record": self.desk.keep,
        }
        for question in waiting_questions(self.mailbox):
            try:
                question.answer(handlers[question.kind](question.content))
            except GxEError:
                question.answer({"stop": True})
                with contextlib.suppress(subprocess.TimeoutExpired):
                    process.wait(1)
                raise

    def _warn_of_packages(self, content: Mapping[str, Any]) -> Answer:
        self.lacking = content["names"]
        warn(f"{self.path.name} may stop early. {packages.how_to_add(self.lacking, self.install)}")
        return {}

    def _warn_of_chunks(self, content: Mapping[str, Any]) -> Answer:
        lines = listing(map(int, content["lines"]), quote=False)
        warn(
            f"In {self.path.name}, the chunks whose code starts at lines {lines} have eval=FALSE and are left out. "
            "To run them, add --all-chunks (in Python, all_chunks=True)."
        )
        return {}

    def _failure(self, status: int, log: Path) -> GxEError:
        if status < 0:
            return BackendError(f"R was killed (signal {-status}). It may have run out of memory.")
        with log.open("rb") as file:
            file.seek(max(0, log.stat().st_size - _LAST_BYTES))
            output = file.read().decode("utf-8", "replace")
        place = self.mailbox / "last line"
        line = place.read_text(encoding="ascii").strip() if place.exists() else "0"
        message = f"{self.path.name} stopped" + ("" if line == "0" else f" in the statement at line {line}")
        errors = _ERROR.findall(output) if "Execution halted" in output else []
        message += f". {' '.join(errors[-1].split()).rstrip('.')}." if errors else f", with the status {status}."
        lacking = [*packages.not_found_in(output), *self.lacking]
        if lacking:
            message += f"\n{packages.how_to_add(lacking, self.install)}"
        return InputError(message)
