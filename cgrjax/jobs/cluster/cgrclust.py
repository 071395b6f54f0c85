"""CGRclust (Alipour, Hill and Kari 2024, doi:10.1186/s12864-024-11135-y): twin-contrastive CNNs on FCGR images."""

from collections.abc import Sequence

import jax
import numpy as np
import optax
from jax import Array
from numpy.typing import NDArray

from cgrjax.arrays import Floats
from cgrjax.configs.cluster import CGRclust
from cgrjax.ensemble.losses import cluster_loss, contrastive_loss
from cgrjax.ensemble.member import Recipe
from cgrjax.ensemble.networks import Heads, TwinHeadCNN
from cgrjax.ensemble.pairs import PairBatches, PairStudy, Settings, most_voted
from cgrjax.ensemble.study import Trial, run_once
from cgrjax.ensemble.vote import hard_vote, match_members, soft_vote
from cgrjax.features.augment import Mimic, mimic_counts, standardise
from cgrjax.features.words import to_fcgr
from cgrjax.maths.groups import Grouping
from cgrjax.sequences import Codes


def loss(weak: Heads, strong: Heads, _: None, settings: Settings, step: Array) -> Array:
    instances = contrastive_loss(weak.embedding, strong.embedding, settings["temperature"])
    clusters = cluster_loss(jax.nn.softmax(weak.logits), jax.nn.softmax(strong.logits), settings["cluster_temperature"])
    return settings["alpha"] * instances + (1 - settings["alpha"]) * clusters


def optimiser(settings: Settings) -> optax.GradientTransformation:
    """The decay joins the gradient before Adam's moments do, so this is not AdamW."""
    return optax.chain(
        optax.add_decayed_weights(settings["weight_decay"]),
        optax.adam(
            lambda step: settings["learning_rate"] * settings["decay_factor"] ** (step // settings["decay_steps"])
        ),
    )


def weak_and_strong(config: CGRclust) -> list[Mimic]:
    if config.augmentation == "fragment":
        return [Mimic(share=share) for share in (config.weak_fragment, config.strong_fragment)]
    return [Mimic(rate, rate / 2) for rate in (config.weak_mutation, config.strong_mutation)]


def images(counts: NDArray[np.float32]) -> NDArray[np.float32]:
    """Counts [..., 4**k] as images [..., 2**k, 2**k], each with mean 0 and standard deviation 1."""
    return standardise(counts, counts, axis=-1)[..., np.asarray(to_fcgr(np.arange(counts.shape[-1])))]


def decide(trial: Trial, probabilities: Floats, embeddings: Floats) -> Grouping:
    vote = soft_vote if trial.config.vote == "soft" else hard_vote
    return most_voted(vote(probabilities, match_members(probabilities)))


def study(sequences: Sequence[Codes], num_clusters: int, config: CGRclust) -> PairStudy:
    network = TwinHeadCNN(num_clusters, config.channels, config.width, config.embedding_size)
    return PairStudy(
        config,
        Recipe(network, PairBatches(len(sequences), config.batch_size), loss, optimiser),
        input_shape=(2**config.k, 2**config.k),
        activations=4**config.k * (3 * config.channels // 2 + 16),
        num_sequences=len(sequences),
        originals=lambda: images(mimic_counts(0, sequences, [Mimic()], k=config.k))[:, 0],
        mimics=lambda trial: images(mimic_counts(trial.seed, sequences, weak_and_strong(trial.config), k=config.k)),
        decide=decide,
    )


def fit(sequences: Sequence[Codes], num_clusters: int, config: CGRclust, seed: int) -> Grouping:
    return run_once(study(sequences, num_clusters, config), config, seed)
