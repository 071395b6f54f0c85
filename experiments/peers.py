"""Mash, and iDeLUCS 1.2.7, which is run by the Python of an environment of its own (`pip install idelucs==1.2.7`)."""

import subprocess
import tempfile
from pathlib import Path

import numpy as np
from common import Cost, measure
from scipy.cluster.hierarchy import average, cut_tree
from scipy.spatial.distance import squareform

from cgrjax.io.text import write_fasta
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


def measure_idelucs(python: Path, fasta: Path, num_clusters: int, patience: int = 0) -> Cost:
    """Its whole process at its defaults, on a plain FASTA file. `patience` stops it after so many seconds."""
    with tempfile.TemporaryDirectory() as scratch:
        flags = ("--sequence_file", fasta.absolute(), "--n_clusters", num_clusters)
        alarm = f"import os, signal; signal.signal(signal.SIGALRM, lambda *_: os._exit(0)); signal.alarm({patience}); "
        return measure(python.absolute(), "-c", alarm + COMMAND, *flags, cwd=scratch)


def time_cython_counter(python: Path, lines: Path) -> float:
    """The best of five times of its 6-mer counter, on a file with one sequence a line."""
    return float(subprocess.run([python, "-c", COUNTER, lines], check=True, capture_output=True).stdout.split()[-1])


def mash_clusters(sequences: Sequences, num_clusters: int) -> list[str]:
    """Average linkage on Mash's distances, with words of 13 bases."""
    with tempfile.TemporaryDirectory() as scratch:
        write_fasta(path := Path(scratch, "in.fasta"), zip(sequences.ids, map(decode, sequences.codes), strict=True))
        done = subprocess.run(["mash", "triangle", "-i", "-k", "13", "-p", "2", path], check=True, capture_output=True)
    distances = np.zeros((len(sequences), len(sequences)))
    for row, line in enumerate(done.stdout.decode().splitlines()[1:]):
        distances[row, :row] = line.split("\t")[1:]
    return list(map(str, cut_tree(average(squareform(distances + distances.T)), num_clusters)[:, 0]))
