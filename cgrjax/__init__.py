"""Group and identify DNA sequences.

Each command is one function here. They load on first use, so that importing the package stays quick.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from cgrjax.api.cluster import cluster as cluster
    from cgrjax.api.crossval import crossval as crossval
    from cgrjax.api.demo import demo as demo
    from cgrjax.api.features import export_features as export_features
    from cgrjax.api.hosts import join_hosts as join_hosts
    from cgrjax.api.otu import otu as otu
    from cgrjax.api.predict import predict as predict
    from cgrjax.api.regions import regions as regions
    from cgrjax.api.score import score as score
    from cgrjax.api.simulate import simulate as simulate
    from cgrjax.api.strains import strains as strains
    from cgrjax.api.sweep import sweep as sweep
    from cgrjax.api.train import train as train
    from cgrjax.errors import DataError as DataError
    from cgrjax.errors import UsageError as UsageError
    from cgrjax.io.alignment import read_alignment as read_alignment
    from cgrjax.io.sequences import read_sequences as read_sequences
    from cgrjax.runtime import use_cores as use_cores

_HOMES = {
    "DataError": "errors",
    "UsageError": "errors",
    "cluster": "api.cluster",
    "crossval": "api.crossval",
    "demo": "api.demo",
    "export_features": "api.features",
    "join_hosts": "api.hosts",
    "otu": "api.otu",
    "predict": "api.predict",
    "read_alignment": "io.alignment",
    "read_sequences": "io.sequences",
    "regions": "api.regions",
    "score": "api.score",
    "simulate": "api.simulate",
    "sweep": "api.sweep",
    "strains": "api.strains",
    "train": "api.train",
    "use_cores": "runtime",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'cgrjax' has no attribute {name!r}")
    return getattr(import_module(f"cgrjax.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
