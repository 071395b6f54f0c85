"""A kill, Ctrl-C or too little memory leaves earlier results whole."""

import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import cgrjax
from cgrjax.cli.main import COMMANDS
from cgrjax.configs.classify import Regions
from cgrjax.configs.simulate import Outbreak
from cgrjax.io.run import Run
from cgrjax.jobs import simulate

posix = pytest.mark.skipif(sys.platform != "linux", reason="uses signals and resource limits")


def visible(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if not path.name.startswith(".")}


def run_after(setup, *words):
    code = f"{setup}\nfrom cgrjax.cli.main import console\nraise SystemExit(console())"
    return subprocess.run([sys.executable, "-c", code, *map(str, words)], capture_output=True, text=True)


@pytest.fixture
def earlier(tmp_path):
    cgrjax.simulate(out=tmp_path / "out")
    return tmp_path / "out", visible(tmp_path / "out")


@posix
@pytest.mark.parametrize(("name", "status"), [("SIGKILL", -9), ("SIGINT", 130)])
def test_a_signal_between_two_files(earlier, name, status):
    (out, before), module = earlier, simulate.__name__
    setup = f"import signal, {module} as m; signal.signal(2, signal.default_int_handler)\n"
    setup += f"m.write_table = lambda *_: signal.raise_signal({getattr(signal, name).value})"
    done = run_after(setup, "simulate", "--seed", 1, "--out", out, "--force")
    assert done.returncode == status and "Traceback" not in done.stderr and visible(out) == before


@posix
def test_a_disk_that_fills_up(earlier):
    out, before = earlier
    setup = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))"
    done = run_after(setup, "simulate", "--seed", 1, "--out", out, "--force")
    assert (done.returncode, done.stderr) == (1, f"cgrjax: {out}/sequences.fasta: File too large\n")
    assert visible(out) == before and len(os.listdir(out)) == len(before)  # noqa: PTH208


def test_ctrl_c_while_files_are_moved_does_not_mix_two_runs(earlier, run, monkeypatch):
    (out, before), replace, interrupts = earlier, Path.replace, [KeyboardInterrupt]

    def interrupted(*paths):
        replace(*paths)
        if interrupts:
            raise interrupts.pop()

    monkeypatch.setattr(Path, "replace", interrupted)
    assert run("simulate", "--seed", 1, "--out", out, "--force")[0] == 130
    assert all(content != before[name] for name, content in visible(out).items())
    assert json.loads((out / "run.json").read_text())["seed"] == 1


def test_force_spares_the_files_of_another_command(earlier, run):
    out, before = earlier
    assert run("features", out / "sequences.fasta", "--k", 1, "--out", out, "--force")[0] == 0
    assert visible(out)["labels.tsv"] == before["labels.tsv"]


def test_force_spares_an_input_that_bears_a_results_name(run, fasta, tmp_path, monkeypatch):
    monkeypatch.setattr("cgrjax.jobs.otu.job.fit", None)  # the work must not start
    (out := tmp_path / "out").mkdir()
    fasta.replace(out / "centroids.fasta")
    (tmp_path / "link").symlink_to(out)
    before = visible(out)
    for given in (out / "centroids.fasta", tmp_path / "link/centroids.fasta", out):
        status, _, error = run("otu", given, "--identity", 0.9, "--out", out, "--force")
        assert status == 1 and "centroids.fasta is an input" in error and visible(out) == before
    with pytest.raises(cgrjax.DataError, match="is an input"):
        cgrjax.otu(cgrjax.read_sequences(out), 0.9, out=out, force=True)


@posix
def test_force_spares_a_file_on_standard_input(fasta, tmp_path):
    before = fasta.replace(tmp_path / "centroids.fasta").read_bytes()
    with (tmp_path / "centroids.fasta").open() as stream:
        words = ["otu", "-", "--identity", "0.9", "--out", tmp_path, "--force"]
        done = subprocess.run([sys.executable, "-m", "cgrjax", *words], stdin=stream, capture_output=True)
    assert done.returncode == 1 and (tmp_path / "centroids.fasta").read_bytes() == before


@pytest.mark.parametrize("name", ["assignments.tsv", "strains.tsv"])
def test_force_spares_a_table_of_labels(name, tmp_path):
    (table := tmp_path / name).write_text("id\tlabel\ngenome1\tx\n")
    with pytest.raises(cgrjax.DataError, match=f"{name} is an input"):
        cgrjax.strains(cgrjax.simulate(Outbreak((9, 9), 500)).sequences, labels=table, out=tmp_path, force=True)
    assert visible(tmp_path) == {name: b"id\tlabel\ngenome1\tx\n"}


