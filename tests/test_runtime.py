"""The caches of compiled code mend themselves, the limits of a container or a job hold, and Ctrl-C acts."""

import logging
import os
import signal
import subprocess
import sys
import time

import numpy as np
import pytest

from cgrjax import runtime
from cgrjax.maths.programs import stored

linux = pytest.mark.skipif(sys.platform != "linux", reason="moves the cache with XDG_CACHE_HOME")

NUMBA = """
import numba
from cgrjax.align.kernels import compile_loop

@compile_loop
def double(x):
    return 2 * x

assert double(2) == 4 and not numba.config.CACHE_DIR
print(len(double.stats.cache_hits))
"""
JAX = """
import jax
from cgrjax.runtime import cache_compilations

events = []
jax.monitoring.register_event_listener(lambda event, **_: events.append(event))
cache_compilations()
assert int(jax.jit(lambda x: 2 * x)(2)) == 4
print(events.count("/jax/compilation_cache/cache_hits"))
"""
STORED = """
import numpy as np
from cgrjax.maths.programs import stored
from cgrjax.runtime import cache_compilations

traces = []
cache_compilations()
assert stored(lambda x: traces.append(x) or 2 * x)(np.arange(3)).tolist() == [0, 2, 4]
print(1 - len(traces))
"""


@linux
@pytest.mark.parametrize(
    ("code", "files"), [(NUMBA, "numba/*/*.nbi"), (NUMBA, "numba/*/*.nbc"), (JAX, "jax/*"), (STORED, "programs/*")]
)
def test_a_cut_off_cache_file_is_replaced(code, files, tmp_path):
    (tmp_path / "program.py").write_text(code)
    environment = {name: value for name, value in os.environ.items() if "CACHE_DIR" not in name}
    environment["XDG_CACHE_HOME"] = str(tmp_path)

    def count_hits():
        done = subprocess.run(
            [sys.executable, tmp_path / "program.py"], env=environment, capture_output=True, text=True
        )
        assert done.returncode == 0 and "Warning" not in done.stderr, done.stderr
        return int(done.stdout)

    assert count_hits() == 0
    (entry,) = (tmp_path / "cgrjax").glob(files)
    entry.write_bytes(entry.read_bytes()[:40])
    assert [count_hits(), count_hits()] == [0, 1]


def test_stored_programs_are_told_apart_by_name_shape_and_type():
    for factor in (2, 3, 2):
        for values in (np.arange(3, dtype=np.int32), np.arange(4, dtype=np.int32), np.float32([0.5, 1, 2])):
            np.testing.assert_array_equal(stored(lambda x, factor=factor: factor * x, factor)(values), factor * values)


@pytest.fixture
def groups(tmp_path, monkeypatch):
    def groups(memberships, files):
        for name, content in {"self": memberships, **files}.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(content + "\n")

    monkeypatch.setattr(runtime, "MEMBERSHIPS", tmp_path / "self")
    monkeypatch.setattr(runtime, "MOUNT", tmp_path)
    monkeypatch.setattr(runtime, "_visible_cores", lambda: 64)
    monkeypatch.delenv("PJRT_NPROC", raising=False)
    runtime._core_quota.cache_clear()
    yield groups
    runtime._core_quota.cache_clear()


VERSION_1 = {"cpu,cpuacct/cpu.cfs_quota_us": "250000", "cpu,cpuacct/cpu.cfs_period_us": "100000"}


@pytest.mark.parametrize(
    ("memberships", "files"),
    [
        ("0::/", {"memory.max": "1000", "cpu.max": "250000 100000"}),
        (
            "0::/job/step",
            {"job/memory.max": "1000", "job/step/memory.max": "max", "job/cpu.max": "max 100000"}
            | {"job/step/cpu.max": "3000 1000"},
        ),
        ("4:memory:/job\n2:cpu,cpuacct:/\n0::/", {"memory/job/memory.limit_in_bytes": "1000", **VERSION_1}),
        ("4:memory:/docker/1\n2:cpu,cpuacct:/docker/1", {"memory/memory.limit_in_bytes": "1000", **VERSION_1}),
    ],
)
def test_the_limits_of_control_groups(groups, memberships, files):
    groups(memberships, files)
    assert (runtime.host_memory(), runtime.count_cores()) == (1000, 3)


def test_control_groups_without_limits(groups):
    assert not [*runtime.memory_limits(), *runtime.core_limits()]
    groups("2:cpu,cpuacct:/", VERSION_1 | {"cpu,cpuacct/cpu.cfs_quota_us": "-1"})
    assert runtime.count_cores() == 64


STUCK = """
import hashlib, signal
from cgrjax.arrays import in_threads, slices
from cgrjax.cli.main import console
from cgrjax.jobs import simulate

def kernel(*_):
    print("inside", flush=True)
    hashlib.pbkdf2_hmac("sha512", b"", b"", 2**31 - 1)  # many minutes of compiled code

signal.signal(signal.SIGINT, signal.default_int_handler)
simulate.write_table = {call}
raise SystemExit(console())
"""


@linux
@pytest.mark.parametrize("call", ["kernel", "lambda *_: in_threads('Stuck', kernel, slices(2, 1))"])
def test_ctrl_c_ends_a_kernel_and_leaves_no_unfinished_results(call, tmp_path):
    command = [sys.executable, "-c", STUCK.format(call=call), "simulate", "--out", tmp_path]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            assert "inside" in process.stdout.readline() and any(tmp_path.iterdir())
            time.sleep(0.1)
            process.send_signal(signal.SIGINT)
            assert process.wait(timeout=30) == 130
        finally:
            process.kill()
        assert process.stderr.read() == "cgrjax: interrupted\n"
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize(("terminal", "shown"), [(False, "Outer: 50% done, about 0:01:"), (True, "Outer:  50%|###")])
def test_progress_shows_the_innermost_lasting_stage(terminal, shown, monkeypatch, caplog, capsys):
    monkeypatch.setattr(runtime, "LOG_SECONDS", (0, 0))
    monkeypatch.setattr(sys.stderr, "isatty", lambda: terminal)
    caplog.set_level(logging.INFO, "cgrjax")
    with runtime.progress("Whole") as whole, runtime.progress("Outer", total=4) as outer:
        outer.update(2)
        whole.started = outer.started = time.monotonic() - 60
        deadline, text = time.monotonic() + 30, ""
        while shown not in text and time.monotonic() < deadline:
            assert list(runtime.progress("Brief", "ab")) == ["a", "b"]
            text += capsys.readouterr().err + caplog.text
            time.sleep(0.01)
    assert shown in text and text.count("Brief") <= terminal
