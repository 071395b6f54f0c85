"""The published networks, each as a `Network`.

CGRclust: Alipour, Hill and Kari 2024, doi:10.1186/s12864-024-11135-y.
DeLUCS: Millán Arias et al. 2022, doi:10.1371/journal.pone.0261531.
iDeLUCS: Millán Arias, Hill and Kari 2023, doi:10.1093/bioinformatics/btad508.
"""

from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import Any

import jax
import numpy as np
import optax
from jax import Array

from cgrjax.configs.cluster import CGRclust, ClusterMethod, DeLUCS, IDeLUCS, OnMimics
from cgrjax.ensemble.losses import cluster_loss, contrastive_loss, iic_loss
from cgrjax.ensemble.networks import DropoutMLP, Heads, SmallMLP, TwinHeadCNN
from cgrjax.ensemble.pairs import Mimic, Network, Settings, Values, average_probabilities, standardise_by_first_view
from cgrjax.ensemble.vote import Grouping, Networks, hard_vote, kmeans_vote, match_members
from cgrjax.features.augment import frequencies, standardise
from cgrjax.features.words import canonical_words, kmer_counts, reverse_complements, to_fcgr

OBSCURED_POSITIONS = 20
CLUSTERS_WITHOUT_COUNT = 200


def as_network(config: ClusterMethod, num_clusters: int | None) -> Network:
    match config:
        case CGRclust() if num_clusters:
            return cgrclust(config, num_clusters)
        case DeLUCS() if num_clusters:
            return delucs(config, num_clusters)
        case IDeLUCS():
            return idelucs(config, num_clusters)
    assert isinstance(config, Network)
    return config


def _on_words(config: OnMimics, views: Sequence[Mimic], **parts: Any) -> Network:
    """What the three share: the word counts of mimics."""
    return Network(
        feature=_word_counter(config.k),
        views=views,
        span=config.k,
        settings=config.sweep_settings(),
        members=config.members,
        epochs=config.epochs,
        batch_size=config.batch_size,
        **parts,
    )


@cache
def _word_counter(k: int) -> Callable[[Array], Array]:
    """One function for each k, which compiles once."""
    return partial(kmer_counts, k=k)


def count_answers(networks: Networks, seed: int) -> Grouping:
    return Grouping.most_voted(hard_vote(networks.probabilities, match_members(networks.probabilities)))


