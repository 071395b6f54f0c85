"""The checkpoints of one run, in a folder whose name says which run they belong to."""

import hashlib
import os
import shutil
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from importlib.metadata import version
from pathlib import Path

from cgrjax.io.files import open_output
from cgrjax.sequences import Codes

PREFIX = "checkpoints-"


def fingerprint(settings: object, sequences: Sequence[Codes]) -> str:
    """Equal for two runs only if they have the same settings, the same sequences and the same cgrjax."""
    digest = hashlib.sha256(repr((version("cgrjax"), settings, [len(codes) for codes in sequences])).encode())
    for codes in sequences:
        digest.update(codes.tobytes())
    return digest.hexdigest()[:16]


@dataclass(frozen=True)
class CheckpointFolder:
    """A file is whole or absent, and a damaged one counts as absent."""

    out: Path
    settings: object
    sequences: Sequence[Codes]

    @cached_property
    def path(self) -> Path:
        return self.out / (PREFIX + fingerprint(self.settings, self.sequences))

    def exists(self) -> bool:
        return any(self.out.glob(PREFIX + "*")) and self.path.is_dir()  # most runs need no fingerprint

    def read(self, name: str) -> bytes:
        stored = (self.path / name).read_bytes() if self.exists() and (self.path / name).is_file() else b""
        return stored[4:] if stored[:4] == _checksum(stored[4:]) else b""

    def write(self, name: str, content: bytes) -> None:
        self.path.mkdir(parents=True, exist_ok=True)
        with open_output(self.path / "unfinished") as stream:
            stream.writelines([_checksum(content), content])
            stream.flush()
            os.fsync(stream.fileno())
        (self.path / "unfinished").replace(self.path / name)

    def discard(self) -> None:
        if self.exists():
            shutil.rmtree(self.path)


def _checksum(content: bytes) -> bytes:
    return zlib.crc32(content).to_bytes(4)