def test_force_spares_a_file_that_a_setting_names(tmp_path):
    (table := tmp_path / "ranking.tsv").write_text("mine")
    run = Run("regions", tmp_path, force=True, regions=Regions(table=str(table)))
    with pytest.raises(cgrjax.DataError, match="is an input"), run.saving() as folder:
        (folder / "ranking.tsv").write_text("new")
    assert table.read_text() == "mine"


def test_an_earlier_result_that_was_read_is_refused_at_once_or_stays(tmp_path):
    with Run("cluster", tmp_path, force=False).saving() as folder:
        (folder / "clusters").mkdir()
        for name in ("clusters/1.fasta", "clusters/2.tsv", "clusters/3.fasta", "levels.tsv"):
            (folder / name).write_text("old")
    run = Run("cluster", tmp_path, force=True)
    with pytest.raises(cgrjax.DataError, match="is an input"):
        run.has_read([], tmp_path / "levels.tsv")
    run.has_read([tmp_path / "clusters/1.fasta"], tmp_path / "clusters/2.tsv")
    with run.saving():
        assert len(visible(tmp_path / "clusters")) == 3
    assert visible(tmp_path / "clusters").keys() == {"1.fasta", "2.tsv"}


@pytest.mark.parametrize("kind", ["tree", None, ["otu"], "cluster", "strains", "train"])
def test_a_model_of_an_unknown_or_wrong_kind(kind, run, tmp_path):
    model = shutil.copytree(Path(__file__).parent / "data/otu_model", tmp_path / "model")
    description = json.loads((model / "model.json").read_text())
    (model / "model.json").write_text(json.dumps(description | {"kind": kind}))
    status, _, error = run("predict", model, model / "queries.fasta", "--out", tmp_path / "out", "--quiet")
    assert status == 1 and error.count("\n") == 1 and "model" in error


@posix
def test_input_past_the_limit_is_refused_under_a_memory_cap(tmp_path):
    import gzip

    record = gzip.compress(b"\n" + b"ACGT" * 2_500_000 + b"\n")
    (tmp_path / "large.fa.gz").write_bytes(b"".join(gzip.compress(b">s%d" % n) + record for n in range(200)))
    setup = "import resource; resource.setrlimit(resource.RLIMIT_AS, (2 * 10**9,) * 2)"
    done = run_after(setup, "cluster", tmp_path / "large.fa.gz", "--threads", 1, "--out", tmp_path / "out")
    assert done.returncode == 1 and done.stderr.count("\n") == 1 and "limit of 0.50 billion bases" in done.stderr


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_has_help(run, command):
    status, out, _ = run(command, "--help")
    assert status == 0 and "--quiet" in out


FLAGS = {
    "cluster": [],
    "sweep": ["--clusters", 2, "--seeds", 2],
    "train": ["--labels-from", "header"],
    "crossval": ["--labels-from", "header"],
    "regions": ["--labels-from", "header"],
    "otu": ["--identity", 0.97, "--molecule", "dna"],
    "strains": [],
    "features": [],
}


@pytest.mark.parametrize("command", FLAGS)
@pytest.mark.parametrize(
    "content",
    [None, b"", b"\x89PNG\0\0", b"\x1f\x8b\x08\0", b">a x\nACGT\n>a y\nACGT\n", b">p x\n" + b"MKLEEQFILPW" * 9],
)
def test_every_command_refuses_a_bad_file_in_one_line(run, tmp_path, command, content):
    if content is not None:
        (tmp_path / "bad.fa").write_bytes(content)
    status, _, err = run(command, tmp_path / "bad.fa", *FLAGS[command], "--out", tmp_path / "out")
    assert status == 1 and err.count("\n") == 1 and "bad.fa" in err and not (tmp_path / "out").exists()


def test_one_thread_leaves_one_device_and_one_thread_in_each_pool(fasta, tmp_path):
    code = f"""
import os
os.environ.pop("JAX_NUM_CPU_DEVICES", None), os.environ.pop("XLA_FLAGS", None)
from cgrjax.cli.main import main
assert main(["cluster", {str(fasta)!r}, "--method", "graph", "--threads", "1", "--out", {str(tmp_path / "out")!r}]) == 0
import jax, threadpoolctl
print(len(jax.devices("cpu")), {{pool["num_threads"] for pool in threadpoolctl.threadpool_info()}})
"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True).endswith("1 {1}\n")
