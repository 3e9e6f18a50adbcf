"""A batch's folder: a folder for each job, and an index that is true at every moment."""

import csv
import json
from collections.abc import Sequence
from dataclasses import asdict
from functools import cache
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd

from gxebridge._output import ANALYSIS, Folder, signed
from gxebridge._output.folder import remove_if_empty
from gxebridge._output.record import lies_within
from gxebridge._seeds import choose_seed
from gxebridge.batch.jobs import Job, Outcome, Summary
from gxebridge.errors import InputError, listing, warn
from gxebridge.report.catalogue import tables_of
from gxebridge.report.output import files_of

_JOB = "job.json"
_SETTINGS = "batch.json"
FILES = (_SETTINGS, "index.csv", "index.html")
WAITING, DONE, KEPT, FAILED = "waiting", "done", "kept", "failed"


def _read(path: Path) -> dict[str, Any]:
    try:
        content = json.loads(path.read_text(encoding="utf-8"))
    except (OSError, ValueError):
        return {}
    return content if isinstance(content, dict) else {}


def seed_for(out: Path, seed: int | None) -> int:
    """Without a seed, that of the folder's last run, so that finished jobs still count."""
    return choose_seed(_read(out / _SETTINGS).get("seed") if seed is None else seed)


class Store:
    """Making one refuses, before any job is run, to replace a user's file in any job's folder."""

    def __init__(self, folder: Folder, jobs: Sequence[Job], seed: int) -> None:
        self._folder = folder
        self._analysis = jobs[0].analysis.__name__
        self._seed = seed
        self._outdated = sorted(set(self._earlier_folders()) - {job.folder for job in jobs})
        self._rows: dict[Job, dict[str, Any]] = {}
        for job in jobs:
            summary = self._finished(job)
            if summary is None:
                self._job_folder(job.folder).check([_JOB, *files_of(tables_of(self._analysis))])
            self._note(job, WAITING if summary is None else KEPT, summary or Summary())
        self._write_index()

    @property
    def waiting(self) -> list[Job]:
        return [job for job, row in self._rows.items() if row["status"] == WAITING]

    @property
    def table(self) -> pd.DataFrame:
        return pd.DataFrame(self._rows.values())

    def save(self, job: Job, outcome: Outcome) -> None:
        """A job that failed loses its earlier files, which would pass for its results."""
        folder = self._job_folder(job.folder)
        if outcome.files:
            try:
                with folder.writing() as stage:
                    for name, content in outcome.files.items():
                        stage(name).write_bytes(content)
                    stage(_JOB).write_text(json.dumps({"key": job.key, "record": asdict(outcome.summary)}), "utf-8")
            except InputError as error:
                outcome = Outcome.failure(error)
        if not outcome.files:
            self._remove(job.folder)
        self._note(job, DONE if outcome.files else FAILED, outcome.summary)
        self._write_index()

    def remove_outdated(self) -> None:
        """The jobs of an earlier batch that are no part of this one. They go last, so that Ctrl-C can spare them."""
        removed = [name for name in self._outdated if (self._folder.path / name / _JOB).is_file()]
        for name in removed:
            self._remove(name)
        if removed:
            warn(f"A folder holds one batch, so the earlier one's other jobs were removed: {listing(removed)}.")
        if self._outdated:
            self._outdated = []
            self._write_index()

    def _job_folder(self, name: str) -> Folder:
        return Folder(self._folder.path / name, ANALYSIS)

    def _remove(self, name: str) -> None:
        self._job_folder(name).clear()
        remove_if_empty([self._folder.path / parent for parent in Path(name).parents[:-1]])

    def _earlier_folders(self) -> list[str]:
        names = _read(self._folder.path / _SETTINGS).get("folders")
        index = self._folder.path / "index.csv"
        if names is None and index.is_file():  # the first release listed them only there
            with index.open(encoding="utf-8", newline="") as file:
                names = [row.get("folder") or "" for row in csv.DictReader(file)]
        return list(filter(lies_within, names or []))

    def _finished(self, job: Job) -> Summary | None:
        """Of this very job, if all its files are as they were written."""
        folder = self._job_folder(job.folder)
        stored = _read(folder.path / _JOB)
        return Summary(**stored["record"]) if stored.get("key") == job.key and folder.is_whole() else None

    def _note(self, job: Job, status: str, summary: Summary) -> None:
        traits = ", ".join(map(str, job.traits))
        self._rows[job] = {"trial": job.name, "traits": traits, "status": status, "folder": job.folder} | vars(summary)

    def _write_index(self) -> None:
        table = self.table
        page = _template().render(
            analysis=self._analysis,
            rows=self._rows.values(),
            counts=table["status"].replace(KEPT, DONE).value_counts(sort=False).to_dict(),
            named=table["trial"].any(),
            checked=table["crosscheck"].any(),
        )
        settings = {"seed": self._seed, "folders": [*table["folder"], *self._outdated]}
        with self._folder.writing() as stage:
            stage(_SETTINGS).write_text(json.dumps(settings), "utf-8")
            stage("index.csv").write_bytes(table.to_csv(index=False, lineterminator="\n").encode())
            stage("index.html").write_bytes(signed(page).encode())


@cache
def _template() -> jinja2.Template:
    templates = jinja2.Environment(loader=jinja2.FileSystemLoader(Path(__file__).parent), autoescape=True)
    return templates.get_template("index.html.j2")
