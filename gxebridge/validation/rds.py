"""A fit or draws that R saved with `saveRDS`."""

from pathlib import Path

from gxebridge.errors import InputError
from gxebridge.formats import limits
from gxebridge.formats.rds import RObject, is_workspace, parse
from gxebridge.support.files import PathLike

__all__ = ["RObject", "is_rds", "read_rds"]


def is_rds(path: PathLike) -> bool:
    return Path(path).suffix.lower() in (".rds", ".rdata", ".rda")


def read_rds(path: PathLike) -> RObject:
    content = limits.file_bytes(path)
    if is_workspace(content):
        raise InputError(f"{path} is a workspace from save(). In R, write the one object with saveRDS(fit, 'fit.rds').")
    return parse(content, path)
