"""The flags and the closing lines that commands share."""

import argparse
import logging
from collections.abc import Mapping
from dataclasses import dataclass, field, make_dataclass
from pathlib import Path
from typing import Annotated, Any, TypeVar

import tyro

import cgrjax
from cgrjax.configs.common import CHECKPOINT_SECONDS, DEFAULT_SEED, Method, choose_method
from cgrjax.errors import require
from cgrjax.runtime import is_first_host, log, use_cores

Flags = TypeVar("Flags", bound="Process")

InputPaths = Annotated[
    tyro.conf.Positional[tuple[Path, ...]],
    tyro.conf.arg(
        metavar="INPUT...", help="Sequence files, plain or compressed; folders; zip archives; or - for standard input."
    ),
]
PerFile = Annotated[bool, tyro.conf.arg(help="Treat each file as one genome, and its records as contigs.")]
MetadataTable = Annotated[
    Path | None,
    tyro.conf.arg(
        metavar="TABLE", help="A table of ids with country, host, date and so on. It only colours the report."
    ),
]


@dataclass(frozen=True, kw_only=True)
class Process:
    threads: int | None = None
    """Cores to use; by default, all."""
    quiet: bool = False
    """Print only errors."""


@dataclass(frozen=True, kw_only=True)
class Writing(Process):
    out: Path = Path("cgrjax-out")
    """The folder for the results."""
    force: bool = False
    """Replace the results that the folder holds."""


@dataclass(frozen=True, kw_only=True)
class Seeded(Writing):
    seed: int = DEFAULT_SEED
    """The same seed gives the same result."""


@dataclass(frozen=True, kw_only=True)
class Training(Seeded):
    checkpoint_every: float = CHECKPOINT_SECONDS
    """Seconds between checkpoints. After a kill, the same command resumes from the last one."""
    coordinator: str | None = None
    """To train on several hosts: the ADDRESS:PORT of host 0."""
    hosts: int = 1
    """How many hosts run this command."""
    host: int = 0
    """This host's number, from 0. Only host 0 writes."""

    def join_hosts(self) -> None:
        if self.coordinator:
            cgrjax.join_hosts(self.coordinator, hosts=self.hosts, host=self.host)
        require(self.coordinator or (self.hosts, self.host) == (1, 0), "--hosts and --host need --coordinator")


def parse(command: str, flags: type[Flags], argv: list[str]) -> Flags:
    """Read a command's flags, and set up the process as they ask."""
    style = (tyro.conf.OmitArgPrefixes, tyro.conf.FlagCreatePairsOff)
    parsed = tyro.cli(flags, args=argv, prog=f"cgrjax {command}", config=style)
    use_cores(parsed.threads)
    log.handlers, log.propagate = [logging.StreamHandler()], False
    log.setLevel(logging.ERROR if parsed.quiet else logging.INFO)
    return parsed


def parse_with_method(
    command: str,
    flags: type[Flags],
    methods: Mapping[str, type[Method]],
    argv: list[str],
    *,
    flag: str = "method",
) -> tuple[Flags, Method]:
    """Read `--method` first, so that only the chosen method's settings are flags. The first is the default."""
    first = argparse.ArgumentParser(f"cgrjax {command}", add_help=False, allow_abbrev=False)
    first.add_argument(f"--{flag}", default=next(iter(methods)))
    name = getattr(first.parse_known_args(argv)[0], flag)
    choice = tyro.conf.arg(metavar=f"{{{','.join(methods)}}}", help=f"`--{flag} NAME --help` lists its settings.")
    extra: list[Any] = [
        (flag, Annotated[str, choice], field(default=name)),
        ("settings", type(choose_method(name, methods))),
    ]
    namespace = {"__doc__": flags.__doc__}
    combined = make_dataclass(flags.__name__, extra, bases=(flags,), namespace=namespace, frozen=True, kw_only=True)
    parsed: Any = parse(command, combined, argv)
    return parsed, parsed.settings


def report(flags: Writing, summary: object, scores: Mapping[str, float] | None = None) -> None:
    if not flags.quiet and is_first_host():
        print(f"{summary}.")
        if scores:
            print("Against the labels: " + ", ".join(f"{name} {value:.1%}" for name, value in scores.items()) + ".")
        if (page := flags.out / "report.html").exists():
            print(f"Open {page} in a browser.")
        print(f"Results are in {flags.out}")
