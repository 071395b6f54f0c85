"""The checkpoints of one run, in a folder whose name says which run they belong to."""

import hashlib
import os
import re
import shutil
import time
import zlib
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from cgrjax.errors import require
from cgrjax.io.files import open_output
from cgrjax.runtime import log
from cgrjax.sequences import Codes

PREFIX = "checkpoints-"
FORMAT = "0.1.0"
"""The release that last changed what a checkpoint holds. It is part of every fingerprint, so it stays as it is."""

_ADDRESS = re.compile(r" at 0x[0-9a-fA-F]+")


class Checkpoints:
    """A file for each member, so a run resumes on any number of devices. A damaged file counts as absent.

    Args:
        out: the run's folder; None where nothing is written.
        settings: with the sequences, they tell this run from others.
        sequences: all that the run has read.
        every: seconds between checkpoints. A shorter run writes none.
    """

    def __init__(self, out: Path | None, settings: object, sequences: Sequence[Codes], *, every: float) -> None:
        require(every >= 0, f"--checkpoint-every must be 0 or more seconds, not {every}")
        self.out = out
        self.settings = settings
        self.sequences = sequences
        self.every = every
        self._num_named = 0
        self._started = self._written = time.monotonic()
        if (others := self._folders()) and not self.exists():
            log.warning(
                f"Starting afresh: {others[0]} is from other sequences or settings, "
                "or from a method that has changed since. You may delete it."
            )

    @cached_property
    def fingerprint(self) -> str:
        """Equal for two runs with the same settings and sequences, in any process and any release."""
        description = repr((FORMAT, self.settings, [len(codes) for codes in self.sequences]))
        digest = hashlib.sha256(_ADDRESS.sub("", description).encode())
        for codes in self.sequences:
            digest.update(codes.tobytes())
        return digest.hexdigest()[:16]

    @property
    def path(self) -> Path:
        assert self.out
        return self.out / (PREFIX + self.fingerprint)

    def _folders(self) -> list[Path]:
        return sorted(self.out.glob(PREFIX + "*")) if self.out else []

    def exists(self) -> bool:
        return bool(self._folders()) and self.path.is_dir()  # most runs need no fingerprint

    def name_members(self, count: int) -> list[str]:
        """The file names of the run's next members."""
        first = self._num_named
        self._num_named += count
        return [f"member-{number}" for number in range(first, self._num_named)]

    def due(self, *, finished: bool) -> bool:
        """Once a run is long, every finished member is saved."""
        return time.monotonic() - (self._started if finished else self._written) >= self.every

    def read(self, name: str) -> bytes:
        """What was written under `name`, or nothing."""
        if not (self.exists() and (self.path / name).is_file()):
            return b""
        stored = (self.path / name).read_bytes()
        return stored[4:] if stored[:4] == _checksum(stored[4:]) else b""

    def write(self, name: str, content: bytes) -> None:
        if not self.out:
            return
        self.path.mkdir(parents=True, exist_ok=True)
        with open_output(self.path / "unfinished") as stream:
            stream.writelines([_checksum(content), content])
            stream.flush()
            os.fsync(stream.fileno())
        (self.path / "unfinished").replace(self.path / name)
        self._written = time.monotonic()

    def discard(self) -> None:
        if self.exists():
            shutil.rmtree(self.path)


def _checksum(content: bytes) -> bytes:
    return zlib.crc32(content).to_bytes(4)
