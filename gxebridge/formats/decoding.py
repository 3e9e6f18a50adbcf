"""From bytes to text."""

from dataclasses import dataclass

import chardet

from gxebridge.errors import InputError
from gxebridge.support.files import PathLike

# Unicode, and what Western spreadsheets write. A table has few letters among its digits: given a wider choice,
# chardet takes most Portuguese or Spanish ones for Thai or Chinese.
_ENCODINGS = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be"),
    *("cp1252", "mac-roman", "cp850"),
)


@dataclass(frozen=True)
class Decoded:
    text: str
    encoding: str
    is_a_guess: bool  # only Unicode proves itself


def decode(content: bytes, path: PathLike, encoding: str | None = None) -> Decoded:
    """The text in the named encoding, or else in the one that chardet finds."""
    name = encoding or chardet.detect(content, include_encodings=_ENCODINGS, max_bytes=len(content) + 1)["encoding"]
    if name is None:
        raise InputError(f"{path} is not text, or not in an encoding that can be recognised. Save it as CSV in UTF-8.")
    try:
        text = content.decode(name).removeprefix("\ufeff")
    except (LookupError, ValueError) as error:
        raise InputError(
            f"{path} can't be read as {name}: {error}. Save it in UTF-8, or name another --encoding."
        ) from error
    if name.upper().startswith(("UTF", "ASCII")):
        return Decoded(text, name.upper().removesuffix("-SIG").replace("ASCII", "UTF-8"), is_a_guess=False)
    return Decoded(text, name, is_a_guess=encoding is None)
