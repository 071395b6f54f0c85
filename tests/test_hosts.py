"""Devices, hosts and checkpoints. The hosts are real processes on the loopback interface."""

import os
import shutil
import socket
import subprocess
import sys
import time
from functools import partial

import jax
import numpy as np
import pytest
from conftest import read_tsv
from jax.experimental import multihost_utils
from test_recipes import SMALL_DELUCS

from cgrjax import runtime
from cgrjax.ensemble.devices import Footprint, agree, join_hosts, own_gpus, plan_layout
from cgrjax.ensemble.member import Recipe, Views
from cgrjax.ensemble.networks import DropoutMLP, TwinHeadCNN
from cgrjax.ensemble.pairs import PairLoss, adam
from cgrjax.ensemble.trainer import member_seeds, train
from cgrjax.io.checkpoints import Checkpoints
from cgrjax.jobs.cluster.published import delucs_loss
from cgrjax.sequences import encode


@pytest.fixture
def start():
    """Start the command in a process with one device."""
    processes = []

    def start(*words):
        command, env = [sys.executable, "-m", "cgrjax", *map(str, words)], os.environ | {"JAX_NUM_CPU_DEVICES": "1"}
        processes.append(
            subprocess.Popen(command, env=env, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
        )
        return processes[-1]

    yield start
    for process in processes:
        process.kill()
        process.communicate()


def clusters(folder):
    return [row["cluster"] for row in read_tsv(folder / "assignments.tsv")]


def test_a_killed_run_resumes_on_other_devices_and_on_two_hosts(start, run, fasta, tmp_path):
    words = ["cluster", fasta, "--clusters", 3, "--method", "delucs", *SMALL_DELUCS.split()]
    process = start(*words, "--out", tmp_path / "killed", "--checkpoint-every", 0)
    while not any(tmp_path.glob("killed/checkpoints-*/member-2")):
        assert process.poll() is None
        time.sleep(0.005)
    process.kill()
    process.wait()
    assert not (tmp_path / "killed" / "assignments.tsv").exists()
    shutil.copytree(tmp_path / "killed", tmp_path / "host0")

    with socket.create_server(("127.0.0.1", 0)) as probe:
        joined = [*words, "--coordinator", f"127.0.0.1:{probe.getsockname()[1]}", "--hosts", 2, "--checkpoint-every", 1]
    hosts = [start(*joined, "--host", host, "--out", tmp_path / f"host{host}") for host in range(2)]
    status, _, log = run(*words, "--out", tmp_path / "killed")
    assert status == 0 and "Resuming" in log
    assert run(*words, "--out", tmp_path / "whole")[0] == 0
    first, second = (host.communicate(timeout=600)[0] for host in hosts)
    assert [host.returncode for host in hosts] == [0, 0], first + second
    assert "Resuming" in second and "Results are in" in first and "Results are in" not in second
    assert (tmp_path / "host0" / "run.json").read_text().count('"cpu:') == 2
    assert not (tmp_path / "host1").exists() and not any(tmp_path.glob("*/checkpoints-*"))
    assert clusters(tmp_path / "killed") == clusters(tmp_path / "host0") == clusters(tmp_path / "whole")


@pytest.mark.parametrize(
    "flags", ["--hosts 2", "--coordinator 127.0.0.1", "--coordinator 127.0.0.1:1 --hosts 2 --host 2"]
)
def test_incomplete_host_flags_are_refused(flags, run, fasta, tmp_path):
    status, _, error = run("cluster", fasta, "--out", tmp_path / "out", *flags.split())
    assert status == 2 and "--" in error


@pytest.mark.parametrize(("host", "index"), [(0, 1), (1, 0)])
def test_the_host_that_the_user_numbered_first_writes_and_decides(host, index, monkeypatch):
    """On a TPU pod, JAX's index is another."""
    monkeypatch.setattr(runtime, "_host", None)
    monkeypatch.setattr(jax.config, "update", lambda *_: None)
    monkeypatch.setattr(jax.distributed, "initialize", lambda *_, **__: None)
    monkeypatch.setattr(jax.distributed, "is_initialized", lambda: True)
    monkeypatch.setattr(jax, "process_index", lambda: index)
    monkeypatch.setattr(jax, "process_count", lambda: 2)
    monkeypatch.setattr(multihost_utils, "broadcast_one_to_all", lambda _, is_source: is_source)
    join_hosts("127.0.0.1:7000", hosts=2, host=host)
    assert runtime.is_first_host() == agree(0) == (host == 0)


@pytest.mark.parametrize(
    ("changes", "gpus"),
    [
        ({}, [2, 3]),
        ({"SLURM_STEP_TASKS_PER_NODE": "1,4(x2),2", "SLURM_NODEID": "2"}, [1]),
        ({"SLURM_STEP_TASKS_PER_NODE": "1(x2)", "SLURM_LOCALID": "0"}, None),
        ({"SLURM_STEP_TASKS_PER_NODE": ""}, None),
        ({"CUDA_VISIBLE_DEVICES": "3"}, None),
        ({"SLURM_GPUS_PER_TASK": "4"}, None),
        ({"JAX_LOCAL_DEVICE_IDS": "0"}, None),
    ],
)
def test_slurm_tasks_divide_the_gpus_of_their_node(changes, gpus):
    slurm = {"SLURM_STEP_TASKS_PER_NODE": "2(x2)", "SLURM_NODEID": "1", "SLURM_LOCALID": "1"}
    assert own_gpus(slurm | {"CUDA_VISIBLE_DEVICES": "4,5,6,7"} | changes) == gpus


def draw_views(key, data, settings, step):
    return Views(data, data[::-1] * (step + 1) / 9)


def test_members_resume_from_different_steps_with_their_curves(tmp_path):
    recipe, data = Recipe(DropoutMLP(2), draw_views, PairLoss(delucs_loss), adam), np.float32(np.eye(6))
    settings, history = {"learning_rate": np.float32([0.1] * 3), "balance": np.float32([1, 2, 3])}, {}

    def train_from(saved):
        checkpoints = Checkpoints(tmp_path, {}, [], every=0)
        for name, content in saved.items():
            checkpoints.write(name, content)
        checkpoints.write = lambda name, content: history.setdefault(name, []).append(content)
        return train(recipe, member_seeds(0, 3), data, settings, steps=16, checkpoints=checkpoints)

    whole = train_from({})
    resumed = train_from({"member-0": history["member-0"][-1], "member-1": history.pop("member-1")[3]})
    assert len(history["member-1"]) == 12
    np.testing.assert_allclose(resumed.losses, whole.losses, rtol=1e-5)
    jax.tree.map(partial(np.testing.assert_allclose, atol=1e-4), resumed.variables, whole.variables)


def test_checkpoints_of_other_runs_and_damaged_ones_are_not_used(tmp_path):
    def opened(seed, letters):
        return Checkpoints(tmp_path, {"seed": seed}, [encode(letters)], every=0)

    own = opened(0, "ACGT")
    own.write("member-0", b"state")
    for other in opened(1, "ACGT"), opened(0, "ACGA"):
        assert other.read("member-0") == b""
        other.discard()
    assert own.read("member-0") == b"state"
    (own.path / "member-0").write_bytes((own.path / "member-0").read_bytes()[:-1])
    assert own.read("member-0") == b""


def test_a_batch_split_over_devices_trains_like_a_whole_one():
    network, images = (
        TwinHeadCNN(2, channels=2, width=4, embedding_size=2),
        np.random.default_rng(0).normal(size=(5, 32, 32)),
    )
    recipe = Recipe(network, draw_views, PairLoss(delucs_loss), adam)
    given = recipe, member_seeds(0, 1), np.float32(images), {"learning_rate": np.float32([0.01]), "balance": np.ones(1)}
    assert plan_layout(1, Footprint(batch=1)).mesh.shape["batch"] == jax.device_count() > 1
    whole, split = train(*given, steps=4), train(*given, steps=4, footprint=Footprint(batch=1))
    np.testing.assert_allclose(split.losses, whole.losses, atol=1e-6)
    jax.tree.map(partial(np.testing.assert_allclose, atol=1e-4), split.variables["running"], whole.variables["running"])
