"""iDeLUCS (Millán Arias, Hill and Kari 2023, doi:10.1093/bioinformatics/btad508): IIC plus a contrastive loss."""

from collections.abc import Sequence

import jax
import numpy as np
import optax
from jax import Array
from numpy.typing import NDArray

from cgrjax.arrays import Floats
from cgrjax.configs.cluster import IDeLUCS
from cgrjax.ensemble.losses import contrastive_loss, iic_loss
from cgrjax.ensemble.member import Recipe
from cgrjax.ensemble.networks import DropoutMLP, Heads, SmallMLP
from cgrjax.ensemble.pairs import PairBatches, PairStudy, Settings, most_voted
from cgrjax.ensemble.study import Trial, run_once
from cgrjax.ensemble.vote import kmeans_vote
from cgrjax.features.augment import Mimic, frequencies, mimic_counts, standardise
from cgrjax.features.words import canonical_words, reverse_complements
from cgrjax.maths.groups import Grouping
from cgrjax.sequences import Codes

OBSCURED_POSITIONS = 20
CLUSTERS_WITHOUT_COUNT = 200


def loss(first: Heads, second: Heads, _: None, settings: Settings, step: Array) -> Array:
    instances = contrastive_loss(first.embedding, second.embedding, settings["temperature"])
    clusters = iic_loss(jax.nn.softmax(first.logits), jax.nn.softmax(second.logits), settings["balance"])
    return (1 - settings["iic_weight"]) * instances + settings["iic_weight"] * clusters


def optimiser(settings: Settings) -> optax.GradientTransformation:
    """PyTorch's RMSprop."""
    rmsprop = optax.rmsprop(settings["learning_rate"], decay=0.99, eps_in_sqrt=False)
    return optax.chain(optax.add_decayed_weights(settings["weight_decay"]), rmsprop)


def anchor_and_mimics(config: IDeLUCS) -> list[Mimic]:
    """The first view of every pair is itself mutated."""
    mutated = [Mimic(config.transition, config.transversion), Mimic(config.transition), Mimic(0, config.transversion)]
    return (mutated + [Mimic(obscured=OBSCURED_POSITIONS)] * config.mimics)[: config.mimics + 1]


def decide(trial: Trial, probabilities: Floats, embeddings: Floats) -> Grouping:
    return most_voted(kmeans_vote(np.random.default_rng(trial.seed), probabilities))


def find_dense_groups(trial: Trial, probabilities: Floats, embeddings: Floats) -> Grouping:
    """HDBSCAN on the members' joined embeddings. What it calls noise gets no group."""
    from sklearn.cluster import HDBSCAN

    points = np.hstack(list(embeddings))
    if len(points) > 1:
        found = HDBSCAN(min_cluster_size=max(len(points) // 100 + 1, 2), copy=False).fit(points)
        if found.labels_.max() >= 0:
            return Grouping(found.labels_, found.probabilities_)
    return Grouping(np.zeros(len(points), np.intp), np.ones(len(points)))  # HDBSCAN never answers "one cluster"


def study(sequences: Sequence[Codes], num_clusters: int | None, config: IDeLUCS) -> PairStudy:
    small, words = config.network == "small", canonical_words(config.k)

    def vectors(seed: int, mimics: list[Mimic]) -> NDArray[np.float32]:
        counts = mimic_counts(seed, sequences, mimics, k=config.k)
        counts += 1
        values = frequencies(
            counts[..., words] + counts[..., reverse_complements(config.k)[words]] if small else counts
        )
        return standardise(values, values[:, :1], axis=0)

    network = (SmallMLP if small else DropoutMLP)(num_clusters or CLUSTERS_WITHOUT_COUNT)
    return PairStudy(
        config,
        Recipe(network, PairBatches(len(sequences) * config.mimics, config.batch_size), loss, optimiser),
        input_shape=(len(words) if small else 4**config.k,),
        activations=4**config.k + 2048,
        num_sequences=len(sequences),
        originals=lambda: vectors(0, [Mimic()])[:, 0],
        mimics=lambda trial: vectors(trial.seed, anchor_and_mimics(trial.config)),
        decide=decide if num_clusters else find_dense_groups,
    )


def fit(sequences: Sequence[Codes], num_clusters: int | None, config: IDeLUCS, seed: int) -> Grouping:
    return run_once(study(sequences, num_clusters, config), config, seed)
