"""Names for NumPy arrays, and work that is cut into parts to bound its memory or to share it among the cores."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from cgrjax.runtime import count_cores, progress

Floats = NDArray[np.floating]
Ints = NDArray[np.intp]

Arrays = dict[str, NDArray[Any]]
Items = TypeVar("Items", bound=Sequence[Any] | NDArray[Any])
Part = TypeVar("Part")
Result = TypeVar("Result")


def slices(total: int, size: int) -> list[slice]:
    """At least one, even of nothing, so that the parts' results can always be joined."""
    return [slice(start, start + size) for start in range(0, max(total, 1), size)]


def chunks(items: Items, size: int) -> list[Items]:
    """
    >>> chunks("GATTACA", 3)
    ['GAT', 'TAC', 'A']
    """
    return [items[part] for part in slices(len(items), size)]  # type: ignore[misc]


def in_threads(what: str, work: Callable[[Part], Result], parts: Sequence[Part]) -> list[Result]:
    """The result of each part. `what` names the progress bar."""
    if len(parts) == 1:
        return [work(part) for part in progress(what, parts)]
    with ThreadPoolExecutor(count_cores()) as pool:
        return list(progress(what, pool.map(work, parts), total=len(parts), unit=" parts"))


def one_ahead(work: Callable[[Part], Result], parts: Sequence[Part]) -> Iterator[Result]:
    """The result of each part. A thread works on the next while the caller uses one.

    >>> list(one_ahead(abs, [-1, 2, -3]))
    [1, 2, 3]
    """
    with ThreadPoolExecutor(1) as pool:
        pending = pool.submit(work, parts[0])
        for part in parts[1:]:
            done = pending.result()
            pending = pool.submit(work, part)
            yield done
        yield pending.result()
