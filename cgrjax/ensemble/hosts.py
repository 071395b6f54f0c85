"""Long and large runs: several hosts that train together, and checkpoints."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

import numpy as np

from cgrjax.errors import DataError, require
from cgrjax.io.checkpoints import CheckpointFolder, fingerprint
from cgrjax.io.run import Run
from cgrjax.runtime import set_host
from cgrjax.sequences import Codes


def join_hosts(coordinator: str, *, hosts: int, host: int) -> None:
    """Train on the devices of `hosts` processes. Each calls this before JAX first computes, and then the same function.

    Args:
        coordinator: ADDRESS:PORT at which host 0 listens.
        hosts: how many processes take part.
        host: this one's number, from 0. Only host 0 writes.
    """
    import jax

    address, _, port = coordinator.rpartition(":")
    require(address and port.isdecimal() and 0 < int(port) < 2**16, f"--coordinator is ADDRESS:PORT, not {coordinator}")
    require(0 <= host < hosts, f"--host must be from 0 to one less than --hosts, not {host} of {hosts}")
    jax.config.update("jax_enable_preemption_service", False)  # it would swallow a scheduler's SIGTERM
    jax.distributed.initialize(
        coordinator,
        hosts,
        host,
        local_device_ids=own_gpus(os.environ),
        cluster_detection_method="deactivate",
        coordinator_bind_address=coordinator,
    )
    set_host(host)


def own_gpus(environment: Mapping[str, str]) -> list[int] | None:
    """This task's equal share of the GPUs that Slurm shows to all tasks of a node, or None to take all that it sees."""
    if "JAX_LOCAL_DEVICE_IDS" in environment or "SLURM_GPUS_PER_TASK" in environment:
        return None
    # "2(x3),1" stands for three nodes with two tasks each, and one node with one.
    runs = re.findall(r"(\d+)(?:\(x(\d+)\))?", environment.get("SLURM_STEP_TASKS_PER_NODE", ""))
    tasks_of_nodes = [int(tasks) for tasks, nodes in runs for _ in range(int(nodes or 1))]
    if not tasks_of_nodes:
        return None
    tasks = tasks_of_nodes[int(environment["SLURM_NODEID"])]
    share = len(environment.get("CUDA_VISIBLE_DEVICES", "").split(",")) // tasks
    if tasks == 1 or share == 0:
        return None
    first = share * int(environment["SLURM_LOCALID"])
    return list(range(first, first + share))


@contextmanager
def resumable(run: Run, sequences: Sequence[Codes], *, every: float) -> Iterator[None]:
    """Training inside saves checkpoints in the run's folder and resumes from them. Success removes them."""
    import jax

    from cgrjax.ensemble.checkpoint import checkpointing

    require(every >= 0, f"--checkpoint-every must be 0 or more seconds, not {every}")
    if jax.process_count() > 1:
        from jax.experimental.multihost_utils import process_allgather

        own = np.frombuffer(fingerprint(run.settings, sequences).encode(), np.uint8)
        if (process_allgather(own) != own).any():
            raise DataError("the hosts differ in their sequences, their settings or their version of cgrjax")
    folder = CheckpointFolder(run.out, run.settings, sequences) if run.out else None
    with checkpointing(folder, every=every):
        yield
    if folder:
        folder.discard()
