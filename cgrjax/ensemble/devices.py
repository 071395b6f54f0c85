"""Where the members train: the hosts, the mesh of all their devices, and how many members fit on it at a time."""

import math
import os
import re
from collections.abc import Mapping
from importlib.metadata import version
from typing import Any, NamedTuple

import jax
import numpy as np
from jax.experimental import multihost_utils
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from cgrjax.errors import DataError, require
from cgrjax.io.checkpoints import Checkpoints
from cgrjax.runtime import host_memory, is_first_host, set_host

MEMBERS, BATCH = "members", "batch"
CPU_CHUNK_BYTES = 10**9
"""A CPU trains a larger chunk no faster, so it would only take memory from other programs."""


class Footprint(NamedTuple):
    """Estimated bytes of a training run."""

    state: int = 0
    """One member's parameters, gradients and optimiser state, on each device that trains it."""
    batch: int = 0
    """One member's activations, which devices can divide among them."""
    data: int = 0
    """What all members read."""


class Layout(NamedTuple):
    mesh: Mesh
    """Members are spread along the first axis, and each one's batches along the second."""
    chunk: int
    """Members that train at a time."""


def plan_layout(num_members: int, footprint: Footprint) -> Layout:
    """Refuses a run of which not even one member fits in memory."""
    devices = np.array(jax.devices())
    limit = int(agree(np.float32(memory_limit())))
    on_cpu = jax.default_backend() == "cpu"
    sharing = jax.device_count() // jax.process_count() if on_cpu else 1  # devices that draw on one memory

    def per_member(rows: int) -> int:
        return max(sharing * (footprint.state + footprint.batch * rows // len(devices)), 1)

    # Splitting a batch adds an exchange of gradients. That pays where the activations outweigh them.
    rows = math.gcd(num_members, len(devices)) if footprint.batch > footprint.state else len(devices)
    room = limit - footprint.data
    rows = rows if per_member(rows) <= room else 1
    require(
        per_member(rows) <= room,
        f"these settings need about {(footprint.data + per_member(rows)) / 1e9:,.1f} GB of memory, and the limit "
        f"is {limit / 1e9:,.1f} GB; give fewer sequences, or choose shorter words or smaller batches",
    )
    budget = min(room // 2, CPU_CHUNK_BYTES) if on_cpu else room // 2
    each = even_chunk(math.ceil(num_members / rows), most=budget // per_member(rows))
    return Layout(Mesh(devices.reshape(rows, -1), (MEMBERS, BATCH)), rows * each)


def even_chunk(total: int, *, most: int) -> int:
    """A chunk size up to `most` that needs little padding. One more chunk costs a fifth of an item.

    >>> even_chunk(5, most=2), even_chunk(32, most=10), even_chunk(31, most=10)
    (1, 8, 8)
    """
    return min(range(1, max(min(most, total), 1) + 1), key=lambda size: math.ceil(total / size) * (size + 0.2))


def memory_limit() -> int:
    """Bytes that one accelerator has, or else the host."""
    return (jax.local_devices()[0].memory_stats() or {}).get("bytes_limit") or host_memory()


def spread(tree: Any, mesh: Mesh, *axes: str) -> Any:
    """Put arrays that every host holds on the mesh: copied to each device, or split along `axes`."""

    def put(array: np.ndarray) -> jax.Array:
        return jax.make_array_from_callback(array.shape, NamedSharding(mesh, PartitionSpec(*axes)), array.__getitem__)

    return jax.tree.map(lambda leaf: put(np.asarray(leaf)), tree)


def gather(tree: Any) -> Any:
    """Whole NumPy arrays on every host. They are copies, since the next step reuses the devices' buffers."""
    whole = multihost_utils.process_allgather(tree, tiled=True) if jax.process_count() > 1 else tree
    return jax.tree.map(np.array, whole)


def agree(tree: Any) -> Any:
    """The first host's values. Hosts that decided by their own clock or memory would fall out of step."""
    return multihost_utils.broadcast_one_to_all(tree, is_first_host()) if jax.process_count() > 1 else tree


def join_hosts(coordinator: str, *, hosts: int, host: int) -> None:
    """Train on the devices of `hosts` processes. Each calls this before JAX first computes, and then the same function.

    Args:
        coordinator: ADDRESS:PORT at which host 0 listens.
        hosts: how many processes take part.
        host: this one's number, from 0. Only host 0 writes.
    """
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


def require_same_run(checkpoints: Checkpoints) -> None:
    """Refuse hosts that would work on different things."""
    if jax.process_count() > 1:
        own = np.frombuffer(f"{checkpoints.fingerprint}{version('cgrjax'):64.64}".encode(), np.uint8)
        if (multihost_utils.process_allgather(own) != own).any():
            raise DataError("the hosts differ in their sequences, their settings or their version of cgrjax")
