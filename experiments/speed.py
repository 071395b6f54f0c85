"""cgrjax beside iDeLUCS, on the same cores in one run: whole processes, and the 6-mer counters.

python experiments/speed.py DATA [--peer PYTHON] [--sets NAME...]
"""

import os
import tempfile
import timeit
from pathlib import Path

import numpy as np
import tyro
from common import CGRJAX, load_set, measure, print_table
from peers import measure_idelucs, time_cython_counter

import cgrjax
from cgrjax.io.text import write_fasta
from cgrjax.sequences import decode


def time_commands(data: Path, name: str, peer: Path | None, scratch: Path) -> list[object]:
    sequences, labels = load_set(data, name)
    write_fasta(fasta := scratch / f"{name}.fasta", zip(sequences.ids, map(decode, sequences.codes), strict=True))
    command = (*CGRJAX, "cluster", fasta, "--clusters", len(set(labels)), "--out", scratch / "run", "--force")
    own_cache = os.environ | {"XDG_CACHE_HOME": str(scratch / name)}
    cold, *warm = (measure(*command, env=own_cache) for _ in range(4))
    seconds, memory = np.median(warm, axis=0).tolist()
    row = [name, cold.seconds, seconds, max(memory, cold.gigabytes)]
    if peer:
        theirs = measure_idelucs(peer, fasta, len(set(labels)))
        row += [theirs.seconds, theirs.gigabytes, theirs.seconds / cold.seconds, theirs.seconds / seconds]
    return row


def count_with_numpy(codes: np.ndarray, k: int = 6) -> np.ndarray:
    words, ambiguous = np.zeros(len(codes) - k + 1, np.uint16), np.zeros(len(codes) - k + 1, bool)
    for offset in range(k):
        letters = codes[offset : offset + len(words)]
        words, ambiguous = words << 2 | letters, ambiguous | (letters > 3)
    return np.bincount(words[~ambiguous], minlength=4**k)


def time_counters(peer: Path | None, scratch: Path) -> list[list[object]]:
    """On 2,000 random sequences whose lengths spread evenly over the scales from 1 to 300 kb."""
    from cgrjax.features import fcgr, map_sequences

    rng = np.random.default_rng(0)
    sequences = [rng.integers(4, size=int(n), dtype=np.uint8) for n in 1000 * 300 ** rng.random(2000)]
    counters = {
        "cgrjax": lambda: map_sequences(fcgr, sequences, k=6, span=6),
        "NumPy bincount": lambda: np.stack([count_with_numpy(codes) for codes in sequences]),
    }
    seconds = {name: min(timeit.repeat(counter, number=1, repeat=5)) for name, counter in counters.items()}
    if peer:
        (lines := scratch / "lines.txt").write_text("\n".join(map(decode, sequences)))
        seconds["iDeLUCS's Cython"] = time_cython_counter(peer, lines)
    megabases = sum(map(len, sequences)) / 1e6
    return [[name, megabases / time, time / seconds["cgrjax"]] for name, time in seconds.items()]


def main(data: Path, /, peer: Path | None = None, sets: tuple[str, ...] = ("fish_genus", "fish_family")) -> None:
    """`peer` is the Python of an environment with iDeLUCS."""
    cgrjax.use_cores()
    with tempfile.TemporaryDirectory() as name:
        header = ["set", "first run, s", "later runs, s", "GB"]
        header += ["iDeLUCS, s", "its GB", "ratio, first", "ratio, later"] * bool(peer)
        print_table(header, (time_commands(data, s, peer, Path(name)) for s in sets), digits=2)
        print()
        print_table(["6-mer counter", "Mbp/s", "cgrjax is faster by"], time_counters(peer, Path(name)))


if __name__ == "__main__":
    tyro.cli(main)
