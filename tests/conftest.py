import csv
import os

import pytest
from hypothesis import settings

import cgrjax
from cgrjax import runtime
from cgrjax.cli.main import main
from cgrjax.configs.simulate import Simulation
from cgrjax.runtime import cache_compilations, log

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")

# Every test runs sharded, on a device count that divides neither five members nor most batches evenly.
os.environ.setdefault("JAX_NUM_CPU_DEVICES", "2")
cache_compilations()
runtime.LOG_SECONDS = 3600, 3600  # on a slow machine, lines of progress would mix with the messages under test


def read_tsv(path):
    with path.open(encoding="utf-8", errors="surrogateescape", newline="") as lines:
        return list(csv.DictReader(lines, delimiter="\t"))


def fasta_text(sequences):
    return "".join(f">{name}\n{letters}\n" for name, letters in sequences.items())


@pytest.fixture(scope="session")
def genomes():
    """(sequences, labels) of three clear clusters of twelve."""
    return cgrjax.simulate(Simulation(clusters=3, size=12, length=900), seed=1)


@pytest.fixture(scope="session")
def report(tmp_path_factory, genomes):
    """The path of a command's report, which is made once."""
    import reports  # after the device count is set

    folder = tmp_path_factory.mktemp("reports")
    return lambda name: reports.make(name, folder, genomes)


@pytest.fixture
def fasta(tmp_path, genomes):
    path = tmp_path / "genomes.fasta"
    path.write_text(fasta_text(genomes.sequences))
    return path


@pytest.fixture
def run(capsys):
    """Run the command in this process, and return (status, standard output, standard error)."""

    def run(*words):
        status = main([str(word) for word in words])
        return status, *capsys.readouterr()

    yield run
    log.handlers, log.propagate = [], True
    log.setLevel(0)
