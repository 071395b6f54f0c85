"""A network that learns from pairs of views of each sequence: a user's own, or a published one.

The views are drawn once, and the pairs are shuffled for each epoch.
"""

import inspect
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from numbers import Real
from typing import Any, Self

import jax
import jax.numpy as jnp
import numpy as np
import optax
from flax import linen as nn
from jax import Array
from numpy.typing import NDArray
from scipy.special import softmax

from cgrjax.arrays import Arrays, Floats, chunks
from cgrjax.configs.cluster import ClusterMethod
from cgrjax.ensemble.devices import Footprint, plan_layout
from cgrjax.ensemble.member import Recipe, Views
from cgrjax.ensemble.networks import Heads, as_heads
from cgrjax.ensemble.trainer import Plan, Trained, Trial, apply_members, member_seeds, take
from cgrjax.ensemble.vote import Grouping, Networks, match_members, soft_vote
from cgrjax.errors import DataError, require
from cgrjax.features.augment import fragment, mutate, obscure, standardise
from cgrjax.features.batching import map_sequences
from cgrjax.maths.devices import pad_rows
from cgrjax.maths.groups import one_hot
from cgrjax.maths.points import kmeans, unit_rows
from cgrjax.sequences import Codes

SHUFFLE_ROUNDS = 32
VIEW_STREAM = 2**31
"""Folded into the seed. No member has this index, so none shares the views' randomness."""
LEARNING_RATE = 1e-3
RESERVED = {"seed", "trial", "epoch_steps", "setting", "kind", "member", "clusters", "loss", "stability"}
"""Names that the trainer, or the table of a sweep, gives a meaning."""

Settings = Mapping[str, Any]
"""One member's settings as arrays, with its "seed" [2], its "trial" and the "epoch_steps"."""
View = Callable[[Array, Array], Array]
"""(key, codes [length]) gives a changed copy [length]."""
Values = NDArray[np.float32]
"""[n, views, ...]"""


@dataclass(frozen=True)
class Mimic:
    """A view of a sequence, with these changes. By default it has none."""

    transition: float = 0.0
    """For each site."""
    transversion: float = 0.0
    """For each site."""
    obscured: int = 0
    """Random positions that become N."""
    share: float = 1.0
    """The share of the sequence that is kept, as one fragment."""

    def __call__(self, key: Array, codes: Array) -> Array:
        if self.share < 1:
            codes = fragment(key, codes, self.share)
        if self.transition or self.transversion:
            codes = mutate(jax.random.fold_in(key, 1), codes, self.transition, self.transversion)
        if self.obscured:
            codes = obscure(jax.random.fold_in(key, 2), codes, self.obscured)
        return codes


def adam(settings: Settings) -> optax.GradientTransformation:
    return optax.adam(settings["learning_rate"])


def standardise_by_first_view(values: Values) -> Values:
    """Each number gets mean 0 and standard deviation 1 over the sequences."""
    return standardise(values, values[:, :1], axis=0)


def average_probabilities(networks: Networks, seed: int) -> Grouping:
    return Grouping.most_voted(soft_vote(networks.probabilities, match_members(networks.probabilities)))


