"""An index is passed on to others, so its messages name files but not where they lie."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

_FOLDERS_OF_AN_ABSOLUTE_PATH = re.compile(r"""(?<![^\s'"(\[=])(?:[A-Za-z]:|\\)?[/\\](?:[^\s'"/\\]+[/\\]+)+""")


def without_folders(message: str, known_files: Iterable[Path]) -> str:
    """Only a folder that is known can be told from the words around it, if its name has spaces."""
    folders = {Path.cwd(), *(file.absolute().parent for file in known_files)}
    for folder in sorted((str(folder) for folder in folders if folder.name), key=len, reverse=True):
        message = message.replace(folder + os.sep, "")
    return _FOLDERS_OF_AN_ABSOLUTE_PATH.sub("", message)
