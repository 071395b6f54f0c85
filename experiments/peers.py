"""Mash, and iDeLUCS 1.2.7, which is run by the Python of an environment of its own (`pip install idelucs==1.2.7`)."""

import subprocess
import sys
import tempfile
from pathlib import Path

from common import Cost, measure

from cgrjax.io.text import write_fasta
from cgrjax.runtime import count_cores
from cgrjax.sequences import Sequences, decode

# Its command asks PyTorch for two threads fewer than there are cores, which fails on two. Give it all of them.
COMMAND = "import os, idelucs.__main__ as m; m.cpu_count = lambda: len(os.sched_getaffinity(0)) + 2; m.main()"
COUNTER = """
import sys, time, numpy as np
from idelucs.kmers import kmer_counts
sequences, seconds = [bytearray(line) for line in open(sys.argv[1], "rb").read().split()], []
for _ in range(5):
    start, counts = time.perf_counter(), np.zeros((len(sequences), 4**6), np.int32)
    for sequence, row in zip(sequences, counts):
        kmer_counts(sequence, 6, row)
    seconds.append(time.perf_counter() - start)
print(min(seconds))
"""
MASH = """
import subprocess, sys, numpy as np
from scipy.cluster.hierarchy import average, cut_tree
from scipy.spatial.distance import squareform
fasta, num_clusters, cores = sys.argv[1:]
done = subprocess.run(["mash", "triangle", "-i", "-k", "13", "-p", cores, fasta], check=True, capture_output=True)
lines = done.stdout.decode().splitlines()[1:]
distances = np.zeros((len(lines), len(lines)))
for row, line in enumerate(lines):
    distances[row, :row] = line.split()[1:]
print(*cut_tree(average(squareform(distances + distances.T)), int(num_clusters))[:, 0])
"""


def measure_idelucs(python: Path, fasta: Path, num_clusters: int, patience: int = 0) -> Cost:
    """Its whole process at its defaults, on a plain FASTA file. `patience` stops it after so many seconds."""
    with tempfile.TemporaryDirectory() as scratch:
        flags = ("--sequence_file", fasta.absolute(), "--n_clusters", num_clusters)
        alarm = f"import os, signal; signal.signal(signal.SIGALRM, lambda *_: os._exit(0)); signal.alarm({patience}); "
        return measure(python.absolute(), "-c", alarm + COMMAND, *flags, cwd=scratch)


def time_cython_counter(python: Path, lines: Path) -> float:
    """The best of five times of its 6-mer counter, on a file with one sequence a line."""
    return float(subprocess.run([python, "-c", COUNTER, lines], check=True, capture_output=True).stdout.split()[-1])


def mash_command(fasta: Path, num_clusters: int) -> list[object]:
    """A process that prints each record's cluster: average linkage on Mash's distances, with words of 13 bases."""
    return [sys.executable, "-c", MASH, fasta, num_clusters, count_cores()]


def mash_clusters(sequences: Sequences, num_clusters: int) -> list[str]:
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "in.fasta")
        write_fasta(path, zip(sequences.ids, map(decode, sequences.codes), strict=True))
        return subprocess.check_output(list(map(str, mash_command(path, num_clusters))), text=True).split()
