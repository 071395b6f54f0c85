"""Pick the command, run it, and turn a user's mistake into one line."""

import gc
import io
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import NamedTuple

import cgrjax
from cgrjax.errors import DataError, UsageError
from cgrjax.runtime import INTERRUPTED, exit_interrupted, progress, watch_for_interrupt


class Command(NamedTuple):
    module: str
    """It has a function of the command's name. Only the chosen one is imported, so that `--help` stays quick."""
    summary: str


COMMANDS = {
    "demo": Command("cgrjax.cli.cluster", "Simulate genomes, cluster them and print the score"),
    "cluster": Command("cgrjax.cli.cluster", "Group unlabelled sequences"),
    "sweep": Command("cgrjax.cli.cluster", "Train many seeds and settings in one vectorised run"),
    "otu": Command("cgrjax.cli.otu", "Cluster barcodes at identity thresholds"),
    "compare": Command("cgrjax.cli.compare", "Give the identity and coverage of pairs, and each query's best hits"),
    "strains": Command("cgrjax.cli.strains", "Find the strains in an alignment, and what defines them"),
    "train": Command("cgrjax.cli.classify", "Fit a classifier to labelled references"),
    "crossval": Command("cgrjax.cli.classify", "Cross-validate classifiers"),
    "regions": Command("cgrjax.cli.classify", "Find the regions that tell classes apart; draw spectrograms"),
    "predict": Command("cgrjax.cli.tools", "Place new sequences with a saved model"),
    "features": Command("cgrjax.cli.tools", "Export word counts, FCGR images, spectra and supervectors"),
    "simulate": Command("cgrjax.cli.tools", "Make labelled test data"),
    "score": Command("cgrjax.cli.tools", "Compare clusters with labels"),
}


def console() -> int:
    """`main`, in a process of its own."""
    # Importing and tracing make many lasting objects. Searching them for cycles takes a tenth of a usual run.
    gc.set_threshold(4_000_000)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # for a label that the terminal cannot show
    watch_for_interrupt()
    with progress("Working"):
        status = main()
    if status == INTERRUPTED:
        exit_interrupted()
    gc.freeze()
    return status


def main(argv: Sequence[str] | None = None) -> int:
    """Returns the exit status: 0 for success, 1 for bad data, 2 for bad usage."""
    command, *words = list(sys.argv[1:] if argv is None else argv) or [""]
    try:
        if command in COMMANDS:
            getattr(import_module(COMMANDS[command].module), command)(words)
        elif command == "--version":
            print(f"cgrjax {cgrjax.__version__}")
        elif command in ("-h", "--help"):
            print(_usage())
        elif command:
            raise UsageError(f"unknown command {command!r}; choose from {', '.join(COMMANDS)}")
        else:
            print(_usage(), file=sys.stderr)
            return 2
    except SystemExit as stop:  # tyro has printed the help, or what is wrong with the flags
        return int(stop.code or 0)
    except UsageError as error:
        return _fail(error.with_flags, 2)
    except DataError as error:
        return _fail(error.with_flags, 1)
    except OSError as error:
        return _fail(f"{error.filename}: {error.strerror}" if error.filename else error.strerror or error, 1)
    except MemoryError:
        return _fail("ran out of memory", 1)
    except RuntimeError as error:
        if "RESOURCE_EXHAUSTED" not in str(error):
            raise
        return _fail("the device ran out of memory", 1)
    except KeyboardInterrupt:
        return _fail("interrupted", INTERRUPTED)
    return 0


def _usage() -> str:
    commands = "\n".join(f"  {name:10}{command.summary}" for name, command in COMMANDS.items())
    return (
        "usage: cgrjax COMMAND [OPTIONS]\n\nGroup and identify DNA sequences.\n\n"
        f"commands:\n{commands}\n\n`cgrjax COMMAND --help` lists a command's options."
    )


def _fail(message: object, status: int) -> int:
    print(f"cgrjax: {message}", file=sys.stderr)
    return status
