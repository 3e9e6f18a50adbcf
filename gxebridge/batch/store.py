"""A batch's folder: each job's files, the record that vouches for them, and the index."""

import json
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd

from gxebridge._files import replacing_all, write_text
from gxebridge._seeds import choose_seed
from gxebridge.batch.jobs import Outcome

_RECORD, _SETTINGS = "job.json", "batch.json"


def _read(path: Path) -> dict[str, Any]:
    try:
        content = json.loads(path.read_text(encoding="utf-8"))
    except (OSError, ValueError):
        return {}
    return content if isinstance(content, dict) else {}


def seed_for(out: Path, seed: int | None) -> int:
    """Without a seed, that of the folder's last run, so that finished jobs still count."""
    seed = choose_seed(_read(out / _SETTINGS).get("seed") if seed is None else seed)
    write_text(out / _SETTINGS, json.dumps({"seed": seed}))
    return seed


def finished(folder: Path, key: str) -> dict[str, Any] | None:
    """The record of this very job, if all its files are still there."""
    stored = _read(folder / _RECORD)
    if stored.get("key") != key:
        return None
    whole = all(
        (folder / name).is_file() and (folder / name).stat().st_size == n for name, n in stored["files"].items()
    )
    return dict(stored["record"]) if whole else None


def save(folder: Path, key: str, outcome: Outcome) -> None:
    before = _read(folder / _RECORD).get("files", {})
    stored = {"key": key, "record": outcome.record, "files": {name: len(data) for name, data in outcome.files.items()}}
    with replacing_all() as stage:
        for name, data in outcome.files.items():
            stage(folder / name).write_bytes(data)
        stage(folder / _RECORD).write_text(json.dumps(stored), encoding="utf-8")
        (folder / _RECORD).unlink(missing_ok=True)  # it goes first and returns last, so it never vouches for a mixture
    for path in (folder / "tables").glob("*.csv"):
        if (name := f"tables/{path.name}") in before and name not in outcome.files:
            path.unlink()


def write_index(out: Path, analysis: str, table: pd.DataFrame) -> None:
    templates = jinja2.Environment(loader=jinja2.FileSystemLoader(Path(__file__).parent), autoescape=True)
    page = templates.get_template("index.html.j2").render(
        analysis=analysis,
        rows=table.to_dict("records"),
        counts=table["status"].replace("kept", "done").value_counts(sort=False).to_dict(),
        named=table["trial"].any(),
        checked=table["crosscheck"].any(),
    )
    write_text(out / "index.csv", table.to_csv(index=False, lineterminator="\n"))
    write_text(out / "index.html", page)
