"""A zip archive is read like a folder: its members have paths such as `download.zip/data/x.fna`."""

import zipfile
from functools import cached_property, lru_cache
from pathlib import Path
from typing import IO

from cgrjax.errors import DataError

ZIP_MARK = b"PK\x03\x04"


def is_archive(path: Path) -> bool:
    if not path.is_file():  # a pipe can be read only once
        return False
    with path.open("rb") as stream:
        return stream.read(len(ZIP_MARK)) == ZIP_MARK


def list_members(archive: Path) -> list[Path]:
    """The files that are not hidden."""
    names = _open(archive).members
    return [archive / name for name in names if not name.anchor and not any(x.startswith(".") for x in name.parts)]


def file_on_disk(path: Path) -> Path:
    """The archive that holds a member, or any other path itself."""
    return path if path.exists() else next(filter(Path.is_file, path.parents), path)


def open_file_or_member(path: Path) -> IO[bytes]:
    archive = file_on_disk(path)
    if archive == path:
        return path.open("rb", buffering=0)
    opened = _open(archive)
    return opened.open(opened.members[path.relative_to(archive)])


class _Archive(zipfile.ZipFile):
    @cached_property
    def members(self) -> dict[Path, zipfile.ZipInfo]:
        """The files by their paths. `tar` writes "./" before a name, and PowerShell backslashes within it."""
        names = {member: member.filename.replace("\\", "/") for member in self.infolist()}
        return {Path(name): member for member, name in names.items() if not name.endswith("/")}


def _open(archive: Path) -> _Archive:
    status = archive.stat()
    return _open_once(archive.absolute(), status.st_mtime_ns, status.st_size)


@lru_cache(maxsize=1)
def _open_once(archive: Path, modified: int, size: int) -> _Archive:
    """Listing thousands of members again for each of them would take minutes. A changed file is opened anew."""
    try:
        return _Archive(archive)
    except zipfile.BadZipFile as error:
        raise DataError(f"{archive}: this binary file is a zip archive that is cut off or damaged") from error
