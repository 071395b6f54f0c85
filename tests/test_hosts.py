"""Real processes: two that train together, and one that is killed."""

import logging
import os
import socket
import subprocess
import sys
import time

import numpy as np
import pytest
from conftest import read_tsv
from test_recipes import SMALL_DELUCS

from cgrjax.ensemble import clock
from cgrjax.ensemble.checkpoint import checkpointing
from cgrjax.ensemble.member import Recipe, Views
from cgrjax.ensemble.trainer import apply_members, member_seeds, snapshot_steps, train
from cgrjax.io.checkpoints import CheckpointFolder
from cgrjax.maths.networks import TwinHeadMLP
from cgrjax.methods.delucs import loss, optimiser
from cgrjax.sequences import encode


@pytest.fixture
def start():
    """Start the command on so many CPU devices."""
    processes = []

    def start(*words, devices):
        command, env = [sys.executable, "-m", "cgrjax", *map(str, words)], {"JAX_NUM_CPU_DEVICES": str(devices)}
        processes.append(subprocess.Popen(command, env=os.environ | env, stdout=subprocess.PIPE, text=True))
        return processes[-1]

    yield start
    for process in processes:
        process.kill()
        process.communicate()


def assert_same_assignments(first, second):
    ours, theirs = (read_tsv(folder / "assignments.tsv") for folder in (first, second))
    assert [row["cluster"] for row in ours] == [row["cluster"] for row in theirs]
    np.testing.assert_allclose(*([float(row["confidence"]) for row in rows] for rows in (ours, theirs)), atol=0.01)


def test_two_hosts_give_one_hosts_result_and_only_the_first_writes(start, run, fasta, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        address = f"127.0.0.1:{probe.getsockname()[1]}"
    words = ["cluster", fasta, "--clusters", 3, "--method", "delucs", *SMALL_DELUCS.split()]
    joined = [*words, "--coordinator", address, "--hosts", 2, "--checkpoint-every", 1]
    hosts = [start(*joined, "--host", host, "--out", tmp_path / f"host{host}", devices=1) for host in range(2)]
    assert run(*words, "--out", tmp_path / "alone")[0] == 0
    outputs = [host.communicate(timeout=600)[0] for host in hosts]
    assert [host.returncode for host in hosts] == [0, 0]
    assert "Results are in" in outputs[0] and "Results" not in outputs[1] and not (tmp_path / "host1").exists()
    assert (tmp_path / "host0" / "run.json").read_text().count('"cpu:') == 2
    assert_same_assignments(tmp_path / "host0", tmp_path / "alone")


@pytest.mark.parametrize(
    "flags", ["--hosts 2", "--coordinator 127.0.0.1", "--coordinator 127.0.0.1:1 --hosts 2 --host 2"]
)
def test_incomplete_host_flags_are_refused(flags, run, fasta, tmp_path):
    status, _, error = run("cluster", fasta, "--out", tmp_path / "out", *flags.split())
    assert status == 2 and "--" in error


def test_a_killed_run_resumes_to_the_same_result_on_other_devices(start, run, fasta, tmp_path):
    flags = f"--clusters 3 --method delucs {SMALL_DELUCS}"
    words, out = ["cluster", fasta, *flags.split()], tmp_path / "out"
    process = start(*words, "--out", out, "--checkpoint-every", 0, devices=1)
    while not any(out.glob("checkpoints-*/member-2")):
        assert process.poll() is None
        time.sleep(0.005)
    process.kill()
    process.wait()
    assert not (out / "assignments.tsv").exists()
    status, _, log = run(*words, "--out", out)
    assert status == 0 and "Resuming" in log and not any(out.glob("checkpoints-*"))
    assert run(*words, "--out", tmp_path / "whole")[0] == 0
    assert_same_assignments(out, tmp_path / "whole")


def draw_views(key, data, settings, step):
    return Views(data, data[::-1] * step / 9)


def test_members_resume_from_different_steps_with_their_curves_and_snapshots():
    recipe, data = Recipe(TwinHeadMLP(2, width=4), draw_views, loss, optimiser), np.float32(np.eye(6))
    settings, history = {"learning_rate": np.float32([0.1] * 3), "balance": np.float32([1, 2, 3])}, {}

    class Store(dict):
        def read(self, name):
            return self.get(name, b"")

        def write(self, name, content):
            history.setdefault(name, []).append(content)

    def train_from(saved):
        with checkpointing(Store(saved), every=0):
            return train(recipe, member_seeds(0, 3), data, settings, steps=16, watch=data)

    whole = train_from({})
    assert whole.snapshots.shape == (3, len(snapshot_steps(16)), 6, 2)
    np.testing.assert_allclose(
        whole.snapshots[:, -1], apply_members(recipe.network, whole.variables, data).logits, 1e-5
    )
    saved = {"member-0": history["member-0"][-1], "member-1": history.pop("member-1")[3]}
    resumed = train_from(saved)
    assert len(history["member-1"]) == 12
    np.testing.assert_allclose(resumed.losses, whole.losses, rtol=1e-5)
    np.testing.assert_allclose(resumed.snapshots, whole.snapshots, atol=1e-5)


def test_checkpoints_of_other_runs_and_damaged_ones_are_not_used(tmp_path):
    folder = CheckpointFolder(tmp_path, {"seed": 0}, [encode("ACGT")])
    folder.write("member-0", b"state")
    for other in [({"seed": 1}, [encode("ACGT")]), ({"seed": 0}, [encode("ACGA")])]:
        assert CheckpointFolder(tmp_path, *other).read("member-0") == b""
        CheckpointFolder(tmp_path, *other).discard()
    assert folder.read("member-0") == b"state"
    (folder.path / "member-0").write_bytes((folder.path / "member-0").read_bytes()[:-1])
    assert folder.read("member-0") == b""


def test_a_long_run_logs_the_time_left(monkeypatch):
    now, lines = [0], []
    monkeypatch.setattr(clock, "monotonic", lambda: now[0])
    monkeypatch.setattr(logging.getLogger("cgrjax"), "info", lines.append)
    timer = clock.Clock(total=100)
    for now[0] in (30, 60):
        timer.tick(10)
    assert lines == ["Training: 20% done, about 0:04:00 left."]
