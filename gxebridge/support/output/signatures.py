"""The single files that say themselves that gxebridge wrote them: signed pages, and `.gxe` files."""

import hashlib
import json
import zipfile
from pathlib import Path

_SIGNATURE = "<!-- gxebridge sha256:{} -->\n"
_PAGE_OPENING = b"<!DOCTYPE html>"


def signed(page: str) -> str:
    """A web page with a last line by which it is known again, unless someone has edited it."""
    return page + _SIGNATURE.format(hashlib.sha256(page.encode()).hexdigest())


def speaks_for_itself(path: Path) -> bool:
    """Whether a file is one of gxebridge's pages or `.gxe` files, or holds nothing that could be lost."""
    try:
        return _is_void(path) or _is_signed_page(path) or _is_gxe(path)
    except (OSError, ValueError, LookupError, TypeError, zipfile.BadZipFile):  # someone else's file
        return False


def _is_void(path: Path) -> bool:
    """Empty, or all zeros, as a power cut can leave a file."""
    with path.open("rb") as file:
        return not any(chunk.strip(b"\0") for chunk in iter(lambda: file.read(1 << 16), b""))


def _is_signed_page(path: Path) -> bool:
    with path.open("rb") as file:
        if file.read(len(_PAGE_OPENING)) != _PAGE_OPENING:
            return False
    content = path.read_bytes()
    page = content.rpartition(_SIGNATURE.partition("{")[0].encode())[0]
    return signed(page.decode()).encode() == content


def _is_gxe(path: Path) -> bool:
    with zipfile.ZipFile(path) as archive:
        return json.loads(archive.read("manifest.json"))["format"] == "gxe"
