"""The folder of one run: checked before the work, filled all at once, and described by `run.json`."""

import hashlib
import os
import platform
import sys
import tempfile
import time
from collections.abc import Collection, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import is_dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

from cgrjax.configs.common import Labels
from cgrjax.errors import DataError
from cgrjax.io.files import RECORD, STANDARD_INPUT, PathLike, file_on_disk, listed_results
from cgrjax.io.labels import LabelSource, label_settings
from cgrjax.io.metadata import Metadata, MetadataSource, metadata_file, read_metadata
from cgrjax.io.text import ASSIGNMENTS, write_json
from cgrjax.runtime import count_cores, is_first_host, removed_on_interrupt, uninterrupted

FORMAT_VERSION = 1
REPORT = "report.html"
PACKAGES = {"cgrjax", "flax", "jax", "jaxlib", "numba", "numpy", "optax", "scipy"}


class Run:
    """Times a command and saves its results. Making one refuses an unusable `out` at once."""

    def __init__(self, command: str, out: PathLike | None, *, force: bool, **settings: Any) -> None:
        self.command, self.force, self.settings = command, force, settings
        self.out = Path(out) if out is not None and is_first_host() else None
        self.timings: dict[str, float] = {}
        self.inputs: list[Path] = []
        self.labels = Labels()
        self.metadata: Metadata = {}
        self._metadata_file: Path | None = None
        self._checksums: Iterator[str | None] = iter(())
        self._last_lap = time.perf_counter()
        if self.out:
            self._refuse_overwriting(self.out, [RECORD, ASSIGNMENTS])
            nearest = next(path for path in (self.out, *self.out.absolute().parents) if os.path.lexists(path))
            try:
                tempfile.TemporaryFile(dir=nearest).close()
            except OSError as error:
                raise DataError(f"{self.out}: cannot write results there ({error.strerror})") from None

    def lap(self, stage: str) -> None:
        """Book the seconds since the last lap to `stage`."""
        now = time.perf_counter()
        self.timings[stage], self._last_lap = round(self.timings.get(stage, 0) + now - self._last_lap, 3), now

    def read_metadata(self, source: MetadataSource, ids: Collection[str]) -> None:
        """Keep it for the report. It is no setting, so a checkpoint resumes with any other."""
        self.metadata = read_metadata(source, ids)
        self._metadata_file = metadata_file(source)

    def has_read(self, files: Iterable[Path], labels: LabelSource = None, *, stage: str = "read") -> None:
        """End the stage that read these files and labels. A spare core takes their checksums while the work goes on.

        No result will replace one of them, nor a file that a setting names.
        """
        self.inputs = list(dict.fromkeys(map(file_on_disk, dict.fromkeys(files))))
        self.labels = label_settings(labels)
        if self.out:
            command, earlier = listed_results(self.out)
            again = [path.name for path in earlier if command == self.command and path.parent == self.out]
            self.refuse_replacing_inputs([RECORD, ASSIGNMENTS, *again])
        spare = self.out and count_cores() > 1
        self._checksums = (ThreadPoolExecutor(1).map if spare else map)(_checksum, self.inputs)  # type: ignore[operator]
        self.lap(stage)

    def refuse_replacing_inputs(self, files: Iterable[str]) -> None:
        """`saving` checks all the results. Those whose names are known are checked before the work."""
        if self.out:
            inputs = self._input_identities()
            for path in (self.out / file for file in files):
                if _identity(path) in inputs:
                    raise DataError(f"{path} is an input, and the results would replace it; choose another --out")

    def _input_identities(self) -> set[tuple[int, int]]:
        paths = list(self.inputs)
        for setting in (self.labels, self._metadata_file, *self.settings.values()):
            values = vars(setting).values() if is_dataclass(setting) else [setting]
            paths += [Path(value) for value in values if isinstance(value, str | os.PathLike)]
        return {identity for path in paths if (identity := _identity(path))}

    @contextmanager
    def saving(self, **facts: Any) -> Iterator[Path]:
        """A scratch folder whose files replace the last run's once all are whole. `facts` join `run.json`."""
        assert self.out
        self.out.mkdir(parents=True, exist_ok=True)
        with _scratch_folder(self.out) as scratch:
            yield scratch
            files = sorted(p.relative_to(scratch).as_posix() for p in scratch.rglob("*") if p.is_file())
            checksums = dict(zip(map(str, self.inputs), self._checksums, strict=True))
            self.lap("write")
            write_json(scratch / RECORD, self._record() | {"inputs": checksums, **facts, "files": files})
            self.refuse_replacing_inputs(files)
            self._refuse_overwriting(self.out, files)
            # The last run's other files would pass for this run's; but one that this run read must stay.
            # Another command's files may be data, or a model.
            kept = self._input_identities() | {_identity(self.out / file) for file in files}
            command, earlier = listed_results(self.out)
            stale = [path for path in earlier if command == self.command and _identity(path) not in kept]
            with uninterrupted:
                try:
                    _publish(scratch, self.out, files, stale)
                except KeyboardInterrupt:
                    _publish(scratch, self.out, files, stale)  # too late to stop: two runs would be mixed
                    raise

    def _refuse_overwriting(self, out: Path, files: list[str]) -> None:
        for file in files:
            if not self.force and (out / file).exists():
                raise DataError(f"{out} already holds {file}; choose another --out, or give --force to replace it")

    def _record(self) -> dict[str, Any]:
        jax = sys.modules.get("jax")
        packages = sorted(PACKAGES & sys.modules.keys())
        return {
            "format_version": FORMAT_VERSION,
            "command": self.command,
            "settings": self.settings,
            "seed": self.settings.get("seed"),
            "versions": {"python": platform.python_version()} | {name: version(name) for name in packages},
            "devices": [f"{d.platform}:{d.id} {d.device_kind}" for d in jax.devices()] if jax else [],
            "labels": vars(self.labels) | {"checksum": self.labels.labels and _checksum(Path(self.labels.labels))},
            "metadata": self._metadata_file and {str(self._metadata_file): _checksum(self._metadata_file)},
            "timings": self.timings,
        }


def _identity(path: Path) -> tuple[int, int] | None:
    """The same for a file under any of its names, and as standard input; None if there is no such file."""
    with suppress(OSError, ValueError):
        status = os.fstat(0) if path == STANDARD_INPUT else path.stat()
        return status.st_dev, status.st_ino
    return None


@contextmanager
def _scratch_folder(out: Path) -> Iterator[Path]:
    """An error in writing there names the result, since the folder is gone by the time that the user reads it."""
    with tempfile.TemporaryDirectory(prefix=".unfinished-", dir=out) as name, removed_on_interrupt(Path(name)):
        try:
            yield Path(name)
        except OSError as error:
            error.filename = str(error.filename or name).replace(name, str(out))
            raise


def _publish(scratch: Path, out: Path, files: list[str], stale: list[Path]) -> None:
    for file in [*files, RECORD]:
        if (scratch / file).exists():
            (out / file).parent.mkdir(parents=True, exist_ok=True)
            (scratch / file).replace(out / file)
    for path in stale:
        path.unlink(missing_ok=True)


def _checksum(path: Path) -> str | None:
    if path == STANDARD_INPUT or not path.is_file():  # a pipe cannot be read again
        return None
    with path.open("rb") as stream:
        return "sha256:" + hashlib.file_digest(stream, "sha256").hexdigest()
