"""From bytes to text."""

from dataclasses import dataclass

import chardet
from chardet import EncodingEra

from gxebridge.errors import InputError
from gxebridge.support.files import PathLike

# What spreadsheets write. The older ISO encodings would pass for Windows' own, and spoil a letter or two.
_ERAS = EncodingEra.MODERN_WEB | EncodingEra.LEGACY_MAC | EncodingEra.DOS


@dataclass(frozen=True)
class Decoded:
    text: str
    encoding: str
    is_a_guess: bool  # only Unicode proves itself


def decode(content: bytes, path: PathLike, encoding: str | None = None) -> Decoded:
    """The text in the named encoding, or else in the one that chardet finds."""
    name = encoding or chardet.detect(content, encoding_era=_ERAS, max_bytes=len(content) + 1)["encoding"]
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
