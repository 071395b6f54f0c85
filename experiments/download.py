"""Fetch the public files of the CGRclust and DeLUCS papers, at fixed commits, as a data folder.

    python experiments/download.py DATA [NAME...]

A set appears in DATA only if it has the paper's numbers of records and labels. One that is there already is skipped.
"""

import argparse
import shutil
import sys
import tempfile
from http.client import HTTPException
from pathlib import Path
from urllib.request import urlopen

from papers import CGRCLUST_FILES, CGRCLUST_TESTS, DELUCS_FILES, DELUCS_TESTS, Benchmark

from cgrjax.configs.common import Labels
from cgrjax.errors import DataError
from cgrjax.io.labels import read_labels
from cgrjax.io.sequences import read_sequences
from cgrjax.io.text import write_table

TESTS = {test.name: test for test in CGRCLUST_TESTS + DELUCS_TESTS if test.single_file}


def fetch(url: str, path: Path) -> Path:
    with urlopen(url, timeout=60) as response, path.open("wb") as file:
        shutil.copyfileobj(response, file)
        if response.length:  # a cut inside the last record would pass the count
            raise DataError(f"{url}: the transfer broke off")
    return path


def download(test: Benchmark, server: str, data: Path) -> None:
    with tempfile.TemporaryDirectory(prefix=".unfinished-", dir=data) as scratch:
        fasta, table = (Path(scratch, test.name + suffix) for suffix in (".fasta", ".tsv"))
        if test in CGRCLUST_TESTS:
            fetch(f"{server}/{CGRCLUST_FILES}/{test.name}.fasta", fasta)
            number_records(fasta)
            source = Labels(labels_from="header")
        else:
            fetch(f"{server}/{DELUCS_FILES}/{test.name}.fas", fasta)
            source = Labels(fetch(f"{server}/{DELUCS_FILES}/{test.name}_GT.tsv", table))
        sequences = read_sequences(fasta)
        labels = read_labels(source, sequences)
        found = len(labels), labels.count(None), len(set(labels) - {None})
        if found != (test.records, 0, test.clusters):
            raise DataError(
                f"expected {test.records} records in {test.clusters} classes, "
                "and found {} records ({} unlabelled) in {} classes".format(*found)
            )
        write_table(table, ("sequence_id", "label"), zip(sequences.ids, labels, strict=True))
        for path in (table, fasta):  # the FASTA file marks the set as whole
            path.replace(data / path.name)


def number_records(fasta: Path) -> None:
    """Put each record's number before its id. Sets that were drawn to a fixed size may hold a record twice."""
    head, *records = (b"\n" + fasta.read_bytes()).split(b"\n>")
    fasta.write_bytes(head + b"".join(b"\n>%d_%b" % entry for entry in enumerate(records, 1)))


def main(argv: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"by default all of:\n{' '.join(TESTS)}")
    parser.add_argument("--server", default="https://raw.githubusercontent.com")
    flags = parser.parse_args(argv)
    if unknown := set(flags.names) - TESTS.keys():
        parser.error(f"no such test: {', '.join(sorted(unknown))}")
    flags.data.mkdir(parents=True, exist_ok=True)
    failed = False
    for name in flags.names or TESTS:
        try:
            if not (flags.data / f"{name}.fasta").exists():
                download(TESTS[name], flags.server, flags.data)
            print(f"{name}: {TESTS[name].records:,} records")
        except (DataError, HTTPException, OSError) as error:
            failed = True
            print(f"{name}: {error}", file=sys.stderr)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
