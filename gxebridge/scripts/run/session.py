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
from gxebridge.errors import BackendError, GxEError, InputError, warn
from gxebridge.models.rsyntax import deparse, r_string
from gxebridge.scripts.run import packages
from gxebridge.scripts.run.desk import Desk
from gxebridge.scripts.run.mailbox import Answer, waiting_questions
from gxebridge.scripts.run.process import r_process
from gxebridge.scripts.translate.documents import Source

_POLL = 0.01  # seconds
_LAST_BYTES = 20_000  # of the output, in which to look for R's error


@dataclass
class Session:
    path: Path
    source: Source
    install: RInstall
    desk: Desk
    mailbox: Path
    keeps_plots: bool  # or they go where Rscript puts them
    lacking: list[str] = field(default_factory=list)  # R packages

    def run(self, args: list[str]) -> None:
        script = self.path
        folder = Path.cwd()
        if self.source.is_document:
            script = self.mailbox / f"{self.path.stem}.R"
            folder = self.path.absolute().parent
            script.write_text(self.source.code, encoding="utf-8")
        if str(script).startswith("-"):  # Rscript would take it for a flag
            script = script.absolute()
        # The user's own start-up files are left out: they could name another profile, or other libraries.
        command = [str(self.install.rscript), "--no-environ", "--no-site-file", str(script), *args]
        environment = self.install.environment() | {
            "R_PROFILE_USER": str(self._write_profile(script)),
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

    def _write_profile(self, script: Path) -> Path:
        settings = {
            "mailbox": r_string(str(self.mailbox)),
            "script": r_string(str(script.absolute())),
            "backend": r_string(self.desk.backend),
            "keeps_plots": deparse(self.keeps_plots),
            "private": deparse(self.install.source == "private"),
            "packages": f"c({', '.join(map(r_string, packages.named_in(self.source.code)))})",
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
            "formula": self.desk.formula,
            "sample": self.desk.sample,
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

    def _failure(self, status: int, log: Path) -> GxEError:
        if status < 0:
            return BackendError(f"R was killed (signal {-status}). It may have run out of memory.")
        with log.open("rb") as file:
            file.seek(max(0, log.stat().st_size - _LAST_BYTES))
            output = file.read().decode("utf-8", "replace")
        place = self.mailbox / "last line"
        line = place.read_text(encoding="ascii").strip() if place.exists() else "0"
        message = f"{self.path.name} stopped" + ("" if line == "0" else f" in the statement at line {line}")
        errors = re.findall(r"(?m)^Error.*(?:\n[ \t].*)*", output) if "Execution halted" in output else []
        message += f". {' '.join(errors[-1].split()).rstrip('.')}." if errors else f", with the status {status}."
        lacking = [*packages.not_found_in(output), *self.lacking]
        if lacking:
            message += f"\n{packages.how_to_add(lacking, self.install)}"
        return InputError(message)
