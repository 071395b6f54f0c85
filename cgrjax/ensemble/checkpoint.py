"""Each member is saved on its own, so a run resumes on any number of devices and in chunks of any size."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from itertools import count
from typing import Any, Protocol

import numpy as np
from safetensors.numpy import load, save

from cgrjax.ensemble.layout import agree

Record = dict[str, Any]
"""Nested arrays of one member or of several: variables, losses, snapshots, and the optimiser's state until the end."""


class Store(Protocol):
    def read(self, name: str) -> bytes:
        """What was written under `name`, or nothing."""

    def write(self, name: str, content: bytes) -> None: ...


@dataclass
class Checkpoints:
    store: Store | None = None
    every: float = float("inf")
    """Seconds between checkpoints. A shorter run writes none."""
    started: float = field(default_factory=time.monotonic)
    written: float = field(default_factory=time.monotonic)
    names: Iterator[str] = field(default_factory=lambda: map("member-{}".format, count()))
    """A name for each member, in the order in which the run asks for them."""

    def due(self, *, finished: bool) -> bool:
        return bool(agree(time.monotonic() - (self.started if finished else self.written) >= self.every))

    def read(self, name: str) -> Record:
        """The first host's record of a member, or an empty one."""
        from flax.traverse_util import unflatten_dict  # methods without a network need no Flax

        content = np.frombuffer(b"" if self.store is None else self.store.read(name), np.uint8)
        size = int(agree(len(content)))
        return unflatten_dict(load(agree(np.resize(content, size)).tobytes()), sep="/") if size else {}

    def write(self, name: str, record: Record) -> None:
        from flax.traverse_util import flatten_dict

        if self.store is not None:
            self.store.write(name, save({key: np.array(x) for key, x in flatten_dict(record, sep="/").items()}))
        self.written = time.monotonic()


_current: ContextVar[Checkpoints | None] = ContextVar("checkpoints", default=None)


@contextmanager
def checkpointing(store: Store | None, *, every: float) -> Iterator[None]:
    """All training inside resumes from `store` and saves to it. The methods need not know."""
    token = _current.set(Checkpoints(store, every))
    try:
        yield
    finally:
        _current.reset(token)


def current_checkpoints() -> Checkpoints:
    return _current.get() or Checkpoints()
