"""The one guard on output: gxebridge replaces only what it wrote, and a folder holds one run's results, whole.

A command claims its folder before any work, and writes all its files in one block::

    with claim(out, "a script", names=["fits/*.gxe"], inputs=[script]) as folder:
        fits = the_work()
        with folder.writing() as stage:
            for number, fit in enumerate(fits, start=1):
                fit.save(stage(f"fits/{number}.gxe"))
"""

from gxebridge.support.output.csv_text import csv_text
from gxebridge.support.output.folder import Folder, OccupiedError, check_replaceable, claim, replacing_file, write_page
from gxebridge.support.output.record import ANALYSIS, BATCH, EVIDENCE
from gxebridge.support.output.signatures import signed

__all__ = [
    "ANALYSIS",
    "BATCH",
    "EVIDENCE",
    "Folder",
    "OccupiedError",
    "check_replaceable",
    "claim",
    "csv_text",
    "replacing_file",
    "signed",
    "write_page",
]
