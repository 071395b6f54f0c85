"""Many seeds trained in one vmapped, sharded step, and their vote.

`Network` takes a Flax module, a loss and views through `cgrjax.cluster` and `cgrjax.sweep`. The names load on first
use, since the methods without a network need no Flax.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from cgrjax.ensemble.losses import cluster_loss as cluster_loss
    from cgrjax.ensemble.losses import contrastive_loss as contrastive_loss
    from cgrjax.ensemble.losses import iic_loss as iic_loss
    from cgrjax.ensemble.member import Recipe as Recipe
    from cgrjax.ensemble.member import Views as Views
    from cgrjax.ensemble.networks import Heads as Heads
    from cgrjax.ensemble.pairs import Mimic as Mimic
    from cgrjax.ensemble.pairs import Network as Network
    from cgrjax.ensemble.trainer import member_seeds as member_seeds
    from cgrjax.ensemble.trainer import train as train
    from cgrjax.ensemble.vote import Grouping as Grouping

_HOMES = {
    "Grouping": "vote",
    "Heads": "networks",
    "Mimic": "pairs",
    "Network": "pairs",
    "Recipe": "member",
    "Views": "member",
    "cluster_loss": "losses",
    "contrastive_loss": "losses",
    "iic_loss": "losses",
    "member_seeds": "trainer",
    "train": "trainer",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
