"""Group and identify DNA sequences.

Each command is one function here. They load on first use, so that importing the package stays quick.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from cgrjax.ensemble.devices import join_hosts as join_hosts
    from cgrjax.errors import DataError as DataError
    from cgrjax.errors import UsageError as UsageError
    from cgrjax.io.sequences import read_sequences as read_sequences
    from cgrjax.jobs.classify import crossval as crossval
    from cgrjax.jobs.classify import train as train
    from cgrjax.jobs.cluster import cluster as cluster
    from cgrjax.jobs.cluster import sweep as sweep
    from cgrjax.jobs.compare import compare as compare
    from cgrjax.jobs.demo import demo as demo
    from cgrjax.jobs.export import export_features as export_features
    from cgrjax.jobs.otu import otu as otu
    from cgrjax.jobs.predict import predict as predict
    from cgrjax.jobs.regions import regions as regions
    from cgrjax.jobs.score import score as score
    from cgrjax.jobs.simulate import simulate as simulate
    from cgrjax.jobs.strains import read_alignment as read_alignment
    from cgrjax.jobs.strains import strains as strains
    from cgrjax.runtime import use_cores as use_cores

_HOMES = {
    "DataError": "errors",
    "UsageError": "errors",
    "cluster": "jobs.cluster",
    "compare": "jobs.compare",
    "crossval": "jobs.classify",
    "demo": "jobs.demo",
    "export_features": "jobs.export",
    "join_hosts": "ensemble.devices",
    "otu": "jobs.otu",
    "predict": "jobs.predict",
    "read_alignment": "jobs.strains",
    "read_sequences": "io.sequences",
    "regions": "jobs.regions",
    "score": "jobs.score",
    "simulate": "jobs.simulate",
    "sweep": "jobs.cluster",
    "strains": "jobs.strains",
    "train": "jobs.classify",
    "use_cores": "runtime",
}
_PACKAGES = ("configs", "ensemble", "estimators", "features")
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name == "__version__":
        from importlib.metadata import version

        return version("cgrjax")
    if name in _PACKAGES:
        return import_module(f"cgrjax.{name}")
    if name not in _HOMES:
        raise AttributeError(f"module 'cgrjax' has no attribute {name!r}")
    return getattr(import_module(f"cgrjax.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, *_PACKAGES, "__version__"]
