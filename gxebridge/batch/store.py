"""A batch's folder: a folder for each job, and an index that is true at every moment."""

import json
from collections.abc import Sequence
from dataclasses import asdict, replace
from functools import cache
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd

from gxebridge.batch.jobs import Job, Outcome, Summary
from gxebridge.batch.paths import without_folders
from gxebridge.errors import InputError
from gxebridge.report.catalogue import tables_of
from gxebridge.report.output import files_of
from gxebridge.report.subject import check_subject, subject_in
from gxebridge.support.output import ANALYSIS, Folder, OccupiedError, csv_text, signed
from gxebridge.support.output.record import lies_within
from gxebridge.support.seeds import choose_seed

_JOB = "job.json"
_SETTINGS = "batch.json"
FILES = (_SETTINGS, "index.csv", "index.html")
WAITING, DONE, KEPT, FAILED, EARLIER = "waiting", "done", "kept", "failed", "earlier"
_Row = dict[str, str | int]  # of the index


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
    """Making one refuses, before any job is run, to replace a user's file or another analysis's results.

    No result is ever removed, but by a whole new one of the same job.
    """

    def __init__(self, folder: Folder, jobs: Sequence[Job], seed: int) -> None:
        self._folder = folder
        self._analysis = jobs[0].analysis.__name__
        self._seed = seed
        self._earlier = self._earlier_rows()
        self._rows: dict[Job, _Row] = {}
        self._refuse_another_analysis()
        for job in jobs:
            summary = self._finished(job)
            if summary is None:
                place = self._job_folder(job.folder)
                place.check([_JOB, *files_of(tables_of(self._analysis))], job.files)
                check_subject(place.path, self._analysis, job.traits)
            self._note(job, WAITING if summary is None else KEPT, summary or Summary())
        self._write_index()

    @property
    def waiting(self) -> list[Job]:
        return [job for job, row in self._rows.items() if row["status"] == WAITING]

    @property
    def table(self) -> pd.DataFrame:
        """This batch's jobs."""
        return pd.DataFrame(self._rows.values())

    @property
    def leaves_the_folder_alone(self) -> bool:
        """A batch with no result of its own, as after a mistyped option, leaves even an earlier one's index."""
        return bool(self._earlier) and not any(row["status"] in (DONE, KEPT) for row in self._rows.values())

    def save(self, job: Job, outcome: Outcome) -> None:
        if outcome.files:
            description = {"key": job.key, **_names(job), "record": asdict(outcome.summary)}
            try:
                with self._job_folder(job.folder).writing() as stage:
                    for name, content in outcome.files.items():
                        stage(name).write_bytes(content)
                    stage(_JOB).write_text(json.dumps(description), "utf-8")
            except InputError as error:
                outcome = Outcome.failure(error)
        summary = outcome.summary
        if summary.error:
            summary = replace(summary, message=without_folders(summary.message, [self._folder.path / "*", *job.files]))
        self._note(job, DONE if outcome.files else FAILED, summary)
        self._write_index()

    def _job_folder(self, name: str) -> Folder:
        return Folder(self._folder.path / name, ANALYSIS)

    def _earlier_rows(self) -> dict[str, _Row]:
        """The results that the folder holds already, by their own folders."""
        rows = {}
        for name in filter(lies_within, _read(self._folder.path / _SETTINGS).get("folders", [])):
            stored = _read(self._folder.path / name / _JOB)
            if "record" in stored:
                trial, _, traits = name.rpartition("/")
                names = {"trial": stored.get("trial", trial), "traits": stored.get("traits", traits)}
                rows[name] = names | {"status": EARLIER, "folder": name} | stored["record"]
        return rows

    def _refuse_another_analysis(self) -> None:
        held = next(filter(None, (subject_in(self._folder.path / name) for name in self._earlier)), None)
        if held and held.analysis != self._analysis:
            raise OccupiedError(
                f"{self._folder.path} holds a batch of {held.analysis}, and a folder holds one analysis. "
                "Choose another folder, or empty this one."
            )

    def _finished(self, job: Job) -> Summary | None:
        """Of this very job, if all its files are as they were written."""
        folder = self._job_folder(job.folder)
        stored = _read(folder.path / _JOB)
        return Summary(**stored["record"]) if stored.get("key") == job.key and folder.is_whole() else None

    def _note(self, job: Job, status: str, summary: Summary) -> None:
        self._rows[job] = _names(job) | {"status": status, "folder": job.folder} | vars(summary)

    def _write_index(self) -> None:
        if self.leaves_the_folder_alone:
            return
        own_folders = {job.folder for job in self._rows}
        rows = [*self._rows.values(), *(row for name, row in self._earlier.items() if name not in own_folders)]
        table = pd.DataFrame(rows)
        page = _template().render(
            analysis=self._analysis,
            rows=rows,
            earlier=self._earlier,
            counts=table["status"].replace(KEPT, DONE).value_counts(sort=False).to_dict(),
            named=table["trial"].any(),
            checked=table["crosscheck"].any(),
        )
        with self._folder.writing() as stage:
            stage(_SETTINGS).write_text(json.dumps({"seed": self._seed, "folders": list(table["folder"])}), "utf-8")
            stage("index.csv").write_bytes(csv_text(table).encode())
            stage("index.html").write_bytes(signed(page).encode())


def _names(job: Job) -> _Row:
    return {"trial": job.name, "traits": ", ".join(map(str, job.traits))}


@cache
def _template() -> jinja2.Template:
    templates = jinja2.Environment(loader=jinja2.FileSystemLoader(Path(__file__).parent), autoescape=True)
    return templates.get_template("index.html.j2")