@dataclass(frozen=True, kw_only=True)
class Network(ClusterMethod):
    """A neural method, for `method=` of `cgrjax.cluster` and `cgrjax.sweep`."""

    name = "network"

    module: nn.Module
    """(inputs [batch, ...], training=False) gives `Heads`, or only an embedding, which k-means then cuts."""
    feature: Callable[[Array], Array]
    """Makes the module's input from one encoded sequence, which may end in padding."""
    views: Sequence[View] | Callable[[Settings], Sequence[View]]
    """Two or more, or a function that makes them from the settings. The first is paired with each of the others."""
    loss: Callable[[Heads, Heads, Settings], Array]
    """From the heads of a batch of first views and those of their partners."""
    settings: Mapping[str, float] = field(default_factory=dict)
    """The numbers that a sweep can vary. "learning_rate" is 0.001 unless it is given."""
    members: int = 5
    epochs: int = 100
    """Passes over the pairs."""
    batch_size: int = 256
    """The most pairs in a batch."""
    optimiser: Callable[[Settings], optax.GradientTransformation] = adam
    scale: Callable[[Values], Values] = standardise_by_first_view
    """Finishes the features of all sequences together."""
    vote: Callable[[Networks, int], Grouping] = average_probabilities
    """From the trained members and the seed."""
    perturb: Callable[[Array, Any, Settings, Array], Any] | None = None
    """As in `Recipe`."""
    span: int | None = None
    """As for `map_sequences`, if the feature counts words. It applies if all views are mimics of the whole length."""
    activations: int | None = None
    """About how many numbers a step holds for each input, if that is much more than the input itself."""

    def __post_init__(self) -> None:
        require(isinstance(self.module, nn.Module), "module must be an instance of a Flax Linen module, as in Net(4)")
        takes = inspect.signature(type(self.module).__call__).parameters
        require("training" in takes, "the module's __call__ must take (inputs, training=False)")
        for name, value in self.settings.items():
            require(name not in RESERVED, f"a setting cannot be called {name!r}")
            require(isinstance(value, Real), f"the setting {name!r} must be a number, not {value!r}")
        require(len(self.list_views()) > 1, "views must be two or more functions of (key, codes), such as Mimic()")
        require(self.members > 0 and self.epochs > 0, "--members and --epochs must be at least 1")
        require(self.batch_size > 1, "--batch-size must be at least 2")

    def describe(self) -> object:
        parts = vars(self) | {"module": type(self.module), "views": list(map(_name_of, self.list_views()))}
        return {"name": self.name} | {name: _name_of(part) for name, part in parts.items()}

    def sweep_settings(self) -> dict[str, float]:
        return {"learning_rate": LEARNING_RATE, **self.settings}

    def with_settings(self, settings: Mapping[str, float]) -> Self:
        return replace(self, settings={**self.settings, **settings})

    def list_views(self) -> tuple[View, ...]:
        return tuple(self.views if isinstance(self.views, Sequence) else self.views(self.sweep_settings()))

    def inputs(self, seed: int, sequences: Sequence[Codes], views: tuple[View, ...]) -> Values:
        """[n, views, ...], from one random copy of each kind."""
        key = jax.random.fold_in(jax.random.key(seed), np.uint32(VIEW_STREAM))
        in_pieces = all(isinstance(view, Mimic) and view.share == 1 for view in views)
        span = self.span if in_pieces else None
        values = map_sequences(_features_of_views, sequences, span=span, key=key, feature=self.feature, views=views)
        values = self.scale(values)
        if not np.isfinite(values).all():
            raise DataError("the network's feature is NaN or infinite for a sequence, or for a view of one")
        return values


def _name_of(part: Any) -> Any:
    return getattr(part, "__name__", repr(part)) if callable(part) else part


def _features_of_views(
    key: Array, codes: Array, *, feature: Callable[[Array], Array], views: tuple[View, ...]
) -> Array:
    copies = [view(jax.random.fold_in(key, place), codes) for place, view in enumerate(views)]
    return jnp.stack([feature(copy) for copy in copies], dtype=jnp.float32)


@dataclass(frozen=True)
class PairBatches:
    """A recipe's `draw_views`, for data [trials, n, views, ...]. It pairs each sequence's first view with the others.

    An epoch's batches are equally long, so one compiled step serves them all. The last is filled up from the first.
    """

    num_pairs: int
    most: int
    """The most pairs in a batch."""

    @property
    def epoch_steps(self) -> int:
        return math.ceil(self.num_pairs / self.most)

    @property
    def size(self) -> int:
        return math.ceil(self.num_pairs / self.epoch_steps)

    def __call__(self, key: Array, data: Array, settings: Settings, step: Array) -> Views:
        epoch, batch = jnp.divmod(step, self.epoch_steps)
        places = (batch * self.size + jnp.arange(self.size)) % self.num_pairs
        epoch_key = jax.random.fold_in(jax.random.wrap_key_data(settings["seed"]), epoch)
        rows, partners = jnp.divmod(shuffled(epoch_key, places, self.num_pairs), data.shape[2] - 1)
        return Views(data[settings["trial"], rows, 0], data[settings["trial"], rows, partners + 1])


def shuffled(key: Array, places: Array, size: int) -> Array:
    """Some entries of a random permutation of range(size), without the cost of making all of it.

    This is the swap-or-not shuffle of Hoang, Morris and Rogaway (2012): each round pairs the places
    up, and a hash of each pair decides whether it swaps.
    """

    def swap(places: Array, draws: Array) -> tuple[Array, None]:
        partners = (draws[0] % size + size - places) % size
        mixed = (jnp.maximum(places, partners) ^ draws[1]) * np.uint32(0x9E3779B1)
        return jnp.where((mixed ^ mixed >> 15) * np.uint32(0x85EBCA6B) >> 31, partners, places), None

    draws = jax.random.bits(key, (SHUFFLE_ROUNDS, 2), jnp.uint32)
    return jax.lax.scan(swap, places.astype(jnp.uint32), draws)[0].astype(jnp.int32)


