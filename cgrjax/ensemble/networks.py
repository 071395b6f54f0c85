"""The networks of the neural methods."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from flax import linen as nn
from jax import Array

from cgrjax.ensemble.convolution import convolve


class Heads(NamedTuple):
    embedding: Array
    """[batch, dimensions]"""
    logits: Array
    """[batch, num_clusters]"""

    @property
    def probabilities(self) -> Array:
        return jax.nn.softmax(self.logits)


def as_heads(output: tuple[Array, Array] | Array) -> Heads:
    """A network without a cluster head gives only its embedding."""
    return Heads(*output) if isinstance(output, tuple) else Heads(output, output[:, :0])


class Projection(nn.Module):
    """One linear layer under an instance head alone. With a hidden layer it learned no more."""

    embedding_size: int = 16

    @nn.compact
    def __call__(self, inputs: Array, *, training: bool = False) -> Array:
        return nn.Dense(self.embedding_size, use_bias=False)(inputs)


class TwinHeadCNN(nn.Module):
    """CGRclust's network, for images [batch, side, side] of side 32 or more."""

    num_clusters: int
    channels: int = 128
    width: int = 512
    embedding_size: int = 128

    @nn.compact
    def __call__(self, images: Array, *, training: bool = False) -> Heads:
        maps = images[..., None]
        for _ in range(2):
            maps = BatchNorm()(nn.relu(Convolution(self.channels)(maps)), training=training)
        half = maps.shape[1] // 2
        pooled = maps[:, : 2 * half, : 2 * half].reshape(len(maps), half, 2, half, 2, -1).max(axis=(2, 4))
        hidden = _uniform_dense(pooled.reshape(len(maps), -1), self.width)
        sizes = (self.embedding_size, self.num_clusters)
        return Heads(*(_uniform_dense(nn.relu(_uniform_dense(hidden, self.width)), size) for size in sizes))


class Convolution(nn.Module):
    channels: int
    size: int = 7

    @nn.compact
    def __call__(self, images: Array) -> Array:
        start = _uniform(self.size**2 * images.shape[-1])
        kernel = self.param("kernel", start, (self.size, self.size, images.shape[-1], self.channels))
        return convolve(images, kernel) + self.param("bias", start, (self.channels,))


class BatchNorm(nn.Module):
    """As in PyTorch, whose running variance is the unbiased one. Flax's is not."""

    @nn.compact
    def __call__(self, maps: Array, *, training: bool) -> Array:
        shape = maps.shape[-1:]
        running = self.variable("running", "moments", lambda: jnp.stack([jnp.zeros(shape), jnp.ones(shape)]))
        mean, variance = running.value
        if training:
            mean = maps.mean(axis=(0, 1, 2))
            count = maps[..., 0].size
            variance = jnp.maximum(jnp.square(maps).mean(axis=(0, 1, 2)) - jnp.square(mean), 0)
            running.value = 0.9 * running.value + 0.1 * jnp.stack([mean, variance * count / (count - 1)])
        gain = self.param("scale", nn.initializers.ones, shape) * jax.lax.rsqrt(variance + 1e-5)
        return maps * gain + (self.param("shift", nn.initializers.zeros, shape) - mean * gain)


class DropoutMLP(nn.Module):
    """The network of DeLUCS and iDeLUCS. Its embedding is the second layer before the ReLU."""

    num_clusters: int

    @nn.compact
    def __call__(self, inputs: Array, *, training: bool = False) -> Heads:
        embedding = _normal_dense(_drop_half(nn.relu(InputLayer(512)(inputs)), training), 64)
        return Heads(embedding, _normal_dense(_drop_half(nn.relu(embedding), training), self.num_clusters))


class SmallMLP(nn.Module):
    """iDeLUCS's network for merged strands."""

    num_clusters: int

    @nn.compact
    def __call__(self, inputs: Array, *, training: bool = False) -> Heads:
        hidden = nn.leaky_relu(_normal_dense(_drop_half(nn.relu(InputLayer(400)(inputs)), training), 128))
        return Heads(_normal_dense(hidden, 64), _normal_dense(_drop_half(hidden, training), self.num_clusters))


class InputLayer(nn.Module):
    """A dense layer on thousands of inputs, which is nearly all the work of its network.

    Its products take bfloat16 and sum in float32. No gradient flows to the inputs.
    """

    size: int

    @nn.compact
    def __call__(self, inputs: Array) -> Array:
        start = nn.initializers.variance_scaling(2, "fan_in", "normal", in_axis=1, out_axis=0)
        kernel = self.param("kernel", start, (self.size, inputs.shape[1]))
        return _project(inputs, kernel) + self.param("bias", nn.initializers.zeros, (self.size,))


def _short_product(left: Array, right: Array) -> Array:
    return jnp.dot(left.astype(jnp.bfloat16), right.astype(jnp.bfloat16), preferred_element_type=jnp.float32)


@jax.custom_vjp
def _project(inputs: Array, kernel: Array) -> Array:
    return _short_product(inputs, kernel.T)


# XLA's fast CPU kernel takes no transposed left operand, so the barrier makes it copy this small one.
_project.defvjp(
    lambda inputs, kernel: (_project(inputs, kernel), inputs),
    lambda inputs, cotangent: (None, _short_product(jax.lax.optimization_barrier(cotangent.T), inputs)),
)


def _uniform(fan_in: int) -> nn.initializers.Initializer:
    """PyTorch's default for weights and biases."""
    return lambda key, shape, dtype=float: jax.random.uniform(key, shape, dtype, -(fan_in**-0.5), fan_in**-0.5)


def _uniform_dense(inputs: Array, size: int) -> Array:
    return nn.Dense(size, kernel_init=_uniform(inputs.shape[1]), bias_init=_uniform(inputs.shape[1]))(inputs)


def _normal_dense(inputs: Array, size: int) -> Array:
    return nn.Dense(size, kernel_init=nn.initializers.variance_scaling(2, "fan_in", "normal"))(inputs)


def _drop_half(values: Array, training: bool) -> Array:
    return nn.Dropout(0.5, deterministic=not training)(values)
