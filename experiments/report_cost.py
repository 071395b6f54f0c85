"""The report's share of each command's whole process.

python experiments/report_cost.py DATA
"""

import json
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from common import fasta_path, print_table

REPEATS = 3
JOBS = [
    ("cluster", "fish_genus", ""),
    ("cluster", "dengue", ""),
    ("predict", "dengue", ""),
    ("sweep", "fish_genus", "--clusters 3 --seeds 4"),
    ("train", "cyprinid_genera", "--labels"),
    ("crossval", "cyprinid_genera", "--labels"),
    ("regions", "cyprinid_genera", "--labels"),
    ("otu", "its_yeast", "--identity 0.97"),
    ("strains", "sars2_aligned", ""),
]


def run(words: list[object], out: Path) -> tuple[float, float]:
    """Seconds of the process, and of its report with the modules that this imports."""
    command = [sys.executable, "-X", "importtime", "-m", "cgrjax", *words, "--out", out, "--force", "--quiet"]
    start = time.perf_counter()
    imports = subprocess.run(list(map(str, command)), stderr=subprocess.PIPE, text=True, check=True).stderr
    seconds = time.perf_counter() - start
    importing = sum(map(int, re.findall(r"(\d+) \|\s+\d+ \|\s+(?:cgrjax\.report|html)\b", imports))) / 1e6
    return seconds, importing + json.loads((out / "run.json").read_text())["timings"]["report"]


def cost(data: Path, scratch: Path, command: str, name: str, flags: str) -> list[object]:
    words = [command, *[scratch / "cluster"] * (command == "predict"), fasta_path(data, name), *flags.split()]
    words += [data / f"{name}.tsv"] * (flags == "--labels")
    _, *warm = (run(words, scratch / command) for _ in range(1 + REPEATS))
    whole, report = map(median, zip(*warm, strict=True))
    size = (scratch / command / "report.html").stat().st_size / 1e6
    return [f"`{command}`", name, whole, round(1000 * report), 100 * report / whole, size]


if __name__ == "__main__":
    data = Path(sys.argv[1])
    with tempfile.TemporaryDirectory() as scratch:
        header = "Command", "Set", "Run, s", "Report, ms", "Share, %", "Size, MB"
        print_table(header, (cost(data, Path(scratch), *job) for job in JOBS))
