"""DeLUCS (Millán Arias et al. 2022, doi:10.1371/journal.pone.0261531): dense networks under the IIC loss."""

from collections.abc import Sequence
from typing import Any

import jax
import numpy as np
import optax
from jax import Array
from numpy.typing import NDArray

from cgrjax.arrays import Floats
from cgrjax.configs.cluster import DeLUCS
from cgrjax.ensemble.losses import iic_loss
from cgrjax.ensemble.member import Recipe
from cgrjax.ensemble.networks import DropoutMLP, Heads
from cgrjax.ensemble.pairs import PairBatches, PairStudy, Settings, most_voted
from cgrjax.ensemble.study import Trial, run_once
from cgrjax.ensemble.vote import hard_vote, match_members
from cgrjax.features.augment import Mimic, frequencies, mimic_counts, standardise
from cgrjax.maths.groups import Grouping
from cgrjax.sequences import Codes


def loss(original: Heads, mimic: Heads, _: None, settings: Settings, step: Array) -> Array:
    return iic_loss(jax.nn.softmax(original.logits), jax.nn.softmax(mimic.logits), settings["balance"])


def optimiser(settings: Settings) -> optax.GradientTransformation:
    return optax.adam(settings["learning_rate"])


def add_noise(key: Array, params: Any, settings: Settings, step: Array) -> Any:
    """Shake all parameters at the start of every `noise_every` epochs but the first."""
    due = (step > 0) & (step % (settings["noise_every"].astype(step.dtype) * settings["epoch_steps"]) == 0)

    def shake(_: Array, params: Any) -> Any:
        return optax.tree.add_scale(params, settings["noise"], optax.tree.random_like(key, params))

    # A loop of one turn or none, because under vmap a `cond` would draw the noise at every step.
    return jax.lax.fori_loop(0, due.astype(step.dtype), shake, params)


def original_and_mimics(config: DeLUCS) -> list[Mimic]:
    """With three mimics or more, one has only transitions and one only transversions."""
    single = [Mimic(transition=config.transition), Mimic(transversion=config.transversion)] * (config.mimics > 2)
    return [Mimic(), *single] + [Mimic(config.transition, config.transversion)] * (config.mimics - len(single))


def decide(trial: Trial, probabilities: Floats, embeddings: Floats) -> Grouping:
    return most_voted(hard_vote(probabilities, match_members(probabilities)))


def study(sequences: Sequence[Codes], num_clusters: int, config: DeLUCS) -> PairStudy:
    def vectors(seed: int, mimics: list[Mimic]) -> NDArray[np.float32]:
        values = frequencies(mimic_counts(seed, sequences, mimics, k=config.k))
        return standardise(values, values[:, :1], axis=0)

    batches = PairBatches(len(sequences) * config.mimics, config.batch_size)
    return PairStudy(
        config,
        Recipe(DropoutMLP(num_clusters), batches, loss, optimiser, add_noise),
        input_shape=(4**config.k,),
        activations=4**config.k + 2048,
        num_sequences=len(sequences),
        originals=lambda: vectors(0, [Mimic()])[:, 0],
        mimics=lambda trial: vectors(trial.seed, original_and_mimics(trial.config)),
        decide=decide,
    )


def fit(sequences: Sequence[Codes], num_clusters: int, config: DeLUCS, seed: int) -> Grouping:
    return run_once(study(sequences, num_clusters, config), config, seed)
