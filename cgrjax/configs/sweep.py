"""The grid of `cgrjax sweep`."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import product
from math import prod

from cgrjax.configs.cluster import CLUSTER_METHODS, ClusterMethod
from cgrjax.errors import UsageError, require

SWEEP_METHODS = {name: method for name, method in CLUSTER_METHODS.items() if method.sweepable}
MAX_ENSEMBLES = 4096

Grid = Mapping[str, Sequence[float]]
"""{setting: values}"""


def parse_grid(words: Iterable[str]) -> dict[str, list[float]]:
    """
    >>> parse_grid(["alpha=0.5,0.7", "learning-rate=1e-3"])
    {'alpha': [0.5, 0.7], 'learning_rate': [0.001]}
    """
    grid: dict[str, list[float]] = {}
    for word in words:
        name, _, values = word.partition("=")
        try:
            grid.setdefault(name.replace("-", "_"), []).extend(map(float, values.split(",")))
        except ValueError:
            raise UsageError(f"--grid takes NAME=NUMBER,NUMBER,... such as alpha=0.5,0.7, not {word!r}") from None
    return grid


def grid_points(config: ClusterMethod, grid: Grid, num_seeds: int) -> list[ClusterMethod]:
    """The config at every combination of the grid's values, the last setting changing fastest."""
    sweepable = config.sweep_settings()
    require(sweepable, f"a sweep needs a neural method: {', '.join(SWEEP_METHODS)}")
    require(num_seeds > 0, f"--seeds must be at least 1, not {num_seeds}")
    axes = {}
    for name, values in grid.items():
        require(name in sweepable, f"{config.name} cannot sweep {name!r}, only {', '.join(sweepable)}")
        require(len(values), f"the grid has no value for {name}")
        kind = int if isinstance(getattr(type(config), name, None), int) else float
        require(kind is float or all(value % 1 == 0 for value in values), f"{name} takes whole numbers")
        axes[name] = list(dict.fromkeys(map(kind, values)))
    total = num_seeds * prod(map(len, axes.values()))
    require(total <= MAX_ENSEMBLES, f"a sweep has at most {MAX_ENSEMBLES:,} ensembles, and this one has {total:,}")
    return [config.with_settings(dict(zip(axes, point, strict=True))) for point in product(*axes.values())]