@dataclass(frozen=True)
class PairLoss:
    """A network's loss as a recipe's. Unlike a closure it equals its like, so that the step compiles once."""

    loss: Callable[[Heads, Heads, Settings], Array]

    def __call__(self, first: Heads, second: Heads, extra: None, settings: Settings, step: Array) -> Array:
        value = self.loss(first, second, settings)
        require(jnp.ndim(value) == 0, f"the loss must be one number, not an array of shape {jnp.shape(value)}")
        return value


class PairStudy:
    """The `Study` of a network on some sequences. Making one refuses settings that cannot fit in memory.

    `editable` says that the network is a user's own.
    """

    def __init__(
        self, network: Network, sequences: Sequence[Codes], num_clusters: int | None, *, editable: bool
    ) -> None:
        self.network = network
        self.sequences = sequences
        self.num_clusters = num_clusters
        self.editable = editable
        self.batches = PairBatches(len(sequences) * (len(network.list_views()) - 1), network.batch_size)
        self.recipe = Recipe(network.module, self.batches, PairLoss(network.loss), network.optimiser, network.perturb)

        feature = jax.eval_shape(network.feature, sequences[0])
        one_input = network.scale(np.ones((1, 1, *feature.shape), np.float32))[0]
        output, variables = jax.eval_shape(network.module.init_with_output, jax.random.key(0), one_input)
        outputs = jax.eval_shape(as_heads, output).logits.shape[1]
        require(
            num_clusters is None or outputs in (0, num_clusters),
            f"the module has {outputs} logits for {num_clusters} clusters; the two must agree, so give --clusters",
        )
        self.footprint = self._estimate_footprint(sum(leaf.size for leaf in jax.tree.leaves(variables)), one_input.size)
        plan_layout(network.members, self.footprint)

    def _estimate_footprint(self, num_parameters: int, input_size: int) -> Footprint:
        inputs = 2 * self.batches.size
        activations = self.network.activations or input_size + 2048
        # The contrastive loss compares all inputs with each other. The views are copied once, to the devices.
        batch = inputs * (activations + 3 * inputs)
        data = (2 * self.batches.num_pairs + 3 * len(self.sequences)) * input_size
        return Footprint(state=4 * 5 * num_parameters, batch=4 * batch, data=4 * data)

    @cached_property
    def originals(self) -> Values:
        """The inputs of the unchanged sequences [n, ...]."""
        return self.network.inputs(0, self.sequences, (Mimic(),))[:, 0]

    def plan(self, trials: Sequence[Trial]) -> Plan:
        size = self.network.members
        own: Arrays = {
            name: np.array([trial.config.sweep_settings()[name] for trial in trials], np.float32).repeat(size)
            for name in self.network.sweep_settings()
        }
        own["trial"] = np.arange(len(trials), dtype=np.int32).repeat(size)
        own["epoch_steps"] = np.full_like(own["trial"], self.batches.epoch_steps)
        # Inverted, the seeds are keys that nothing else uses.
        own["seed"] = ~np.concatenate([member_seeds(trial.seed, size) for trial in trials])
        inputs = np.stack([config.inputs(seed, self.sequences, config.list_views()) for config, seed in trials])
        data = jnp.asarray(inputs)  # aligned, so CPU devices share it
        return Plan(self.recipe, data, own, self.network.epochs * self.batches.epoch_steps, self.editable)

    def vote(self, trial: Trial, trained: Trained) -> Grouping:
        heads = [self._apply(take(trained.variables, [member])) for member in range(self.network.members)]
        embeddings, logits = map(np.concatenate, zip(*heads, strict=True))
        probabilities = softmax(logits, axis=2) if logits.size else self._cut(embeddings, trial.seed)
        networks = Networks(trained.variables, trained.losses, embeddings, probabilities)
        return self.network.vote(networks, trial.seed)._replace(networks=networks)

    def _apply(self, variables: Any) -> Heads:
        """One member on all sequences, in batches no larger than those that it trained on."""
        size = min(self.batches.size, len(self.sequences))
        variables = jax.device_put(variables)
        batches = (pad_rows(chunk, size) for chunk in chunks(self.originals, size))
        heads = [jax.device_get(apply_members(self.recipe.network, variables, batch)) for batch in batches]
        return jax.tree.map(lambda *parts: np.concatenate(parts, axis=1)[:, : len(self.sequences)], *heads)

    def _cut(self, embeddings: Floats, seed: int) -> Floats:
        """Without a cluster head, each member's answer [members, n, K] is k-means on its embeddings' directions."""
        assert self.num_clusters
        rng = np.random.default_rng(seed)
        answers = [kmeans(rng, unit_rows(points), self.num_clusters).groups for points in embeddings]
        return one_hot(np.array(answers), self.num_clusters)