def cgrclust(config: CGRclust, num_clusters: int) -> Network:
    """Twin-contrastive CNNs on the FCGR images of a weak and a strong mimic."""
    if config.augmentation == "fragment":
        views = [Mimic(share=share) for share in (config.weak_fragment, config.strong_fragment)]
    else:
        views = [Mimic(rate, rate / 2) for rate in (config.weak_mutation, config.strong_mutation)]
    return _on_words(
        config,
        views,
        module=TwinHeadCNN(num_clusters, config.channels, config.width, config.embedding_size),
        scale=images,
        loss=cgrclust_loss,
        optimiser=cgrclust_optimiser,
        vote=average_probabilities if config.vote == "soft" else count_answers,
        activations=4**config.k * (3 * config.channels // 2 + 16),
    )


def images(counts: Values) -> Values:
    """Counts [..., 4**k] as images [..., 2**k, 2**k], each with mean 0 and standard deviation 1."""
    return standardise(counts, counts, axis=-1)[..., np.asarray(to_fcgr(np.arange(counts.shape[-1])))]


def cgrclust_loss(weak: Heads, strong: Heads, settings: Settings) -> Array:
    instances = contrastive_loss(weak.embedding, strong.embedding, settings["temperature"])
    clusters = cluster_loss(weak.probabilities, strong.probabilities, settings["cluster_temperature"])
    return settings["alpha"] * instances + (1 - settings["alpha"]) * clusters


def cgrclust_optimiser(settings: Settings) -> optax.GradientTransformation:
    """The decay joins the gradient before Adam's moments do, so this is not AdamW."""

    def step_size(step: Any) -> Array:
        return settings["learning_rate"] * settings["decay_factor"] ** (step // settings["decay_steps"])

    return optax.chain(optax.add_decayed_weights(settings["weight_decay"]), optax.adam(step_size))


def delucs(config: DeLUCS, num_clusters: int) -> Network:
    """Dense networks under the IIC loss, on the word frequencies of each sequence and its mimics."""
    mimics = [Mimic(config.transition, config.transversion)] * config.mimics
    if config.mimics > 2:
        mimics[:2] = [Mimic(transition=config.transition), Mimic(transversion=config.transversion)]
    return _on_words(
        config,
        [Mimic(), *mimics],
        module=DropoutMLP(num_clusters),
        scale=lambda counts: standardise_by_first_view(frequencies(counts)),
        loss=delucs_loss,
        perturb=add_noise,
        vote=count_answers,
    )


def delucs_loss(original: Heads, mimic: Heads, settings: Settings) -> Array:
    return iic_loss(original.probabilities, mimic.probabilities, settings["balance"])


def add_noise(key: Array, params: Any, settings: Settings, step: Array) -> Any:
    """Shake all parameters at the start of every `noise_every` epochs but the first."""
    due = (step > 0) & (step % (settings["noise_every"].astype(step.dtype) * settings["epoch_steps"]) == 0)

    def shake(_: Array, params: Any) -> Any:
        return optax.tree.add_scale(params, settings["noise"], optax.tree.random_like(key, params))

    # A loop of one turn or none, because under vmap a `cond` would draw the noise at every step.
    return jax.lax.fori_loop(0, due.astype(step.dtype), shake, params)


def idelucs(config: IDeLUCS, num_clusters: int | None) -> Network:
    """DeLUCS with a contrastive loss. The first view of every pair is itself mutated."""
    views = [Mimic(config.transition, config.transversion), Mimic(config.transition), Mimic(0, config.transversion)]
    views += [Mimic(obscured=OBSCURED_POSITIONS)] * config.mimics

    def scale(counts: Values) -> Values:
        counts += 1
        if config.network == "small":
            words = canonical_words(config.k)
            counts = counts[..., words] + counts[..., reverse_complements(config.k)[words]]
        return standardise_by_first_view(frequencies(counts))

    module = SmallMLP if config.network == "small" else DropoutMLP
    return _on_words(
        config,
        views[: config.mimics + 1],
        module=module(num_clusters or CLUSTERS_WITHOUT_COUNT),
        scale=scale,
        loss=idelucs_loss,
        optimiser=idelucs_optimiser,
        vote=group_answers if num_clusters else find_dense_groups,
        activations=4**config.k + 2048,
    )


def idelucs_loss(first: Heads, second: Heads, settings: Settings) -> Array:
    instances = contrastive_loss(first.embedding, second.embedding, settings["temperature"])
    clusters = iic_loss(first.probabilities, second.probabilities, settings["balance"])
    return (1 - settings["iic_weight"]) * instances + settings["iic_weight"] * clusters


def idelucs_optimiser(settings: Settings) -> optax.GradientTransformation:
    """PyTorch's RMSprop."""
    rmsprop = optax.rmsprop(settings["learning_rate"], decay=0.99, eps_in_sqrt=False)
    return optax.chain(optax.add_decayed_weights(settings["weight_decay"]), rmsprop)


def group_answers(networks: Networks, seed: int) -> Grouping:
    return Grouping.most_voted(kmeans_vote(np.random.default_rng(seed), networks.probabilities))


def find_dense_groups(networks: Networks, seed: int) -> Grouping:
    """HDBSCAN on the members' joined embeddings. What it calls noise gets no group."""
    from sklearn.cluster import HDBSCAN

    points = np.hstack(list(networks.embeddings))
    if len(points) > 1:
        found = HDBSCAN(min_cluster_size=max(len(points) // 100 + 1, 2), copy=False).fit(points)
        if found.labels_.max() >= 0:
            return Grouping(found.labels_, found.probabilities_)
    return Grouping(np.zeros(len(points), np.intp), np.ones(len(points)))  # HDBSCAN never answers "one cluster"
