"""The networks of the neural methods."""

from typing import NamedTuple

from flax import linen as nn
from jax import Array


class Heads(NamedTuple):
    embedding: Array
    """[batch, dimensions]"""
    logits: Array
    """[batch, num_clusters]"""


class TwinHeadMLP(nn.Module):
    """One hidden layer under an instance head and a cluster head."""

    num_clusters: int
    width: int = 128
    embedding_size: int = 32

    @nn.compact
    def __call__(self, inputs: Array, *, training: bool = False) -> Heads:
        hidden = nn.relu(nn.Dense(self.width)(inputs))
        return Heads(nn.Dense(self.embedding_size)(hidden), nn.Dense(self.num_clusters)(hidden))
